"""What each phase of the compact model's training minimises."""

import torch
import torch.nn.functional as F
from torch import Tensor

from adads_ros.model.adads import RIGHT_WITHIN, AdaDS
from adads_ros.model.compact.context import CompactContext
from adads_ros.model.compact.maps import block_mean, to_blocks
from adads_ros.model.holes import fill_holes
from adads_ros.model.resample import Grids
from adads_ros.training.batches import Batch
from adads_ros.training.coverage import WITHIN_TWO_SIGMA
from adads_ros.training.depth_errors import DepthErrors, known_mean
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
        "mae": 10 * known_mean(error * weight, known).mean(),
        "rmse": 10 * (known_mean((error * weight) ** 2, known) + 1e-8).sqrt().mean(),
        "nll": known_mean((error / scale + scale.log()) * weight.sqrt(), known).mean(),
    }


def calibration_loss(model: AdaDS, batch: Batch) -> Losses:
    context = model.condition(batch.rgb, batch.depth)
    z0, sigma0 = model.calibration(context)
    errors = DepthErrors(batch, context).coarse(model.prior.decode(z0, context))
    return {**errors, "nll": _sigma_error(model, batch, context, z0, sigma0)}


def prior_loss(model: AdaDS, batch: Batch) -> Losses:
    with torch.no_grad():
        context = model.condition(batch.rgb, batch.depth)
        z0, sigma0 = model.calibration(context)
    return DepthErrors(batch, context).final(_denoised(model, batch, context, z0, sigma0))


def stages_loss(model: AdaDS, batch: Batch) -> Losses:
    """Both at once, for little more than the prior's cost. Earlier parts also learn what the prior needs of them."""
    context = model.condition(batch.rgb, batch.depth)
    z0, sigma0 = model.calibration(context)
    errors = DepthErrors(batch, context)
    first = errors.coarse(model.prior.decode(z0, context))
    return {
        **{f"calibration_{name}": CALIBRATION_WEIGHT * term for name, term in first.items()},
        "calibration_nll": _sigma_error(model, batch, context, z0, sigma0),
        **errors.final(_denoised(model, batch, context, z0, sigma0.detach())),
    }


def sampler_loss(model: AdaDS, batch: Batch) -> Losses:
    with torch.no_grad():
        context = model.condition(batch.rgb, batch.depth)
        z0, sigma0 = model.calibration(context)
        t = model.timestep(model.mean_sigma(sigma0, context))
    z = model.refine(z0, sigma0, t, context)
    return DepthErrors(batch, context).final(model.prior.decode(z, context))


def uncertainty_loss(model: AdaDS, batch: Batch) -> Losses:
    """A Laplace likelihood, since a Gaussian one is ruled by a few wild pixels, and a quantile loss on two sigma.

    The likelihood alone would cover too much where errors are noise, and too little where they are rare and large.
    The support learns whether each depth was right.
    """
    depth, sigma, _, _, support = model(batch.rgb, batch.depth, second_stage=bool(torch.rand(()) < 0.7))
    error, scale = (depth - batch.truth).abs(), sigma / 2**0.5
    excess = (error / (2 * sigma) + 1e-3).log()
    right = (error < RIGHT_WITHIN * batch.truth).float()
    terms = {
        "nll": error / scale + (scale / batch.truth).log(),
        "quantile": 20 * (excess.relu() - (1 - WITHIN_TWO_SIGMA) * excess),
        "support": 10 * F.binary_cross_entropy_with_logits(support.logit(1e-6), right, reduction="none"),
    }
    return {name: (term * batch.known).mean() for name, term in terms.items()}


def _sigma_error(model: AdaDS, batch: Batch, context: CompactContext, z0: Tensor, sigma0: Tensor) -> Tensor:
    """Eq. 3, for sigma alone: it would otherwise let the model give up on edges, which are what users see."""
    error = (z0.detach() - model.prior.encode(batch.truth, context)).square().mean(1, keepdim=True)
    known = block_mean(to_blocks(context.grids.pad(batch.known))) == 1
    return 0.04 * known_mean(sigma0.log() + (error / sigma0**2).log1p(), known).mean()


def _denoised(model: AdaDS, batch: Batch, context: CompactContext, z0: Tensor, sigma0: Tensor) -> Tensor:
    """The depth that the prior recovers from a point of the forward process.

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
    return model.prior.decode(model.prior.denoise(z_t, t, context), context)
