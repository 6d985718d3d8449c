"""The ablations of the paper's Table 3 that change the second stage, for any model.

(b) is `second_stage=False`, and (a) is no AdaDS at all: see `evaluation.monocular`.
"""

import torch
from torch import Tensor

from adads_ros.model.adads import AdaDS
from adads_ros.model.priors.protocol import Context


class DirectRegression(AdaDS):
    """(c) The sampler's network, trained to correct the latent itself. The prior is not asked."""

    def refine(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        return z0 + self.sampler(context, z0, sigma0)


class RegressionThenPrior(DirectRegression):
    """(d) The latent of (c), taken to the same timestep by Eq. 1 and denoised."""

    def refine(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        mean_t, sigma_t = self.forward_process(super().refine(z0, sigma0, t, context), torch.zeros_like(sigma0), t)
        return self.prior.denoise(mean_t + sigma_t * torch.randn_like(mean_t), t, context)


class RandomTimestep(AdaDS):
    """(e) Any usable timestep in place of Eq. 12's."""

    def timestep(self, mean_sigma: Tensor) -> Tensor:
        usable = self.prior.timesteps
        return usable[torch.randint(len(usable), mean_sigma.shape, device=usable.device)]


class GaussianNoise(AdaDS):
    """(f) A standard normal draw in place of the sampler's noise in Eq. 13."""

    def noisy_latent(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        mean_t, sigma_t = self.forward_process(z0, sigma0, t)
        return mean_t + sigma_t * torch.randn_like(mean_t)


class NoSampler(AdaDS):
    """(g) Ours, and not the paper's: Eq. 13 without any noise."""

    def noisy_latent(self, z0: Tensor, sigma0: Tensor, t: Tensor, context: Context) -> Tensor:
        return self.forward_process(z0, sigma0, t)[0]


VARIANTS: dict[str, type[AdaDS]] = {
    "full": AdaDS,
    "c": DirectRegression,
    "d": RegressionThenPrior,
    "e": RandomTimestep,
    "f": GaussianNoise,
    "g": NoSampler,
}


def as_variant(model: AdaDS, variant: str, tau: float | None = None) -> AdaDS:
    """The networks of `model`, shared and not copied, under another second stage or another tau."""
    return VARIANTS[variant](
        prior=model.prior,
        calibration=model.calibration,
        sampler=model.sampler,
        uncertainty=model.uncertainty,
        tau=float(model.tau) if tau is None else tau,
        min_alpha=float(model.min_alpha),
    )
