"""Between a weights file and a model in torch."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from adads_ros.errors import AdadsError
from adads_ros.model.adads import AdaDS
from adads_ros.model.tensor_files import write_tensors
from adads_ros.model.variants import VARIANTS, as_variant
from adads_ros.model.weights_file import FORMAT_VERSION, Architecture, WeightsFile, sizes_of, variant_of


@dataclass(frozen=True)
class Weights:
    architecture: Architecture
    tensors: dict[str, Tensor]
    training: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: AdaDS, architecture: Architecture, training: dict[str, Any]) -> "Weights":
        tensors = {name: value.detach().cpu().contiguous() for name, value in stored_state(model, architecture).items()}
        return cls(architecture, tensors, training)

    @classmethod
    def read(cls, model: str | Path) -> "Weights":
        return cls.from_file(WeightsFile.read(model))

    @classmethod
    def from_file(cls, file: WeightsFile) -> "Weights":
        tensors = {name: torch.from_numpy(array) for name, array in file.arrays.items()}
        return cls(file.architecture, tensors, file.training)

    def write(self, path: Path) -> None:
        metadata = {
            "adads_format": str(FORMAT_VERSION),
            "kind": self.architecture.kind,
            "architecture": json.dumps(sizes_of(self.architecture)),
            "training": json.dumps(self.training),
        }
        write_tensors(path, self.tensors, metadata)

    @property
    def variant(self) -> str:
        """The row of Table 3 that the sampler was trained as. Under another, its output would mean something else."""
        variant = variant_of(self.training)
        if variant not in VARIANTS:
            raise AdadsError(f"the weights were trained as the unknown variant `{variant}`: upgrade adads_ros")
        return variant

    def build(self) -> AdaDS:
        """The model, frozen."""
        model, arrays = self.architecture.build(), {name: value.numpy() for name, value in self.tensors.items()}
        shapes = {name: tuple(value.shape) for name, value in stored_state(model, self.architecture).items()}
        WeightsFile(self.architecture, arrays, self.training).check(shapes)
        model.load_state_dict(self.tensors, strict=False)
        if self.variant != "full":
            model = as_variant(model, self.variant)
        return model.eval().requires_grad_(False)


def stored_state(model: AdaDS, architecture: Architecture) -> dict[str, Tensor]:
    state = model.state_dict()
    return {name: value for name, value in state.items() if not name.startswith(architecture.published)}
