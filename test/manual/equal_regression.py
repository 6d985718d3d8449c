"""Is the compact second stage any worse than direct regression of equal size and training?

python test/manual/equal_regression.py WEIGHTS RUN STEPS

Both start a new denoiser on the calibration stage of WEIGHTS, and see the same batches. One is trained as a
prior. The other never meets noise, a timestep or a sampler. Score RUN/{diffusion,regression}.safetensors.
"""

import sys
from dataclasses import replace
from pathlib import Path

import torch

from adads_ros.model.weights import Weights
from adads_ros.training import compact_losses
from adads_ros.training.compact import DENOISER, HELD_OUT_SCENES, CompactRecipe, phases
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.trainer import RunOptions, Trainer


def train(start, folder, steps, regression):
    recipe = CompactRecipe(steps=steps)
    scenes, held_out = SceneBank(folder / "scenes", recipe.scenes, 0), SceneBank(folder / "scenes", HELD_OUT_SCENES, 1)
    _, stages, sampler, _ = phases(recipe, scenes, held_out)
    prior = replace(stages, modules=DENOISER, loss=compact_losses.prior_loss)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    model = start.architecture.build()
    kept = {name: value for name, value in start.tensors.items() if not name.startswith((*DENOISER, "sampler."))}
    model.load_state_dict(kept, strict=False)
    plan = [prior, sampler]
    if regression:
        # A tau this large always chooses the first timestep, and an untrained sampler adds no noise.
        model.tau.fill_(1e9)
        plan = [replace(prior, loss=compact_losses.sampler_loss, steps=prior.steps + sampler.steps)]
    name = "regression" if regression else "diffusion"
    Trainer(model, start.architecture, folder / name, {"steps": steps}, RunOptions()).run(plan)
    Weights.of(model, start.architecture, {"steps": steps}).write(folder / f"{name}.safetensors")


if __name__ == "__main__":
    for regression in (False, True):
        train(Weights.read(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), regression)
