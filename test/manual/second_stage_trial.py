"""Would the paper's second stage serve the compact model as well as its learned refinement does?

OMP_NUM_THREADS=1 python test/manual/second_stage_trial.py RUN MINUTES

Each design is trained from nothing for MINUTES of processor time, which include the reader that both start from.
Neither ever sees a false return. They are then scored on other rendered scenes, without and with false returns.

refinement: the shipped design. Its denoiser reads the sensor, and trains with the first stage.
paper:      a frozen prior that has seen only clean depth under full noise. A sampler as large reads the sensor.
"""

import copy
import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
import torch.nn.functional as F

from adads_ros.model.adads import AdaDS
from adads_ros.model.compact.context import IMAGE_CHANNELS
from adads_ros.model.compact.maps import block_mean
from adads_ros.model.compact.prior import CompactPrior, Denoiser
from adads_ros.training import compact_losses, faults, trainer
from adads_ros.training.compact import DENOISER, HELD_OUT_SCENES, CompactRecipe, phases
from adads_ros.training.depth_errors import DepthErrors
from adads_ros.training.scenes.bank import SceneBank

PAPER_SHARES = {"calibration": 0.28, "prior": 0.22, "sampler": 0.5}  # of the time after the reader's
TAUS = (0.035, 0.07, 0.14, 0.28, 0.56)
SCORED_BATCHES = 200
add_false_returns = faults._with_false_returns


class BlindPrior(CompactPrior):
    """Sees the colour image and the noisy latent, whose origin and unit are all it has of the sensor."""

    def denoise(self, z_t, t, context):
        detail = (torch.cat([block_mean(channel) for channel in context.colours], 1) - context.local_colour) * (
            context.sharpening
        )
        seen = torch.cat([detail, 3 * context.local_colour - 1.5, context.sharpening.log() - 2.7], 1)
        blind = replace(
            context,
            image=F.pad(seen, (0, 0, 0, 0, 0, IMAGE_CHANNELS - seen.shape[1])),
            guide=torch.zeros_like(context.guide),
            cell_weight=torch.zeros_like(context.cell_weight),
        )
        return super().denoise(z_t, t, blind)


class PaperDesign(AdaDS):
    def noisy_latent(self, z0, sigma0, t, context):
        """Eq. 13. The sampler gives the sum and not the noise, so that it can draw outlines as a denoiser does."""
        alpha = self.prior.alphas_cumprod[t].reshape(-1, 1, 1, 1)
        return alpha.sqrt() * self.sampler(alpha.sqrt() * z0, alpha, context)


def as_paper_design(model, architecture):
    prior = BlindPrior(architecture.reader, architecture.prior)
    prior.load_state_dict(model.prior.state_dict())
    return PaperDesign(
        prior=prior,
        calibration=copy.deepcopy(model.calibration),
        sampler=Denoiser(architecture.prior),
        uncertainty=copy.deepcopy(model.uncertainty),
        tau=float(model.tau),
        min_alpha=float(model.min_alpha),
    )


def clean_prior_loss(model, batch):
    """Eq. 1 at any timestep that Eq. 12 can choose, in the latent space of a faultless sensor."""
    cells = F.interpolate(batch.truth, batch.depth.shape[-2:], mode="bicubic", antialias=True)
    with torch.no_grad():
        context = model.condition(batch.rgb, torch.maximum(cells, 0.7 * batch.truth.amin((2, 3), keepdim=True)))
    z0 = model.prior.encode(batch.truth, context)
    t = torch.randint(1, int(model.timestep(torch.tensor([math.inf]))) + 1, (len(z0),))
    mean_t, sigma_t = model.forward_process(z0, torch.zeros_like(context.unit), t)
    z = model.prior.denoise(mean_t + sigma_t * torch.randn_like(z0), t, context)
    return DepthErrors(batch, context).final(model.prior.decode(z, context))


def choose_tau(model, batches):
    """The one at which the prior does best without a sampler."""

    def loss(tau):
        model.tau.fill_(tau)
        total = 0
        for batch in batches:
            context = model.condition(batch.rgb, batch.depth)
            z0, sigma0 = model.calibration(context)
            t = model.timestep(model.mean_sigma(sigma0, context))
            z = model.prior.denoise(model.forward_process(z0, sigma0, t)[0], t, context)
            total += sum(DepthErrors(batch, context).final(model.prior.decode(z, context)).values())
        print(f"tau {tau}: loss {total / len(batches):.4f}", flush=True)
        return total

    model.tau.fill_(min(TAUS, key=loss))


def paper_phases(stages, seconds):
    parts = {
        "calibration": {"modules": ("prior.encoder", "calibration"), "loss": compact_losses.calibration_loss},
        "prior": {"modules": DENOISER, "loss": clean_prior_loss, "finish": lambda m: choose_tau(m, stages.held_out)},
        "sampler": {"modules": ("sampler",), "loss": compact_losses.sampler_loss},
    }
    return [
        replace(
            stages,
            part=part,
            seconds=PAPER_SHARES[part] * seconds,
            batches=replace(stages.batches, seed=10 + index),
            held_out=stages.held_out[:20],
            **changes,
        )
        for index, (part, changes) in enumerate(parts.items())
    ]


def train(folder, minutes):
    """Both designs, from their checkpoints where they have them, and batches of scenes that neither learnt from."""
    recipe = CompactRecipe(minutes=minutes, scenes=2000, seed=2)
    scenes, held_out = (
        SceneBank(folder / "scenes", count, 2 * recipe.seed + side)
        for side, count in enumerate((recipe.scenes, HELD_OUT_SCENES))
    )
    reader, stages, sampler, _ = phases(recipe, scenes, held_out)
    seconds = 60 * minutes - reader.seconds

    def run(name, model, plan):
        with mock.patch.object(trainer, "time", SimpleNamespace(monotonic=time.process_time)):
            options = trainer.RunOptions()
            trainer.Trainer(model, recipe.architecture, folder / name, {"minutes": minutes}, options).run(plan)
        return model.eval().requires_grad_(False)

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    start = run("reader", recipe.architecture.build(), [reader])
    designs = {
        "paper": run("paper", as_paper_design(start, recipe.architecture), paper_phases(stages, seconds)),
        "refinement": run("refinement", start, [replace(stages, seconds=seconds - sampler.seconds), sampler]),
    }
    return designs, replace(stages.batches, scenes=held_out, seed=100)


def with_false_returns(batch, rng):
    return batch._replace(
        depth=torch.stack([torch.from_numpy(add_false_returns(x[0].numpy(), rng))[None] for x in batch.depth])
    )


def errors(model, batches):
    """RMSE and MAE in millimetres, as geometric means over the crops."""
    error = [model(batch.rgb, batch.depth).depth - batch.truth for batch in batches]
    rmse = torch.cat([each.square().mean((1, 2, 3)).sqrt() for each in error])
    mae = torch.cat([each.abs().mean((1, 2, 3)) for each in error])
    return [1000 * float(each.log().mean().exp()) for each in (rmse, mae)]


def main(folder, minutes):
    with mock.patch.object(faults, "_with_false_returns", lambda low, rng: low):
        designs, unseen = train(folder, minutes)
        usual = [unseen[index] for index in range(SCORED_BATCHES)]
    rng = np.random.default_rng(0)
    for faults_name, batches in (("as trained", usual), ("false returns", [with_false_returns(b, rng) for b in usual])):
        for name, model in designs.items():
            print("{:<14} {:<11} RMSE {:.1f} mm, MAE {:.1f} mm".format(faults_name, name, *errors(model, batches)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
