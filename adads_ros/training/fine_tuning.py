"""Training on from any model's weights, on a user's own frames."""

import logging
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field
from safetensors.torch import save
from torch import nn

from adads_ros.datasets.degradations import degrade_at_random
from adads_ros.datasets.frames import Entry, TruthFrame
from adads_ros.datasets.layouts import training_split
from adads_ros.errors import AdadsError
from adads_ros.model.adads import AdaDS
from adads_ros.model.variants import as_variant
from adads_ros.model.weights import Weights
from adads_ros.model.weights_file import Architecture
from adads_ros.model.zones.sizes import MAX_ZONES, SIDE
from adads_ros.training import compact, compact_losses, zone_losses, zones
from adads_ros.training.batches import Batch, SceneBatches, Size
from adads_ros.training.coverage import fit_coverage, known_errors
from adads_ros.training.faults import sense_depth
from adads_ros.training.fed_frames import fed_entry
from adads_ros.training.frame_batches import FrameBatches, RecordedSensor, SimulatedSensor
from adads_ros.training.recipes import Ratio, Recipe, Side, TrainedVariant, adamw, one_cycle
from adads_ros.training.scenes.bank import CHUNK, SceneBank
from adads_ros.training.trainer import Batches, Phase, RunOptions, Trainer

Part = Literal["reader", "calibration", "prior", "sampler", "uncertainty", "stages"]
Frames = tuple[list[Entry], list[Entry]]
"""To train on, and to hold out. They are already as the model is given them."""
_COMPACT_LOSSES = {
    "reader": (compact_losses.stages_loss, 0.1),  # its own loss would undo what it learnt with the stages
    "calibration": (compact_losses.calibration_loss, 0.25),
    "prior": (compact_losses.prior_loss, 0.49),
    "sampler": (compact_losses.sampler_loss, 0.02),
    "uncertainty": (compact_losses.uncertainty_loss, 0.14),
}


class FineTuningRecipe(Recipe):
    steps: int = Field(default=2000, gt=0, description="Steps of all parts together.")
    parts: tuple[Part, ...] = Field(default=(), description="The parts to train. Empty is all that the file holds.")
    batch_size: int = Field(default=4, gt=0, description="Crops in a step, over all processes and accumulation.")
    learning_rate: float | None = Field(default=None, gt=0, description="The peak. null is the model's own choice.")
    size: tuple[Side, Side] | None = Field(default=None, description="A crop's rows and columns. null likewise.")
    ratios: tuple[Ratio, Ratio] = Field(default=(4, 16), description="Of simulated inputs, for frames without ToF.")
    max_invalid: float = Field(default=0.5, ge=0, lt=1, description="Crops that lack more truth are passed over.")
    held_out_samples: int = Field(default=48, gt=0, description="Crops for validation and for two-sigma coverage.")
    tau: float | None = Field(default=None, gt=0, description="Eq. 12's threshold. null keeps the file's.")
    variant: TrainedVariant | None = Field(default=None, description="`full`, or row `c` or `e` of Table 3.")
    scenes: int = Field(default=500, gt=0, description="Scenes to render for the compact model, without --data.")
    seed: int = Field(default=0, ge=0)


class _Defaults(NamedTuple):
    """How a kind of model was first trained."""

    losses: dict[str, tuple[Callable[..., Any], float]]
    """Each part's loss and share of the steps, in order."""
    learning_rate: float
    size: Size
    degrade: Callable[..., Any] | None
    """Makes an input from the truth, for frames without ToF."""
    modules: dict[str, tuple[str, ...]]
    """Of the parts that are not one module of their own name."""


class _Data(NamedTuple):
    description: str
    batches: Callable[[int, int], Batches]
    """Given a seed, and the number of batches in a step."""
    held_out: list[Batch]


def fine_tune(
    recipe: FineTuningRecipe, start: Weights, data: Path | Frames | None, folder: Path, options: RunOptions
) -> Weights:
    """Without `data`, the compact model goes on with rendered scenes, as Table 3's variants of it do."""
    if data is None and not start.architecture.tunes_on_scenes:
        raise AdadsError(f"fine-tuning a `{start.architecture.kind}` model needs --data")
    model, variant = start.build(), recipe.variant or start.variant
    defaults = _defaults(start.architecture.kind, model)
    losses = _chosen_losses(recipe, defaults, variant != start.variant)
    source = _frames(recipe, defaults, data, start.architecture) if data else _scenes(recipe, folder, options.workers)
    training = {
        **recipe.model_dump(mode="json"),
        "data": source.description,
        "variant": variant,
        "init_crc32": f"{zlib.crc32(save(start.tensors)):08x}",
    }
    tuned = as_variant(model, variant, recipe.tau)
    trainer = Trainer(tuned, start.architecture, folder, training, options)
    before = _held_out_errors(model.to(trainer.accelerator.device), source.held_out)
    if (variant == "c") != (start.variant == "c"):  # noise is no start for a correction, nor the other way round
        for parameter in tuned.get_submodule("sampler.head").parameters():
            nn.init.zeros_(parameter)

    optimizer = partial(adamw, rate=recipe.learning_rate or defaults.learning_rate, weight_decay=0)
    steps = recipe.steps / sum(share for _, share in losses.values())
    phases = []
    for index, (part, (loss, share)) in enumerate(losses.items()):
        batches = source.batches(8 * recipe.seed + index + 1, trainer.batches_a_step)
        phase = Phase(part, loss, batches, optimizer, one_cycle, share * steps, held_out=source.held_out)
        phases.append(replace(phase, modules=defaults.modules.get(part, ())))
    trainer.run([*phases[:-1], replace(phases[-1], finish=partial(fit_coverage, batches=source.held_out))])
    held_out = {"before": before, "after": _held_out_errors(tuned, source.held_out)}
    return Weights.of(tuned, start.architecture, {**training, "held_out": held_out, "init": start.training})


def _defaults(kind: str, model: AdaDS) -> _Defaults:
    if kind == "compact":
        modules = {"reader": compact.READER, "prior": compact.DENOISER}
        return _Defaults(dict(_COMPACT_LOSSES), 3e-4, (128, 160), sense_depth, dict(modules))
    if kind == "zones":
        return _Defaults(
            {"stages": (zone_losses.stages_loss, 1)}, 3e-4, (SIDE, SIDE), None, {"stages": zones.trained_modules(model)}
        )
    from adads_ros.training.paper_losses import calibration_loss, sampler_loss, uncertainty_loss

    losses = {"calibration": (calibration_loss, 0.5), "sampler": (sampler_loss, 0.4)}
    return _Defaults({**losses, "uncertainty": (uncertainty_loss, 0.1)}, 3e-5, (384, 512), degrade_at_random, {})


def _chosen_losses(recipe: FineTuningRecipe, defaults: _Defaults, new_variant: bool) -> dict[str, Any]:
    if unknown := set(recipe.parts) - set(defaults.losses):
        raise AdadsError(f"this model trains {', '.join(defaults.losses)}, and not its {unknown.pop()}")
    losses = {part: loss for part, loss in defaults.losses.items() if part in recipe.parts or not recipe.parts}
    if new_variant and "sampler" not in losses:
        raise AdadsError("another variant needs `sampler` among the parts to train")
    return losses


def _frames(recipe: FineTuningRecipe, defaults: _Defaults, data: Path | Frames, architecture: Architecture) -> _Data:
    frames, held_out = training_split(data) if isinstance(data, Path) else data
    size, without_tof = recipe.size or defaults.size, [entry.name for entry in frames + held_out if not entry.has_tof]
    sensor: SimulatedSensor | RecordedSensor
    if not without_tof:
        if isinstance(data, Path):
            frames, held_out = (
                [fed_entry(entry, not architecture.side) for entry in each] for each in (frames, held_out)
            )
        sensor, inputs = _recorded_sensor(frames[0].read(), size, architecture), "real ToF"
    elif not defaults.degrade:
        raise AdadsError(f"{without_tof[0]} has no ToF frame, and `{architecture.kind}` learns only from real ones")
    elif len(without_tof) == len(frames + held_out):
        sensor, inputs = SimulatedSensor(size, recipe.ratios, defaults.degrade, whole=False), "simulated ToF"
    else:
        raise AdadsError(f"{without_tof[0]} has no ToF frame, but others have: give one for every frame, or for none")
    batches = FrameBatches(frames, sensor, recipe.max_invalid, 8 * recipe.seed, recipe.batch_size)
    return _Data(
        f"{len(frames)} frames with {inputs}, {len(held_out)} held out",
        lambda seed, pieces: replace(batches, seed=seed, pieces=pieces),
        batches.fixed(held_out, recipe.held_out_samples),
    )


def _recorded_sensor(first: TruthFrame, size: Size, architecture: Architecture) -> RecordedSensor:
    """A model for zones sees every frame whole."""
    assert first.tof is not None
    rows, columns = first.tof.shape
    has_zones = max(rows, columns) <= MAX_ZONES
    if not architecture.side:
        if has_zones:
            logging.getLogger(__name__).warning(
                "`zones` answers a sensor of %dx%d better: use --init zones", columns, rows
            )
        return RecordedSensor.like(first, size, architecture.max_ratio)
    if not has_zones:
        raise AdadsError(f"`zones` is for up to {MAX_ZONES} zones a side, not {columns}x{rows}: use --init compact")
    return RecordedSensor((architecture.side, architecture.side), (rows, columns))


def _scenes(recipe: FineTuningRecipe, folder: Path, workers: int) -> _Data:
    scenes = SceneBank(folder / "scenes", recipe.scenes, 2 * recipe.seed, workers)
    unseen = SceneBank(folder / "scenes", min(2 * CHUNK, recipe.scenes), 2 * recipe.seed + 1, workers)
    pixels = recipe.batch_size * 160 * 128
    held_out = SceneBatches(unseen, 1, 8 * recipe.seed)
    return _Data(
        "rendered scenes",
        lambda seed, pieces: SceneBatches(scenes, pixels // pieces, seed),
        [held_out[index] for index in range(recipe.held_out_samples)],
    )


def _held_out_errors(model: AdaDS, batches: list[Batch]) -> dict[str, float]:
    errors = [error for error, _ in known_errors(model, batches)]
    return {
        "rmse_m": round(sum(error.square().mean().sqrt().item() for error in errors) / len(errors), 5),
        "mae_m": round(sum(error.mean().item() for error in errors) / len(errors), 5),
    }
