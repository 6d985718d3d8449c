"""A run's state in one safetensors file, and its best weights in another. Both are replaced atomically."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from torch import Tensor
from torch.optim import Optimizer

from adads_ros.errors import AdadsError
from adads_ros.files import OutputFiles
from adads_ros.model.adads import AdaDS
from adads_ros.model.tensor_files import read_metadata, read_tensors, write_tensors
from adads_ros.model.weights import Weights, stored_state
from adads_ros.model.weights_file import Architecture
from adads_ros.settings import flatten

CHECKPOINT, BEST = "checkpoint.safetensors", "best.safetensors"
WEIGHTS = "weights.safetensors"


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    finished: list[tuple[int, float]] = field(default_factory=list)
    """The steps and seconds of each phase before this one."""
    next_validation: int = 0
    best_loss: float | None = None
    scaler: dict[str, Any] = field(default_factory=dict)
    """The state of float16's loss scaling."""

    @property
    def phase(self) -> int:
        return len(self.finished)

    def next_phase(self) -> "Position":
        return Position(finished=[*self.finished, (self.step, self.seconds)], scaler=self.scaler)


class Checkpoint:
    """`recipe` is all that decides the run's result. A checkpoint of another recipe is refused."""

    def __init__(self, folder: Path, model: AdaDS, architecture: Architecture, recipe: dict[str, Any]) -> None:
        self._path, self._best = folder / CHECKPOINT, folder / BEST
        self._model, self._architecture, self._recipe = model, architecture, json.loads(json.dumps(recipe))
        self._optimizer_state: dict[str, Tensor] = {}

    def save(self, position: Position, optimizers: Sequence[Optimizer]) -> None:
        tensors = {f"model/{name}": value for name, value in stored_state(self._model, self._architecture).items()}
        for which, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                held = {name: value for name, value in state.items() if value is not None}
                tensors |= {f"optimizer/{which}/{index}/{name}": value for name, value in held.items()}
        for name, value in tensors.items():
            if not value.isfinite().all():
                raise AdadsError(f"training diverged: `{name}` is not finite. The last checkpoint is untouched")
        metadata = {
            "adads_checkpoint": "1",
            "recipe": json.dumps(self._recipe),
            "position": json.dumps(asdict(position)),
        }
        write_tensors(self._path, tensors, metadata)

    def restore(self) -> Position:
        if not self._path.exists():
            return Position()
        try:
            metadata = read_metadata(self._path)
            recipe, position = json.loads(metadata["recipe"]), Position(**json.loads(metadata["position"]))
        except (SafetensorError, KeyError) as error:
            raise AdadsError(f"{self._path} is damaged, or is not a checkpoint: {error}") from error
        if position == Position():
            return position  # nothing is learnt yet, so any recipe may start here
        then, now = dict(flatten(recipe)), dict(flatten(self._recipe))
        if changed := [name for name in sorted(then | now) if then.get(name) != now.get(name)]:
            raise AdadsError(
                f"{self._path} belongs to a run with `{changed[0]}` {then.get(changed[0])}, not "
                f"{now.get(changed[0])}: repeat its settings, or use another folder"
            )
        tensors = read_tensors(self._path)
        model = {name.removeprefix("model/"): value for name, value in tensors.items() if name.startswith("model/")}
        self._model.load_state_dict(model, strict=False)
        self._optimizer_state = {name: value for name, value in tensors.items() if name.startswith("optimizer/")}
        return position

    def restore_optimizers(self, optimizers: Sequence[Optimizer]) -> None:
        """Only the first phase after `restore` has state to take."""
        states = [optimizer.state_dict() for optimizer in optimizers]
        while self._optimizer_state:
            key, value = self._optimizer_state.popitem()
            _, which, index, name = key.split("/")
            states[int(which)]["state"].setdefault(int(index), {})[name] = value
        for optimizer, state in zip(optimizers, states, strict=True):
            optimizer.load_state_dict(state)

    def save_best(self, part: str, position: Position) -> None:
        """An ordinary weights file, so that `adads eval` can try it while the run goes on."""
        if not (position.phase or position.step):
            self.save(Position(), [])  # or a run that is killed early would leave weights that no checkpoint owns
        unfinished = {"part": part, "step": position.step, "held_out_loss": position.best_loss}
        Weights.of(self._model, self._architecture, {**self._recipe, "unfinished": unfinished}).write(self._best)

    def restore_best(self) -> None:
        self._model.load_state_dict(Weights.read(self._best).tensors, strict=False)


def claim_run(folder: Path, files: OutputFiles) -> None:
    """The rule of `files.py` for a run's folder. Weights are its own only beside the checkpoint that they came from."""
    checkpoint, best, recipe = folder / CHECKPOINT, folder / BEST, _recipe_in(folder / CHECKPOINT)
    files.claim(checkpoint, is_own=lambda _: bool(recipe))
    files.claim(best, folder / WEIGHTS, is_own=lambda path: _came_from(recipe, path))
    # What --overwrite let pass must not be resumed from.
    if not recipe:
        checkpoint.unlink(missing_ok=True)
    elif not _came_from(recipe, best):
        best.unlink(missing_ok=True)


def _recipe_in(checkpoint: Path) -> dict[str, Any]:
    """Empty unless it is a checkpoint of ours."""
    try:
        metadata = read_metadata(checkpoint)
        return json.loads(metadata["recipe"]) if "adads_checkpoint" in metadata else {}
    except (SafetensorError, OSError, KeyError, ValueError):
        return {}


def _came_from(recipe: dict[str, Any], weights: Path) -> bool:
    try:
        training = Weights.read(weights).training
    except (AdadsError, OSError):
        return False
    shared = recipe.keys() & training.keys()
    return bool(shared) and all(recipe[name] == training[name] for name in shared)
