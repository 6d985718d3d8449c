"""A run's state in one safetensors file, replaced atomically."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from adads_ros.errors import AdadsError
from adads_ros.files import atomic_path
from adads_ros.model.adads import AdaDS
from adads_ros.model.weights import Architecture, stored_state


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    finished: list[tuple[int, float]] = field(default_factory=list)
    """The steps and seconds of each phase before this one."""

    @property
    def phase(self) -> int:
        return len(self.finished)

    def next_phase(self) -> None:
        self.finished.append((self.step, self.seconds))
        self.step, self.seconds = 0, 0.0


class Checkpoint:
    def __init__(self, path: Path, model: AdaDS, architecture: Architecture, recipe: dict[str, Any]) -> None:
        self._path, self._model, self._architecture, self._recipe = path, model, architecture, recipe
        self._optimizer_state: dict[str, Tensor] = {}

    def save(self, position: Position, optimizers: Sequence[Optimizer]) -> None:
        tensors = {f"model/{name}": value for name, value in stored_state(self._model, self._architecture).items()}
        for which, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{which}/{index}/{name}": value for name, value in state.items()}
        metadata = {
            "adads_checkpoint": "1",
            "recipe": json.dumps(self._recipe),
            "position": json.dumps(asdict(position)),
        }
        with atomic_path(self._path) as partial:
            save_file({name: value.contiguous() for name, value in tensors.items()}, partial, metadata)

    def restore(self) -> Position:
        if not self._path.exists():
            return Position()
        with safe_open(self._path, "pt") as file:
            metadata = file.metadata()
        if json.loads(metadata["recipe"]) != json.loads(json.dumps(self._recipe)):
            raise AdadsError(f"{self._path} belongs to a run with other settings: repeat them, or use another folder")
        tensors = load_file(self._path)
        model = {name.removeprefix("model/"): value for name, value in tensors.items() if name.startswith("model/")}
        self._model.load_state_dict(model, strict=False)
        self._optimizer_state = {name: value for name, value in tensors.items() if name.startswith("optimizer/")}
        return Position(**json.loads(metadata["position"]))

    def restore_optimizers(self, optimizers: Sequence[Optimizer]) -> None:
        """Only the first phase after `restore` has state to take."""
        states = [optimizer.state_dict() for optimizer in optimizers]
        while self._optimizer_state:
            key, value = self._optimizer_state.popitem()
            _, which, index, name = key.split("/")
            states[int(which)]["state"].setdefault(int(index), {})[name] = value
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict(state)
