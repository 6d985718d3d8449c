"""The weights file: one safetensors file that describes its own architecture and training."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from adads_ros.errors import AdadsError
from adads_ros.model.adads import AdaDS
from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.paper.architecture import PaperArchitecture
from adads_ros.model.tensor_files import read_metadata, read_tensors, write_tensors
from adads_ros.model.variants import VARIANTS, as_variant
from adads_ros.model.zones.architecture import ZonesArchitecture

FORMAT_VERSION = 1
SHIPPED = {name: Path(__file__).parent.parent / "weights" / f"{name}.safetensors" for name in ("compact", "zones")}


class Architecture(Protocol):
    """A frozen dataclass of a model's sizes."""

    kind: ClassVar[str]
    published: ClassVar[tuple[str, ...]]
    """Prefixes of the tensors that others publish, and that the file therefore leaves out."""
    exports: ClassVar[bool]
    """Whether it can become an ONNX graph."""
    tunes_on_scenes: ClassVar[bool]
    """Whether it can be fine-tuned on rendered scenes, without a user's frames."""
    clamps: ClassVar[bool]
    """Whether its answer is held within the readings around it. A large prior may rightly see more than they do."""

    def build(self) -> AdaDS: ...


ARCHITECTURES: dict[str, type[Architecture]] = {
    each.kind: each for each in (CompactArchitecture, ZonesArchitecture, PaperArchitecture)
}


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
        """Open a weights file, or a shipped one by its name."""
        path = locate(model)
        try:
            metadata = read_metadata(path)
            architecture, tensors = _architecture(metadata, path), read_tensors(path)
            return cls(architecture, tensors, TypeAdapter(dict[str, Any]).validate_json(metadata["training"]))
        except (SafetensorError, ValidationError, KeyError) as error:
            cause = " ".join(str(error).split())
            raise AdadsError(f"{path} is damaged, or is not a safetensors file of ours: {cause}") from error

    def write(self, path: Path) -> None:
        metadata = {
            "adads_format": str(FORMAT_VERSION),
            "kind": self.architecture.kind,
            "architecture": json.dumps(self.sizes()),
            "training": json.dumps(self.training),
        }
        write_tensors(path, self.tensors, metadata)

    def sizes(self) -> dict[str, Any]:
        return dict(TypeAdapter(type(self.architecture)).dump_python(self.architecture, mode="json"))

    @property
    def variant(self) -> str:
        """The row of Table 3 that the sampler was trained as. Under another, its output would mean something else."""
        variant = str(self.training.get("variant", "full"))
        if variant not in VARIANTS:
            raise AdadsError(f"the weights were trained as the unknown variant `{variant}`: upgrade adads_ros")
        return variant

    def build(self) -> AdaDS:
        """The model, frozen. Every tensor must be there: untrained weights are never a fallback."""
        if "unfinished" in self.training:
            logging.getLogger(__name__).warning("these weights are from an unfinished run: trust no uncertainty")
        model = self.architecture.build()
        wanted = {name: value.shape for name, value in stored_state(model, self.architecture).items()}
        for name in sorted(wanted.keys() | self.tensors.keys()):
            if name not in self.tensors or self.tensors[name].shape != wanted.get(name):
                raise AdadsError(
                    f"the weights do not fit their own architecture: `{name}` is missing, extra or misshapen"
                )
            if not self.tensors[name].isfinite().all():
                raise AdadsError(f"the weights are damaged: `{name}` is not finite")
        model.load_state_dict(self.tensors, strict=False)
        if self.variant != "full":
            model = as_variant(model, self.variant)
        return model.eval().requires_grad_(False)


def stored_state(model: AdaDS, architecture: Architecture) -> dict[str, Tensor]:
    state = model.state_dict()
    return {name: value for name, value in state.items() if not name.startswith(architecture.published)}


def locate(model: str | Path) -> Path:
    if model == "paper":
        raise AdadsError(
            "the paper's model has no published weights: train it with `adads train paper --data HYPERSIM`, "
            "then give the path of the weights file as the model"
        )
    model = "compact" if model == "auto" else model  # its model for all but the coarsest sensors
    path = SHIPPED[model] if model in SHIPPED else Path(model).expanduser()
    if not path.is_file():
        raise AdadsError(f"no weights file at {path}: the model is auto, compact, zones or a .safetensors file")
    return path


def _architecture(metadata: dict[str, str], path: Path) -> Architecture:
    if "adads_format" not in metadata:
        raise AdadsError(f"{path} holds tensors, but is not a weights file written by `adads train`")
    if metadata["adads_format"] != str(FORMAT_VERSION) or metadata["kind"] not in ARCHITECTURES:
        raise AdadsError(
            f"{path} is a `{metadata['kind']}` model in format {metadata['adads_format']}, and this release reads "
            f"{', '.join(ARCHITECTURES)} in format {FORMAT_VERSION}: upgrade adads_ros"
        )
    return TypeAdapter(ARCHITECTURES[metadata["kind"]]).validate_json(metadata["architecture"])
