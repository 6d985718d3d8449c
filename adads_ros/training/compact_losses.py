"""What each phase of the compact model's training minimises."""

import torch
from torch import Tensor

from adads_ros.model.adads import AdaDS
from adads_ros.model.compact.context import CompactContext
from adads_ros.model.holes import fill_holes
from adads_ros.model.resample import Grids
from adads_ros.training.batches import Batch
from adads_ros.training.coverage import WITHIN_TWO_SIGMA
from adads_ros.training.trainer import Losses

PURE_SHARE = 0.03
CALIBRATION_WEIGHT = 0.4


def reader_loss(model: AdaDS, batch: Batch) -> Losses:
    """Its errors, and their likelihood, which is what rewards telling a clean frame from a slightly faulty one."""
    grids = Grids(batch.rgb.shape[-2:], batch.depth.shape[-2:], 1, batch.rgb.device)
    with torch.autocast(batch.rgb.device.type, enabled=False):
        valid = (batch.depth > 0).float()
        measured = fill_holes(batch.depth, valid).log()
        depth, doubt, span, _ = model.get_submodule("prior.encoder.reader")(measured, valid, grids.gather(batch.rgb))
        faultless = torch.maximum(grids.gather(batch.truth, 1, "cubic"), 0.7 * batch.truth.amin((2, 3), keepdim=True))
        known = grids.gather(batch.known)
    error, scale = (depth - faultless.log()).abs() / span, doubt.exp() + 0.01
    weight = span / span.mean((2, 3), keepdim=True)
    return {
        "mae": 10 * _mean(error * weight, known).mean(),
        "rmse": 10 * (_mean((error * weight) ** 2, known) + 1e-8).sqrt().mean(),
        "nll": _mean((error / scale + scale.log()) * weight.sqrt(), known).mean(),
    }


def calibration_loss(model: AdaDS, batch: Batch) -> Losses:
    context = model.condition(batch.rgb, batch.depth)
    return _calibration_errors(model, batch, context, *model.calibration(context))


def prior_loss(model: AdaDS, batch: Batch) -> Losses:
    with torch.no_grad():
        context = model.condition(batch.rgb, batch.depth)
        z0, sigma0 = model.calibration(context)
    return _denoising_errors(model, batch, context, z0, sigma0)


def stages_loss(model: AdaDS, batch: Batch) -> Losses:
    """Both at once, for little more than the prior's cost. The calibration also learns what the prior needs of it."""
    context = model.condition(batch.rgb, batch.depth)
    z0, sigma0 = model.calibration(context)
    first = _calibration_errors(model, batch, context, z0, sigma0)
    return {
        **{f"calibration_{name}": CALIBRATION_WEIGHT * term for name, term in first.items()},
        **_denoising_errors(model, batch, context, z0, sigma0.detach()),
    }


def sampler_loss(model: AdaDS, batch: Batch) -> Losses:
    with torch.no_grad():
        context = model.condition(batch.rgb, batch.depth)
        z0, sigma0 = model.calibration(context)
        t = model.timestep(model.mean_sigma(sigma0, context))
    z = model.refine(z0, sigma0, t, context)
    return _depth_errors(model.prior.decode(z, context), batch, context)


def uncertainty_loss(model: AdaDS, batch: Batch) -> Losses:
    """A Laplace likelihood, since a Gaussian one is ruled by a few wild pixels, and a quantile loss on two sigma.

    The likelihood alone would cover too much where errors are noise, and too little where they are rare and large.
    """
    depth, sigma, *_ = model(batch.rgb, batch.depth, second_stage=bool(torch.rand(()) < 0.7))
    error, scale = (depth - batch.truth).abs(), sigma / 2**0.5
    excess = (error / (2 * sigma) + 1e-3).log()
    terms = {
        "nll": error / scale + (scale / batch.truth).log(),
        "quantile": 20 * (excess.relu() - (1 - WITHIN_TWO_SIGMA) * excess),
    }
    return {name: (term * batch.known).mean() for name, term in terms.items()}


def _calibration_errors(model: AdaDS, batch: Batch, context: CompactContext, z0: Tensor, sigma0: Tensor) -> Losses:
    # Eq. 3 trains sigma alone: it would otherwise let the model give up on edges, which are what users see.
    error = (z0.detach() - model.prior.encode(batch.truth, context)).square().mean(1, keepdim=True)
    nll = 2 * sigma0.log() + (error / sigma0**2 + 1).log() * 2
    return {**_depth_errors(model.prior.decode(z0, context), batch, context), "nll": 0.02 * nll.mean()}


def _denoising_errors(model: AdaDS, batch: Batch, context: CompactContext, z0: Tensor, sigma0: Tensor) -> Losses:
    """Recover the true latent from a point of the forward process.

    Some samples are textbook diffusion: the true latent under Gaussian noise at any timestep (Eq. 1). The others
    start from the calibration's estimate at its own timestep (Eq. 5), so their noise is its error plus a random
    share of the Gaussian. A prior this small learns too little from white noise alone.
    """
    draws = torch.rand(3, len(z0), device=z0.device)
    pure = draws[0] < PURE_SHARE
    any_t = model.prior.timesteps[(draws[1] * len(model.prior.timesteps)).long()]
    t = torch.where(pure, any_t, model.timestep(model.mean_sigma(sigma0, context)))
    start = torch.where(pure[:, None, None, None], model.prior.encode(batch.truth, context), z0)
    mean_t, sigma_t = model.forward_process(start, torch.zeros_like(sigma0), t)
    share = torch.where(pure, 1, 0.2 * draws[2] ** 4)[:, None, None, None]
    z_t = mean_t + share * sigma_t * torch.randn_like(mean_t)
    return _depth_errors(model.prior.decode(model.prior.denoise(z_t, t, context), context), batch, context)


def _depth_errors(depth: Tensor, batch: Batch, context: CompactContext) -> Losses:
    """MAE and RMSE as shares of plain interpolation's, so that every crop and ratio counts alike."""
    with torch.autocast(depth.device.type, enabled=False):
        interpolated = context.grids.crop(context.grids.spread(context.measured, 1, "cubic")).exp()
    error, plain, known = depth - batch.truth, interpolated - batch.truth, batch.known
    floor = 0.003 * batch.truth.mean((1, 2, 3))  # an empty wall is not worth more than a cluttered desk
    shares = {
        "mae": _mean(error.abs(), known) / (_mean(plain.abs(), known) + floor),
        "rmse": (_mean(error**2, known) + 1e-12).sqrt() / (_mean(plain**2, known).sqrt() + 2 * floor),
    }
    return {name: 2 * share.log1p().mean() for name, share in shares.items()}  # no hopeless crop rules its batch


def _mean(values: Tensor, known: Tensor) -> Tensor:
    """One for each crop."""
    return (values * known).sum((1, 2, 3)) / known.sum((1, 2, 3)).clamp(min=1e-6)
