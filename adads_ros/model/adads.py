"""The two stages of AdaDS (Wang et al., arXiv 2602.09510, Figure 3). Equation numbers are the paper's."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from adads_ros.model.holes import fill_holes
from adads_ros.model.priors.protocol import Context, DepthPrior

RIGHT_WITHIN = 0.1
"""The share of the true depth within which an answer is right."""


class Prediction(NamedTuple):
    depth: Tensor  # [B, 1, H, W], metres
    uncertainty: Tensor  # [B, 1, H, W], one standard deviation in metres
    timestep: Tensor  # [B], 0 with the second stage off
    mean_sigma: Tensor  # [B]
    support: Tensor | None  # [B, 1, H, W], the chance that the depth is right


class AdaDS(nn.Module):
    """Calibrate, choose a timestep, place the latent there, denoise once. Nothing is drawn at random.

    calibration: (context) -> (z0, sigma0)
    sampler:     (context, mean_t, sigma_t) -> noise
    uncertainty: (context, z0, sigma0, z, depth, second_stage) -> (metres, the support or None)
    """

    tau: Tensor
    min_alpha: Tensor

    def __init__(
        self,
        *,
        prior: DepthPrior[Any],
        calibration: nn.Module,
        sampler: nn.Module,
        uncertainty: nn.Module,
        tau: float,
        min_alpha: float,
    ) -> None:
        super().__init__()
        self.prior, self.calibration, self.sampler, self.uncertainty = prior, calibration, sampler, uncertainty
        self.register_buffer("tau", torch.tensor(tau))
        self.register_buffer("min_alpha", torch.tensor(min_alpha))

    def forward(self, rgb: Tensor, depth: Tensor, second_stage: bool = True) -> Prediction:
        """Take RGB [B, 3, H, W] in 0..1 and metres [B, 1, h, w], with 0 for no measurement."""
        context = self.condition(rgb, depth)

        z0, sigma0 = self.calibration(context)
        mean_sigma = self.mean_sigma(sigma0, context)
        z, t = z0, torch.zeros_like(mean_sigma, dtype=torch.long)

        if second_stage:
            t = self.timestep(mean_sigma)
            z = self.refine(z0, sigma0, t, context)

        sharp = self.prior.decode(z, context)
        sigma, support = self.uncertainty(context, z0, sigma0, z, sharp, second_stage)
        return Prediction(sharp, sigma, t, mean_sigma, support)

    def condition(self, rgb: Tensor, depth: Tensor) -> Any:
        valid = (depth > 0).to(depth.dtype)
        return self.prior.condition(rgb, fill_holes(depth, valid), valid)

    def mean_sigma(self, sigma0: Tensor, context: Context) -> Tensor:
        """Eq. 11, over what the sensor observed."""
        weight = context.observed.float()
        return (sigma0.float() * weight).mean((1, 2, 3)) / weight.mean((1, 2, 3)).clamp(min=1e-9)

    def timestep(self, mean_sigma: Tensor) -> Tensor:
        """Eq. 12: the first usable timestep whose alpha-bar is at most tau / mean sigma."""
        alpha = torch.maximum(self.tau / mean_sigma, self.min_alpha)
        usable = self.prior.timesteps
        too_early = self.prior.alphas_cumprod[usable[:-1]] > alpha[:, None]
        return usable[too_early.long().sum(1)]

    def forward_process(self, z0: Tensor, sigma0: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 5: the mean and the standard deviation at timestep t."""
        alpha = self.prior.alphas_cumprod[t].reshape(-1, 1, 1, 1)
        return alpha.sqrt() * z0, (alpha * sigma0 * sigma0 + (1 - alpha)).sqrt()

    def noisy_latent(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        """Eq. 13, with the sampler's noise in place of a random draw."""
        mean_t, sigma_t = self.forward_process(z0, sigma0, t)
        return mean_t + sigma_t * self.sampler(context, mean_t, sigma_t)

    def refine(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        """The sampling stage: one step of the prior from Eq. 13's latent."""
        return self.prior.denoise(self.noisy_latent(z0, sigma0, t, context), t, context)
