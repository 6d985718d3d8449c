"""The paper's recipe (its Section 4.1): calibration, then sampling. Then our uncertainty head."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field

from adads_ros.datasets.degradations import degrade_at_random
from adads_ros.datasets.frames import Entry
from adads_ros.datasets.layouts import training_split
from adads_ros.errors import needs_extra
from adads_ros.model.adads import AdaDS
from adads_ros.model.paper.architecture import TAU, PaperArchitecture
from adads_ros.model.variants import as_variant
from adads_ros.model.weights import Weights
from adads_ros.training.batches import Batch
from adads_ros.training.coverage import fit_coverage
from adads_ros.training.frame_batches import FrameBatches, SimulatedSensor
from adads_ros.training.recipes import Ratio, Recipe, Side, TrainedVariant, adamw, one_cycle
from adads_ros.training.trainer import Phase, RunOptions, Trainer

with needs_extra("paper"):
    from adads_ros.model.paper.pretrained import PUBLISHED, start_image_branch
    from adads_ros.training import paper_losses as losses

HEAD_LEARNING_RATE = 3e-3


class PaperRecipe(Recipe):
    calibration_steps: int = Field(default=42_000, gt=0, description="Iterations of the first stage.")
    sampler_steps: int = Field(default=35_000, gt=0, description="Iterations of the second stage.")
    uncertainty_steps: int = Field(default=2_000, gt=0, description="Iterations of the uncertainty head.")
    batch_size: int = Field(default=8, gt=0, description="Samples in a step, over all processes and accumulation.")
    learning_rate: float = Field(default=1e-4, gt=0, description="OneCycle's peak. It starts and ends at a tenth.")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's.")
    beta: float = Field(default=losses.BETA, ge=0, description="The weight of Eq. 4 beside Eq. 3.")
    tau: float = Field(default=TAU, gt=0, description="Eq. 12's threshold.")
    variant: TrainedVariant = Field(default="full", description="`full`, or row `c` or `e` of Table 3.")
    size: tuple[Side, Side] = Field(default=(480, 640), description="Frames are shrunk to these rows and columns.")
    ratios: tuple[Ratio, Ratio] = Field(default=(2, 20), description="The range of downsampling factors.")
    max_invalid: float = Field(default=0.05, ge=0, lt=1, description="Frames that lack more truth are passed over.")
    held_out_samples: int = Field(default=64, gt=0, description="Samples for validation and for two-sigma coverage.")
    backbone: Literal["depth_anything", "dinov2"] = Field(
        default="depth_anything", description="What the image branch starts from: `depth_anything` or `dinov2`."
    )
    backbone_weights: str = Field(default="", description="Its hub name or safetensors file. Empty is the published.")
    seed: int = Field(default=0, ge=0)
    architecture: PaperArchitecture = PaperArchitecture()


def train_paper(recipe: PaperRecipe, data: Path, folder: Path, options: RunOptions) -> Weights:
    """Train in `folder`, or go on from the checkpoint there."""
    frames, held_out_frames = training_split(data)
    sensor = SimulatedSensor(recipe.size, recipe.ratios, degrade_at_random, whole=True)
    batches = FrameBatches(frames, sensor, recipe.max_invalid, 4 * recipe.seed, recipe.batch_size)
    held_out = batches.fixed(held_out_frames, recipe.held_out_samples)

    architecture = recipe.architecture
    if (prior := Path(architecture.prior).expanduser()).is_dir():  # the node may start in any folder
        architecture = replace(architecture, prior=str(prior.resolve()))
    model = _starting_model(recipe, architecture)
    training = {"data": f"{len(frames)} frames, {len(held_out_frames)} held out", **recipe.model_dump(mode="json")}
    trainer = Trainer(model, architecture, folder, training, options)

    trainer.run(_phases(recipe, replace(batches, pieces=trainer.batches_a_step), held_out_frames, held_out))
    return Weights.of(model, architecture, {name: value for name, value in training.items() if name != "architecture"})


def _starting_model(recipe: PaperRecipe, architecture: PaperArchitecture) -> AdaDS:
    torch.manual_seed(recipe.seed)
    model = as_variant(architecture.build(), recipe.variant, recipe.tau)
    branch: Any = model.get_submodule("calibration.image")
    source = recipe.backbone_weights or PUBLISHED[recipe.backbone]
    start_image_branch(branch, architecture.backbone, recipe.backbone, source)
    return model


def _phases(recipe: PaperRecipe, batches: FrameBatches, unseen: list[Entry], held_out: list[Batch]) -> list[Phase]:
    first, second, third = (replace(batches, seed=batches.seed + offset) for offset in (1, 2, 3))
    optimizer = partial(adamw, rate=recipe.learning_rate, weight_decay=recipe.weight_decay)
    phase = partial(Phase, optimizers=optimizer, rate=one_cycle, held_out=held_out)
    return [
        phase("calibration", partial(losses.calibration_loss, beta=recipe.beta), first, steps=recipe.calibration_steps),
        phase("sampler", losses.sampler_loss, second, steps=recipe.sampler_steps),
        phase(
            "uncertainty",
            losses.uncertainty_loss,
            replace(third, entries=unseen),  # on the frames that they learnt, the stages err less than in use
            optimizers=partial(optimizer, rate=HEAD_LEARNING_RATE),
            steps=recipe.uncertainty_steps,
            finish=partial(fit_coverage, batches=held_out),
        ),
    ]
