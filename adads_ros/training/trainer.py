"""The one training loop. A recipe is a list of phases, each of which trains one part with the rest frozen."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from tqdm import tqdm

from adads_ros.model.adads import AdaDS
from adads_ros.model.weights import Architecture
from adads_ros.training.batches import Batch
from adads_ros.training.checkpoint import Checkpoint, Position

Losses = dict[str, Tensor]
"""Named terms. Their sum is minimised."""

CHECKPOINT_EVERY_S = 60


class Batches(Protocol):
    def __getitem__(self, index: int) -> Batch:
        """Any index from 0 up, and always the same batch for it."""


@dataclass(frozen=True)
class Phase:
    """It ends after `steps` or `seconds`, whichever comes first, and the learning rate anneals to that end."""

    part: str
    loss: Callable[[AdaDS, Batch], Losses]
    batches: Batches
    optimizers: Callable[[nn.Module], list[Optimizer]]
    rate: Callable[[float], float]
    """The share of each optimiser's learning rate, given the progress from 0 to 1."""
    steps: float = float("inf")
    seconds: float = float("inf")
    finish: Callable[[AdaDS], None] = lambda model: None


class _Objective(nn.Module):
    """Distributed training and mixed precision wrap `forward`, so the whole loss goes inside it."""

    def __init__(self, model: AdaDS, loss: Callable[[AdaDS, Batch], Losses]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Batch) -> Losses:
        return self.loss(self.model, batch)


class Trainer:
    def __init__(
        self, model: AdaDS, architecture: Architecture, folder: Path, recipe: dict[str, Any], workers: int = 0
    ) -> None:
        self.accelerator = Accelerator()
        self.model, self.workers = model.to(self.accelerator.device), workers
        self.checkpoint = Checkpoint(folder / "checkpoint.safetensors", model, architecture, recipe)

    def run(self, phases: Sequence[Phase]) -> Position:
        """Train from the folder's checkpoint, if it has one, to the end."""
        position = self.checkpoint.restore()
        for phase in phases[position.phase :]:
            self._train(phase, position)
            phase.finish(self.model)
            position.next_phase()
            self.checkpoint.save(position, [])
        return position

    def _train(self, phase: Phase, position: Position) -> None:
        part = self.model.eval().requires_grad_(False).get_submodule(phase.part).train().requires_grad_(True)
        optimizers = phase.optimizers(part)
        self.checkpoint.restore_optimizers(optimizers)
        peaks = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
        objective = self.accelerator.prepare(_Objective(self.model, phase.loss))
        loader = DataLoader(phase.batches, None, sampler=itertools.count(position.step), num_workers=self.workers)
        started, saved, average = time.monotonic() - position.seconds, position.seconds, None
        with tqdm(desc=phase.part, total=100, bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}") as bar:
            for batch in loader:
                progress = max(position.step / phase.steps, position.seconds / phase.seconds)
                if progress >= 1:
                    break
                for group, peak in peaks:
                    group["lr"] = peak * phase.rate(progress)
                torch.manual_seed(position.step)
                loss = sum(objective(Batch(*(item.to(self.accelerator.device) for item in batch))).values())
                self.accelerator.backward(loss)
                if self.accelerator.clip_grad_norm_(part.parameters(), 1.0).isfinite():
                    for optimizer in optimizers:
                        optimizer.step()
                    average = loss.item() if average is None else 0.995 * average + 0.005 * loss.item()
                part.zero_grad()
                position.step, position.seconds = position.step + 1, time.monotonic() - started
                bar.set_postfix(step=position.step, loss=average, refresh=False)
                bar.update(int(100 * progress) - bar.n)
                if position.seconds - saved > CHECKPOINT_EVERY_S:
                    saved = position.seconds
                    self.checkpoint.save(position, optimizers)
