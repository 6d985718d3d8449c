"""The weights file: one safetensors file that describes its own architecture and training. Reading needs no torch."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError

from adads_ros.errors import AdadsError
from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.paper.architecture import PaperArchitecture
from adads_ros.model.tensor_files import read_arrays, read_metadata
from adads_ros.model.zones.architecture import ZonesArchitecture

if TYPE_CHECKING:
    from adads_ros.model.adads import AdaDS

FORMAT_VERSION = 2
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
    max_ratio: ClassVar[int]
    """The most pixels to a ToF cell that the networks are given, or 0 for no limit."""
    side: ClassVar[int]
    """The square in which the networks see every image, or 0 if they take its own size."""

    def build(self) -> "AdaDS": ...


ARCHITECTURES: dict[str, type[Architecture]] = {
    each.kind: each for each in (CompactArchitecture, ZonesArchitecture, PaperArchitecture)
}


@dataclass(frozen=True)
class WeightsFile:
    architecture: Architecture
    arrays: dict[str, np.ndarray]
    training: dict[str, Any]
    format: int = FORMAT_VERSION
    """As it was stored. The arrays are always in the newest."""

    @classmethod
    def read(cls, model: str | Path) -> "WeightsFile":
        """Open a weights file, or a shipped one by its name."""
        path = locate(model)
        try:
            metadata = read_metadata(path)
            architecture, arrays = _architecture(metadata, path), read_arrays(path)
            if metadata["adads_format"] == "1":
                arrays |= _new_in_format_2(architecture)
            training = TypeAdapter(dict[str, Any]).validate_json(metadata["training"])
            return cls(architecture, arrays, training, int(metadata["adads_format"]))
        except (SafetensorError, ValidationError, KeyError) as error:
            cause = " ".join(str(error).split())
            raise AdadsError(f"{path} is damaged, or is not a safetensors file of ours: {cause}") from error

    @property
    def variant(self) -> str:
        return variant_of(self.training)

    def check(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Before use. Every tensor must be there: untrained weights are never a fallback."""
        if "unfinished" in self.training:
            logging.getLogger(__name__).warning("these weights are from an unfinished run: trust no uncertainty")
        for name in sorted(shapes.keys() | self.arrays.keys()):
            if name not in self.arrays or self.arrays[name].shape != shapes.get(name):
                raise AdadsError(
                    f"the weights do not fit their own architecture: `{name}` is missing, extra or misshapen"
                )
            if not np.isfinite(self.arrays[name]).all():
                raise AdadsError(f"the weights are damaged: `{name}` is not finite")


def variant_of(training: Mapping[str, Any]) -> str:
    return str(training.get("variant", "full"))


def sizes_of(architecture: Architecture) -> dict[str, Any]:
    """As the file records them."""
    return dict(TypeAdapter(type(architecture)).dump_python(architecture, mode="json"))


def locate(model: str | Path) -> Path:
    if model == "paper":
        raise AdadsError(
            "the paper's model has no published weights: train it with `adads train paper --data HYPERSIM`, "
            "then give the path of the weights file as the model"
        )
    model = "compact" if model == "auto" else model  # its model for all but the coarsest sensors
    path = SHIPPED[model] if model in SHIPPED else Path(model).expanduser()
    if not path.is_file():
        raise AdadsError(f"no weights file at {path}: the model is auto, compact, zones, a .safetensors or an .onnx")
    return path


def _new_in_format_2(architecture: Architecture) -> dict[str, np.ndarray]:
    """With values that change no answer: a factor of 1 on sigma, and a support head that withholds no pixel."""
    if isinstance(architecture, ZonesArchitecture):
        return {"uncertainty.coverage": np.ones(2, np.float32)}
    if not isinstance(architecture, CompactArchitecture):
        return {}
    weight = np.zeros((1, architecture.uncertainty[0][0], 1, 1), np.float32)
    return {"uncertainty.support_head.weight": weight, "uncertainty.support_head.bias": np.ones(1, np.float32)}


def _architecture(metadata: dict[str, str], path: Path) -> Architecture:
    if "adads_format" not in metadata:
        raise AdadsError(f"{path} holds tensors, but is not a weights file written by `adads train`")
    if metadata["adads_format"] not in map(str, range(1, FORMAT_VERSION + 1)) or metadata["kind"] not in ARCHITECTURES:
        raise AdadsError(
            f"{path} is a `{metadata['kind']}` model in format {metadata['adads_format']}, and this release reads "
            f"{', '.join(ARCHITECTURES)} up to format {FORMAT_VERSION}: upgrade adads_ros"
        )
    return TypeAdapter(ARCHITECTURES[metadata["kind"]]).validate_json(metadata["architecture"])
