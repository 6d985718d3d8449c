"""The zones model's recipe: both stages at once, on the frozen backbone's stored tokens."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from pydantic import Field

from adads_ros.model.adads import AdaDS
from adads_ros.model.weights import Weights
from adads_ros.model.zones.architecture import ZonesArchitecture
from adads_ros.training.muon import muon_and_adamw, warm_then_anneal
from adads_ros.training.recipes import Recipe, starting_weights
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.scenes.zone_views import render_views
from adads_ros.training.trainer import Phase, RunOptions, Trainer
from adads_ros.training.zone_batches import ZoneBatches
from adads_ros.training.zone_losses import stages_loss

HELD_OUT_VIEWS, HELD_OUT_BATCHES = 200, 24


class ZonesRecipe(Recipe):
    minutes: float = Field(default=60, gt=0, description="The time budget, without rendering.")
    steps: int | None = Field(default=None, gt=0, description="Steps, in place of the time budget.")
    views: int = Field(default=4500, gt=0, description="Views to render, at 0.5 MB of disk each.")
    batch_size: int = Field(default=8, gt=0, description="Views in a batch.")
    learning_rate: float = Field(default=0.005, gt=0, description="Muon's peak rate. AdamW's is a fifth of it.")
    seed: int = Field(default=0, ge=0)
    start: str | None = Field(default=None, description="`zones` or a weights file to go on from.")
    architecture: ZonesArchitecture = ZonesArchitecture()


def trained_modules(model: AdaDS) -> tuple[str, ...]:
    """Both stages, without the backbone."""
    return *(f"calibration.{name}" for name, _ in model.calibration.named_children() if name != "backbone"), "prior"


def train_zones(recipe: ZonesRecipe, folder: Path, options: RunOptions) -> Weights:
    """Train in `folder`, or go on from the checkpoint there."""
    start = starting_weights(recipe.start, recipe.architecture)
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)
    model = start.build() if start else recipe.architecture.build()
    views, held_out = (
        SceneBank(folder / "views", count, 2 * recipe.seed + index, options.workers, render_views)
        for index, count in enumerate((recipe.views, min(HELD_OUT_VIEWS, recipe.views)))
    )
    batches = ZoneBatches(views, recipe.batch_size, recipe.seed)
    affordable = recipe.steps / 100 if recipe.steps else recipe.minutes  # validation spends the time budget too
    unseen = replace(batches, views=held_out)
    phase = Phase(
        part="stages",
        modules=trained_modules(model),
        loss=stages_loss,
        batches=batches,
        optimizers=partial(muon_and_adamw, rate=recipe.learning_rate),
        rate=warm_then_anneal,
        steps=recipe.steps or float("inf"),
        seconds=float("inf") if recipe.steps else 60 * recipe.minutes,
        held_out=[unseen[index] for index in range(min(int(affordable) + 1, HELD_OUT_BATCHES))],
    )
    trainer = Trainer(model, recipe.architecture, folder, recipe.model_dump(mode="json"), options)
    ((steps, seconds),) = trainer.run([phase]).finished
    training = {
        "data": "rendered views",
        **recipe.model_dump(mode="json", exclude={"architecture"}),
        "phases": {phase.part: {"steps": steps, "seconds": round(seconds)}},
    }
    return Weights.of(model, recipe.architecture, {**training, "init": start.training} if start else training)
