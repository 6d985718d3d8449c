"""The one training loop. A recipe is a list of phases, each of which trains some parts with the rest frozen."""

import itertools
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, send_to_device
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from adads_ros.errors import AdadsError
from adads_ros.model.adads import AdaDS
from adads_ros.model.weights_file import Architecture
from adads_ros.training.batches import Batch
from adads_ros.training.checkpoint import Checkpoint, Position
from adads_ros.training.monitor import Monitor

Losses = dict[str, Tensor]
"""Named terms. Their sum is minimised."""

VALIDATIONS = 10  # in a phase, after the one at its start
MAX_BAD_STEPS = 50  # in a row. float16 needs a dozen to find its loss scale
MAX_GRADIENT_NORM = 1.0


AnyBatch = Any
"""A `Batch`, or a named tuple that adds to its fields."""


class Batches(Protocol):
    def __getitem__(self, index: int) -> AnyBatch:
        """Any index from 0 up, and always the same batch for it. A step takes the next `Trainer.batches_a_step`."""


@dataclass(frozen=True)
class Phase:
    """It ends after `steps` or `seconds`, whichever comes first, and the learning rate anneals to that end."""

    part: str
    loss: Callable[[AdaDS, AnyBatch], Losses]
    batches: Batches
    optimizers: Callable[[nn.Module], list[Optimizer]]
    rate: Callable[[float], float]
    """The share of each optimiser's learning rate, given the progress from 0 to 1."""
    steps: float = float("inf")
    seconds: float = float("inf")
    held_out: Sequence[AnyBatch] = ()
    """The phase ends with the weights whose loss on these was least."""
    finish: Callable[[AdaDS], None] = lambda model: None
    modules: Sequence[str] = ()
    """What it trains, where that is not the one module that `part` names."""

    def progress(self, position: Position) -> float:
        return min(max(position.step / self.steps, position.seconds / self.seconds), 1)


@dataclass(frozen=True)
class RunOptions:
    """How a run uses its machines. Unlike the recipe, these may change when it resumes."""

    workers: int = 0
    precision: str | None = None
    """`no`, `fp16` or `bf16`. None leaves it to Accelerate's own settings."""
    accumulation: int = 1
    gradient_checkpointing: bool = False
    save_every_s: float = 60


class Trainer:
    def __init__(
        self, model: AdaDS, architecture: Architecture, folder: Path, recipe: dict[str, Any], options: RunOptions
    ) -> None:
        self.accelerator = Accelerator(
            mixed_precision=options.precision,
            cpu=not torch.cuda.is_available(),  # or several CPU processes would each train alone
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],  # no step changes a buffer
        )
        if self.accelerator.mixed_precision != "no" and not self.accelerator.native_amp:
            logging.getLogger(__name__).warning(
                "training in float32: %s has no %s", self.accelerator.device, self.accelerator.mixed_precision
            )
        self.model, self.folder, self.options = model.to(self.accelerator.device), folder, options
        self.checkpoint = Checkpoint(folder, model, architecture, recipe)
        self.batches_a_step = self.accelerator.num_processes * options.accumulation
        if options.gradient_checkpointing:
            recompute_activations(model)

    def run(self, phases: Sequence[Phase]) -> Position:
        """Train from the folder's checkpoint, if it has one, to the end."""
        position = self.checkpoint.restore()
        if self.accelerator.scaler and position.scaler:
            self.accelerator.scaler.load_state_dict(position.scaler)
        self.accelerator.wait_for_everyone()
        for phase in phases[position.phase :]:
            first = self.accelerator.is_main_process
            with closing(Monitor(self.folder, phase.part, position.step, phase.progress(position), first)) as monitor:
                self._train(phase, position, monitor)
            self.accelerator.wait_for_everyone()
            if position.best_loss is not None:
                self.checkpoint.restore_best()
            phase.finish(self.model.eval().requires_grad_(False))
            position = position.next_phase()
            self._save(position, [])
            self.accelerator.wait_for_everyone()
        return position

    def _train(self, phase: Phase, position: Position, monitor: Monitor) -> None:
        self.model.eval().requires_grad_(False)
        part = nn.ModuleList(map(self.model.get_submodule, phase.modules or [phase.part])).train().requires_grad_(True)
        optimizers = phase.optimizers(part)
        self.checkpoint.restore_optimizers(optimizers)
        peaks = [(group, group["lr"]) for optimizer in optimizers for group in optimizer.param_groups]
        objective = self.accelerator.prepare(_Objective(self.model, phase.loss))
        batches = self._batches(phase.batches, position.step)
        started, saved, bad_steps = time.monotonic() - position.seconds, position.seconds, 0
        self._validate(phase, position, monitor)
        while (progress := phase.progress(position)) < 1:
            for group, peak in peaks:
                group["lr"] = peak * phase.rate(progress)
            # Processes agree on the time too, or they would end a timed phase at different steps.
            terms = self._mean({**self._backward(objective, batches), "seconds": time.monotonic() - started})
            position.step, position.seconds = position.step + 1, terms.pop("seconds")
            bad_steps = 0 if self._update(part, optimizers, terms["loss"]) else bad_steps + 1
            if bad_steps >= MAX_BAD_STEPS:
                raise AdadsError(f"training `{phase.part}` diverged: {bad_steps} steps in a row were not finite")
            if not bad_steps:
                monitor.trained(position.step, phase.progress(position), {**terms, "rate": phase.rate(progress)})
            self._validate(phase, position, monitor)
            if position.seconds - saved >= self.options.save_every_s:
                saved = position.seconds
                self._save(position, optimizers)

    def _batches(self, batches: Batches, step: int) -> Iterator[Batch]:
        """This process's share. Each batch seeds torch by its index, which makes a resumed run exact."""
        first = step * self.batches_a_step + self.accelerator.process_index
        indices = itertools.count(first, self.accelerator.num_processes)
        for index, batch in DataLoader(_Loaded(batches), None, sampler=indices, num_workers=self.options.workers):
            if isinstance(batch, Exception):
                raise batch
            torch.manual_seed(index)
            yield send_to_device(batch, self.accelerator.device)

    def _backward(self, objective: nn.Module, batches: Iterator[Batch]) -> Mapping[str, float]:
        count, means = self.options.accumulation, Counter[str]()
        for left in reversed(range(count)):
            with self.accelerator.no_sync(objective) if left else nullcontext():
                terms = objective(next(batches))
                self.accelerator.backward(terms["loss"] / count)
            means.update({name: value.item() / count for name, value in terms.items()})
        return means

    def _update(self, part: nn.Module, optimizers: Sequence[Optimizer], loss: float) -> bool:
        """Step unless the loss or a gradient is not finite. Accelerate's wrapper cannot scale for two optimisers."""
        scaler = self.accelerator.scaler
        for optimizer in optimizers if scaler else ():
            scaler.unscale_(optimizer)
        finite = math.isfinite(loss + nn.utils.clip_grad_norm_(part.parameters(), MAX_GRADIENT_NORM).item())
        for optimizer in optimizers if finite else ():
            optimizer.step()
        if scaler:
            scaler.update()
        part.zero_grad()
        return finite

    @torch.no_grad()
    def _validate(self, phase: Phase, position: Position, monitor: Monitor) -> None:
        due = int(phase.progress(position) * VALIDATIONS)
        if not phase.held_out or due < position.next_validation:
            return
        accelerator, position.next_validation = self.accelerator, due + 1
        objective, sums = _Objective(self.model, phase.loss), Counter[str]()
        with accelerator.autocast():
            for index, batch in enumerate(phase.held_out):
                torch.manual_seed(index)
                losses = objective(send_to_device(batch, accelerator.device))
                sums.update({name: value.item() for name, value in losses.items()})
            shown = send_to_device(phase.held_out[0], accelerator.device)
            monitor.show(position.step, shown, self.model(shown.rgb[:1], shown.depth[:1]))
        terms = self._mean({name: value / len(phase.held_out) for name, value in sums.items()})
        monitor.validated(position.step, phase.progress(position), terms)
        if math.isfinite(terms["loss"]) and (position.best_loss is None or terms["loss"] < position.best_loss):
            position.best_loss = terms["loss"]
            if accelerator.is_main_process:
                self.checkpoint.save_best(phase.part, position)

    def _mean(self, values: Mapping[str, float]) -> dict[str, float]:
        """Over the processes."""
        means = self.accelerator.reduce(torch.tensor(list(values.values()), device=self.accelerator.device), "mean")
        return dict(zip(values, means.tolist(), strict=True))

    def _save(self, position: Position, optimizers: Sequence[Optimizer]) -> None:
        if self.accelerator.scaler:
            position.scaler = self.accelerator.scaler.state_dict()
        if self.accelerator.is_main_process:
            self.checkpoint.save(position, optimizers)


class _Objective(nn.Module):
    """Distributed training and mixed precision wrap `forward`, so the whole loss goes inside it."""

    def __init__(self, model: AdaDS, loss: Callable[[AdaDS, Batch], Losses]) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Batch) -> Losses:
        terms = self.loss(self.model, batch)
        return {**terms, "loss": torch.stack([term.float() for term in terms.values()]).sum()}


@dataclass(frozen=True)
class _Loaded(Dataset):
    """Hands a bad file's error over as a value, since a DataLoader would bury it in its worker's traceback."""

    batches: Batches

    def __getitem__(self, index: int) -> tuple[int, Batch | Exception]:
        try:
            return index, self.batches[index]
        except (AdadsError, OSError) as error:
            return index, error


def recompute_activations(model: nn.Module) -> None:
    """diffusers' and timm's networks each have their own switch. The compact model is too small to need one."""
    for module in model.modules():
        for switch in ("enable_gradient_checkpointing", "set_grad_checkpointing"):
            if hasattr(module, switch):
                getattr(module, switch)()
