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
from adads_ros.training.batches import Batch
from adads_ros.training.depth_errors import known_mean
from adads_ros.training.trainer import Losses
from adads_ros.training.zone_batches import ZoneBatch, stored_tokens

WITHIN_TWO_SIGMA = 0.93  # about a Laplace distribution's share
_PICKED = 3  # of each block's pixels. More would cost time and teach little


def stages_loss(model: AdaDS, batch: ZoneBatch | Batch) -> Losses:
    """A plain batch is of a user's frames, which go through the backbone, and of which nothing is known to be black."""
    tokens, unlit = (stored_tokens(batch), batch.unlit) if isinstance(batch, ZoneBatch) else (None, 0 * batch.known)
    picked = tuple(torch.randperm(BLOCK**2)[:_PICKED].tolist())
    context = replace(model.condition(batch.rgb, batch.depth), tokens=tokens, picked=picked)
    first: Any = model.calibration
    z0, shares, offers = first.choose(context)
    z = model.get_submodule("prior.denoiser")(z0, context)

    centres = np.s_[..., BLOCK // 2 :: BLOCK, BLOCK // 2 :: BLOCK]
    at_centres = batch.truth[centres].log() - context.level
    truth = model.prior.encode(batch.truth, context)
    explained = (shares * agreement(offers, at_centres.flatten(2))).sum(1)
    coarse = {
        "choice": -0.5 * (explained + 0.02).log().reshape_as(at_centres),
        **_errors(z0, at_centres, unlit[centres]),
    }
    known, unlit = (context.in_blocks(each)[:, 0] for each in (batch.known, unlit))
    return {
        **{f"calibration_{name}": known_mean(term, batch.known[centres]).mean() for name, term in coarse.items()},
        **{name: known_mean(term, known).mean() for name, term in _errors(z, truth, unlit).items()},
        "rmse": _rmse_of_whole_frames(z, truth, known, context.returned),
    }


def _rmse_of_whole_frames(z: Tensor, truth: Tensor, known: Tensor, returned: Tensor) -> Tensor:
    """As a share of the truth's spread. The other terms hardly mind a few pixels that are far out."""
    spread = known_mean((truth - known_mean(truth, known)[:, None, None, None]).square(), known).sqrt()
    rmse = (known_mean((z.unflatten(1, (3, -1))[:, 0] - truth).square(), known) + 1e-6).sqrt()
    return 0.8 * (returned.mean((1, 2, 3)) ** 6 * rmse / (spread + 0.05)).mean()


def _errors(z: Tensor, truth: Tensor, unlit: Tensor) -> Losses:
    """As maps. The logarithm leaves a place that no reading explains little say in the depth, but all in the odds.

    A black thing may be a poster or a post, so a depth for it is never right, even by luck.
    """
    depth, log_sigma, odds = z.unflatten(1, (3, -1)).unbind(1)
    error = (depth - truth).abs()
    excess = (error.detach() + 0.002).log() - log_sigma - torch.tensor(2.0).log()
    right = torch.sigmoid((RIGHT_WITHIN - error.detach()) / 0.005) * (1 - unlit)
    return {
        "depth": 0.7 * (error / 0.04).log1p(),
        "sigma": 1.5 * (excess.relu() - (1 - WITHIN_TWO_SIGMA) * excess),
        "odds": F.binary_cross_entropy_with_logits(odds, right, reduction="none"),
    }
