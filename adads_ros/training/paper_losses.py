"""The paper's losses. Each norm is a mean over a sample's known pixels, and depth is as the VAE sees it."""

import torch
from torch import Tensor

from adads_ros.model.adads import AdaDS
from adads_ros.model.priors.marigold import MarigoldPrior, latent_share
from adads_ros.training.batches import Batch
from adads_ros.training.trainer import Losses

BETA = 0.5


def calibration_loss(model: AdaDS, batch: Batch, beta: float = BETA) -> Losses:
    """L1 = L_nll + beta L_d."""
    context = model.condition(batch.rgb, batch.depth)
    z0, sigma0 = model.calibration(context)
    z_d, known_cells = model.prior.encode(batch.truth, context), latent_share(batch.known, context.grids)
    error = _marigold(model).decode_normalised(z0, context) - context.normalise(batch.truth)
    return {
        "nll": _mean((sigma0**2).log() + _squared(z0 - z_d) / sigma0**2, known_cells),  # Eq. 3
        "depth": beta * _mean(error.abs(), batch.known),  # Eq. 4
    }


def sampler_loss(model: AdaDS, batch: Batch) -> Losses:
    """L2 = L_rec + L_g. The gradient reaches the sampler through the frozen UNet and decoder."""
    context = model.condition(batch.rgb, batch.depth)
    z0, sigma0 = model.calibration(context)
    z = model.refine(z0, sigma0, model.timestep(model.mean_sigma(sigma0, context)), context)
    z_d, known = model.prior.encode(batch.truth, context), batch.known
    error = _marigold(model).decode_normalised(z, context) - context.normalise(batch.truth)
    across = _mean(error.diff(dim=3).abs(), known[..., 1:] * known[..., :-1])
    down = _mean(error.diff(dim=2).abs(), known[..., 1:, :] * known[..., :-1, :])
    return {
        "latent": _mean(_squared(z - z_d), latent_share(known, context.grids)),  # Eq. 14
        "depth": _mean(error.abs(), known),  # Eq. 14
        "gradient": across + down,  # Eq. 15
    }


def uncertainty_loss(model: AdaDS, batch: Batch) -> Losses:
    """Ours: a Laplace likelihood of the error in metres, with the second stage off and on."""
    losses = {}
    for name, second_stage in (("first_stage", False), ("both_stages", True)):
        depth, sigma, *_ = model(batch.rgb, batch.depth, second_stage)
        scale = sigma / 2**0.5
        losses[name] = _mean((depth - batch.truth).abs() / scale + (scale / batch.truth).log(), batch.known)
    return losses


def _squared(difference: Tensor) -> Tensor:
    """Sigma is one value for a location, so the channels are averaged."""
    return difference.square().mean(1, keepdim=True)


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    """Samples count alike, so a batch may be cut among processes without changing its gradient."""
    return torch.mean((values * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3)).clamp(min=1e-6))


def _marigold(model: AdaDS) -> MarigoldPrior:
    assert isinstance(model.prior, MarigoldPrior)
    return model.prior
