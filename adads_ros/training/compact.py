"""The compact model's recipe: calibration, prior, sampler, uncertainty."""

import math
from functools import partial
from pathlib import Path

import torch
from pydantic import Field
from torch import nn
from torch.optim import Optimizer

from adads_ros.model.adads import AdaDS
from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.weights import Weights
from adads_ros.training import compact_losses as losses
from adads_ros.training.batches import Batch, SceneBatches
from adads_ros.training.coverage import fit_coverage
from adads_ros.training.muon import Muon
from adads_ros.training.recipes import Recipe
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.trainer import Phase, RunOptions, Trainer

HELD_OUT_SCENES = 100
HELD_OUT_BATCHES = 60
TYPICAL_ALPHA = 0.5
# The part, its loss, its share of the time, and its share of the learning rate.
PHASES = (
    ("calibration", losses.calibration_loss, 0.25, 1.0),
    ("prior", losses.prior_loss, 0.59, 1.0),
    ("sampler", losses.sampler_loss, 0.02, 0.3),
    ("uncertainty", losses.uncertainty_loss, 0.14, 1.0),
)


class CompactRecipe(Recipe):
    minutes: float = Field(default=200, gt=0, description="The time budget of all phases together, without rendering.")
    steps: int | None = Field(
        default=None, gt=0, description="Steps of all phases together, in place of the time budget."
    )
    scenes: int = Field(default=4000, gt=0, description="Scenes to render, at 0.9 MB of disk each.")
    batch_pixels: int = Field(
        default=130_000, gt=0, description="Pixels in a batch. The size of its crops follows its ratio."
    )
    learning_rate: float = Field(default=0.008, gt=0, description="Muon's peak rate. AdamW's is a fifth of it.")
    seed: int = Field(default=0, ge=0)
    architecture: CompactArchitecture = CompactArchitecture()


def train_compact(recipe: CompactRecipe, folder: Path, options: RunOptions) -> Weights:
    """Train in `folder`, or go on from the checkpoint there."""
    scenes = SceneBank(folder / "scenes", recipe.scenes, 2 * recipe.seed, options.workers)
    held_out = SceneBank(folder / "scenes", min(HELD_OUT_SCENES, recipe.scenes), 2 * recipe.seed + 1, options.workers)
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)  # saturated outlines leave tiny gradients, which a CPU is very slow with
    model = recipe.architecture.build()
    trainer = Trainer(model, recipe.architecture, folder, recipe.model_dump(mode="json"), options)
    position = trainer.run(phases(recipe, scenes, held_out))
    done = {
        part: {"steps": n, "seconds": round(s)} for (part, *_), (n, s) in zip(PHASES, position.finished, strict=True)
    }
    training = {"data": "rendered scenes", **recipe.model_dump(mode="json", exclude={"architecture"}), "phases": done}
    return Weights.of(model, recipe.architecture, training)


def phases(recipe: CompactRecipe, scenes: SceneBank, held_out: SceneBank) -> list[Phase]:
    unseen = SceneBatches(held_out, recipe.batch_pixels, recipe.seed)
    affordable = recipe.steps / 1000 if recipe.steps else recipe.minutes  # validation spends the time budget too
    batches = [unseen[index] for index in range(min(math.ceil(affordable), HELD_OUT_BATCHES))]
    finishes = {"calibration": partial(fit_tau, batches=batches), "uncertainty": partial(fit_coverage, batches=batches)}
    return [
        Phase(
            part=part,
            loss=loss,
            batches=SceneBatches(scenes, recipe.batch_pixels, len(PHASES) * recipe.seed + index),
            optimizers=partial(_optimizers, rate=recipe.learning_rate * rate),
            rate=_warm_then_anneal,
            steps=share * recipe.steps if recipe.steps else float("inf"),
            seconds=float("inf") if recipe.steps else share * recipe.minutes * 60,
            held_out=batches,
            finish=finishes.get(part, lambda model: None),
        )
        for index, (part, loss, share, rate) in enumerate(PHASES)
    ]


def fit_tau(model: AdaDS, batches: list[Batch]) -> None:
    """Tau is in a latent's own units. Send the median frame to the middle of the schedule, leaving room both ways."""
    sigmas = []
    for batch in batches:
        context = model.condition(batch.rgb.to(model.tau.device), batch.depth.to(model.tau.device))
        sigmas.append(model.mean_sigma(model.calibration(context)[1], context))
    model.tau.copy_(TYPICAL_ALPHA * torch.cat(sigmas).median())


def _optimizers(part: nn.Module, rate: float) -> list[Optimizer]:
    inner = {name: value for name, value in part.named_parameters() if value.ndim == 4 and "head" not in name}
    rest = [value for name, value in part.named_parameters() if name not in inner]
    return [
        Muon(inner.values(), rate, weight_decay=0.02),
        torch.optim.AdamW(rest, rate / 5, (0.9, 0.99), weight_decay=0),
    ]


def _warm_then_anneal(progress: float) -> float:
    return min(0.02 + progress / 0.02, 1, (1 - progress) / 0.8)
