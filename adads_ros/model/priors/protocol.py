"""What the two stages need of a diffusion prior."""

from typing import Protocol, TypeVar

import torch
from torch import Tensor


class Context(Protocol):
    """One batch's conditioning. A prior adds its own normalisation to this."""

    @property
    def image(self) -> Tensor:
        """The image latent z_x, on the latent grid."""

    @property
    def observed(self) -> Tensor:
        """[B, 1] on the latent grid: 1 where the sensor measured, 0 in holes and padding."""


C = TypeVar("C", bound=Context)


class DepthPrior(Protocol[C]):
    """A one-step denoiser and the latent space it works in. Implementations are torch modules."""

    stride: int
    """Pixels to a latent cell."""
    channels: int
    alphas_cumprod: Tensor
    """The schedule: float32 alpha-bar of every timestep."""
    timesteps: Tensor
    """The usable timesteps, ascending."""

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> C:
        """Take RGB [B, 3, H, W] in 0..1, hole-free metres [B, 1, h, w], and 1 where those were measured."""

    def encode(self, depth: Tensor, context: C) -> Tensor:
        """Metres [B, 1, H, W] to a latent, padded as the prior needs."""

    def decode(self, z: Tensor, context: C) -> Tensor:
        """A latent to metres [B, 1, H, W]."""

    def denoise(self, z_t: Tensor, t: Tensor, context: C) -> Tensor:
        """Estimate the clean latent in one step, with a timestep [B] for each sample."""


def stable_diffusion_schedule() -> Tensor:
    """Alpha-bar at each of 1000 timesteps, for our own priors."""
    betas = torch.linspace(0.00085**0.5, 0.012**0.5, 1000, dtype=torch.float64) ** 2
    return (1 - betas).cumprod(0).float()
