"""The compact model's recipe: the reader, the two stages, the sampler, the uncertainty with the support."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from pydantic import Field

from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.weights import Weights
from adads_ros.training import compact_losses as losses
from adads_ros.training.batches import SceneBatches
from adads_ros.training.coverage import fit_coverage
from adads_ros.training.muon import muon_and_adamw, warm_then_anneal
from adads_ros.training.recipes import Recipe, starting_weights
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.trainer import Phase, RunOptions, Trainer

HELD_OUT_SCENES = 100
HELD_OUT_BATCHES = 60
SILENT_THINGS = 0.12  # of the crops from which the uncertainty learns
READER, DENOISER = ("prior.encoder.reader",), ("prior.denoiser",)
# The part, its modules, its loss, its share of the time, and its share of the learning rate.
PHASES = (
    ("reader", READER, losses.reader_loss, 0.06, 1.0),
    ("stages", ("prior.encoder", "calibration", *DENOISER), losses.stages_loss, 0.83, 1.0),
    ("sampler", ("sampler",), losses.sampler_loss, 0.005, 0.02),
    ("uncertainty", ("uncertainty",), losses.uncertainty_loss, 0.105, 1.0),
)


class CompactRecipe(Recipe):
    minutes: float = Field(default=560, gt=0, description="The time budget of all phases together, without rendering.")
    steps: int | None = Field(
        default=None, gt=0, description="Steps of all phases together, in place of the time budget."
    )
    scenes: int = Field(default=4000, gt=0, description="Scenes to render, at 0.9 MB of disk each.")
    batch_pixels: int = Field(
        default=130_000, gt=0, description="Pixels in a batch. The size of its crops follows its ratio."
    )
    learning_rate: float = Field(default=0.007, gt=0, description="Muon's peak rate. AdamW's is a fifth of it.")
    seed: int = Field(default=0, ge=0)
    start: str | None = Field(
        default=None, description="`compact` or a weights file to go on from, without the reader's own phase."
    )
    architecture: CompactArchitecture = CompactArchitecture()


def train_compact(recipe: CompactRecipe, folder: Path, options: RunOptions) -> Weights:
    """Train in `folder`, or go on from the checkpoint there."""
    start = starting_weights(recipe.start, recipe.architecture)
    scenes = SceneBank(folder / "scenes", recipe.scenes, 2 * recipe.seed, options.workers)
    held_out = SceneBank(folder / "scenes", min(HELD_OUT_SCENES, recipe.scenes), 2 * recipe.seed + 1, options.workers)
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)  # saturated outlines leave tiny gradients, which a CPU is very slow with
    model, plan = start.build() if start else recipe.architecture.build(), phases(recipe, scenes, held_out)
    trainer = Trainer(model, recipe.architecture, folder, recipe.model_dump(mode="json"), options)
    position = trainer.run(plan)
    done = {
        phase.part: {"steps": n, "seconds": round(s)} for phase, (n, s) in zip(plan, position.finished, strict=True)
    }
    training = {"data": "rendered scenes", **recipe.model_dump(mode="json", exclude={"architecture"}), "phases": done}
    return Weights.of(model, recipe.architecture, {**training, "init": start.training} if start else training)


def phases(recipe: CompactRecipe, scenes: SceneBank, held_out: SceneBank) -> list[Phase]:
    affordable = recipe.steps / 1000 if recipe.steps else recipe.minutes  # validation spends the time budget too
    plan, skipped = [], 1 if recipe.start else 0  # the reader's own loss would undo what it learnt with the stages
    for index, (part, modules, loss, weight, rate) in enumerate(PHASES[skipped:], skipped):
        share = weight / (1 - skipped * PHASES[0][3])
        batches = SceneBatches(scenes, recipe.batch_pixels, len(PHASES) * recipe.seed + index, modules == READER)
        batches = replace(batches, silent_things=SILENT_THINGS if part == "uncertainty" else 0)
        unseen = replace(batches, scenes=held_out, seed=recipe.seed)
        count = min(math.ceil(affordable * min(10 * share, 1)), HELD_OUT_BATCHES)
        phase = Phase(
            part=part,
            modules=modules,
            loss=loss,
            batches=batches,
            optimizers=partial(muon_and_adamw, rate=recipe.learning_rate * rate),
            rate=warm_then_anneal,
            steps=share * recipe.steps if recipe.steps else float("inf"),
            seconds=float("inf") if recipe.steps else share * recipe.minutes * 60,
            held_out=[unseen[index] for index in range(count)],
        )
        plan.append(phase)
    return [*plan[:-1], replace(plan[-1], finish=partial(fit_coverage, batches=plan[-1].held_out))]
