"""What the zones model's training minimises: each stage's depth, its sigma, and its odds of being right."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adads_ros.model.adads import RIGHT_WITHIN, AdaDS
from adads_ros.model.zones.modes import agreement
from adads_ros.model.zones.sizes import BLOCK
from adads_ros.training.trainer import Losses
from adads_ros.training.zone_batches import ZoneBatch, stored_tokens

WITHIN_TWO_SIGMA = 0.93  # about a Laplace distribution's share
_PICKED = 3  # of each block's pixels. More would cost time and teach little


def stages_loss(model: AdaDS, batch: ZoneBatch) -> Losses:
    picked = tuple(torch.randperm(BLOCK**2)[:_PICKED].tolist())
    context = replace(model.condition(batch.rgb, batch.depth), tokens=stored_tokens(batch), picked=picked)
    first: Any = model.calibration
    z0, shares, offers = first.choose(context)
    z = model.get_submodule("prior.denoiser")(z0, context)

    centres = np.s_[..., BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK]
    at_centres = batch.truth[centres].log() - context.level
    truth = model.prior.encode(batch.truth, context)
    explained = (shares * agreement(offers, at_centres.flatten(2))).sum(1)
    return {
        "choice": -0.5 * (explained + 0.02).log().mean(),
        **{f"calibration_{name}": term for name, term in _errors(z0, at_centres, batch.unlit[centres]).items()},
        **_errors(z, truth, context.in_blocks(batch.unlit)[:, 0]),
        "rmse": _rmse_of_whole_frames(z, truth, context.returned),
    }


def _rmse_of_whole_frames(z: Tensor, truth: Tensor, returned: Tensor) -> Tensor:
    """As a share of the truth's spread. The other terms hardly mind a few pixels that are far out."""
    axes = 1, 2, 3
    rmse = ((z.unflatten(1, (3, -1))[:, 0] - truth).square().mean(axes) + 1e-6).sqrt()
    return 0.8 * (returned.mean(axes) ** 6 * rmse / (truth.std(axes) + 0.05)).mean()


def _errors(z: Tensor, truth: Tensor, unlit: Tensor) -> Losses:
    """The logarithm leaves a place that no reading explains little say in the depth, but all of it in the odds.

    A black thing may be a poster or a post, so a depth for it is never right, even by luck.
    """
    depth, log_sigma, odds = z.unflatten(1, (3, -1)).unbind(1)
    error = (depth - truth).abs()
    excess = (error.detach() + 0.002).log() - log_sigma - torch.tensor(2.0).log()
    right = torch.sigmoid((RIGHT_WITHIN - error.detach()) / 0.005) * (1 - unlit)
    return {
        "depth": 0.7 * (error / 0.04).log1p().mean(),
        "sigma": 1.5 * (excess.relu() - (1 - WITHIN_TWO_SIGMA) * excess).mean(),
        "odds": F.binary_cross_entropy_with_logits(odds, right),
    }
