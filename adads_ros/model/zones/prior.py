"""The second stage: each pixel joins one of the places around it, which puts outlines where the colour has them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.layers import Block, Head, channels_last
from adads_ros.model.priors.protocol import stable_diffusion_schedule
from adads_ros.model.resample import per_geometry
from adads_ros.model.zones.calibration import around
from adads_ros.model.zones.context import ZonesContext
from adads_ros.model.zones.modes import agreement, modal_mean
from adads_ros.model.zones.sizes import BLOCK, PLACES, SIDE


class ZonesPrior(nn.Module):
    """Its latent is three maps: depth, the logarithm of its sigma, and the log odds that it is right within a tenth.

    The first stage gives one value of each to a block. The second gives one to each of its pixels, along the channels.
    """

    stride, channels = BLOCK, 3
    alphas_cumprod: Tensor
    timesteps: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.denoiser = Denoiser(width)
        self.register_buffer("alphas_cumprod", stable_diffusion_schedule(), persistent=False)
        self.register_buffer("timesteps", torch.arange(1, 1000), persistent=False)

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> ZonesContext:
        return ZonesContext.of(rgb, depth, valid)

    def encode(self, depth: Tensor, context: ZonesContext) -> Tensor:
        """The latent's first map."""
        return context.in_blocks(F.interpolate(depth, (SIDE, SIDE), mode="nearest-exact"))[:, 0].log() - context.level

    def decode(self, z: Tensor, context: ZonesContext) -> Tensor:
        return (_on_pixels(z, 0, context) + context.level).exp()

    def denoise(self, z_t: Tensor, t: Tensor, context: ZonesContext) -> Tensor:
        return self.denoiser(z_t * self.alphas_cumprod[t].reshape(-1, 1, 1, 1).rsqrt(), context)


class Denoiser(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.grain = nn.Conv2d(3, width, 4, 2, 1, bias=False)
        self.stem = nn.Conv2d(9 + 9 + 27 + 2, width, 1)
        self.body = nn.Sequential(Block(width), Block(width))
        self.pulls, self.head = Head(width, [0] * 9 * 6), Head(width, [0.5, 0.7, -1, 0, 0])

    def forward(self, z: Tensor, context: ZonesContext) -> Tensor:
        depth, log_sigma, odds = z.split(1, 1)
        depths, sigmas, chances = around(depth), around(log_sigma.exp()), around(odds.sigmoid())
        colour = context.colour
        tints = around(colour).unflatten(1, (9, 3)) - colour[:, None]
        detail = context.in_blocks(context.image) - colour[:, :, None]
        grain = self.grain(channels_last(context.halves - F.interpolate(colour, scale_factor=2.0)))
        inputs = [
            2 * (4 * (depths - depth)).tanh(),
            4 * chances - 2,
            2 * tints.flatten(1, 2),
            log_sigma + 2.5,
            odds / 3,
        ]
        x = self.body((self.stem(channels_last(*inputs)) + 2 * grain).relu_())
        by_colour, by_distance, log_doubt, more_sigma, more_odds = self.head(x).split(1, 1)

        # Maps are [B, the 9 places, S, PLACES, PLACES]. But for a constant, a squared distance is linear in the pixel.
        steps, within = _steps(z.device), context.in_blocks(_within_blocks(z.device))
        gains = torch.cat([by_colour.expand(-1, 3, -1, -1), by_distance.expand(-1, 2, -1, -1)], 1).clamp(max=4).exp()
        places = torch.cat([tints, steps.expand(z.shape[0], -1, -1, PLACES, PLACES)], 2)
        linear, constant = (2 * self.pulls(x)).unflatten(1, (9, 6)).split([5, 1], 2)
        linear = linear + 2 * gains[:, None] * places
        logits = constant - (gains[:, None] * places * places).sum(2, keepdim=True)
        for pull, pixel in zip(linear.unbind(2), [*detail.unbind(1), *within.unbind(1)], strict=True):
            logits = logits + pull[:, :, None] * pixel[:, None]
        shares = (logits - logits.detach().amax(1, True)).exp()  # ONNX Runtime's softmax is slow along this axis
        shares = shares / shares.sum(1, True)

        down, across = (around(slope)[:, :, None] for slope in _slopes(depths))
        offers = (
            depths[:, :, None] + down * (within[:, :1] - steps[:, :, :1]) + across * (within[:, 1:] - steps[:, :, 1:])
        )
        sharp = modal_mean(offers, shares)
        chance = (shares * chances[:, :, None] * agreement(offers / 2, sharp / 2).detach()).sum(1).clamp(1e-4, 1 - 1e-4)
        rivalry = (shares * (offers - sharp).abs()).sum(1).detach()
        sigma = (shares.detach() * sigmas[:, :, None]).sum(1) + 2 * log_doubt.clamp(max=3).exp() * rivalry
        return torch.cat([sharp[:, 0], sigma.log() + more_sigma, (chance / (1 - chance)).log() + more_odds], 1)


class NoNoise(nn.Module):
    """In place of a sampler. This second stage is a learned refinement, to which noise adds nothing."""

    def forward(self, context: ZonesContext, mean_t: Tensor, sigma_t: Tensor) -> Tensor:
        return torch.zeros_like(mean_t)


class Uncertainty(nn.Module):
    coverage: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("coverage", torch.ones(2))  # a factor for each mode, which fine-tuning fits

    def forward(
        self, context: ZonesContext, z0: Tensor, sigma0: Tensor, z: Tensor, depth: Tensor, second_stage: bool
    ) -> tuple[Tensor, Tensor]:
        sigma = depth * _on_pixels(z, 1, context).exp() * self.coverage[int(second_stage)]
        return sigma, _on_pixels(z, 2, context).sigmoid()


def _on_pixels(z: Tensor, which: int, context: ZonesContext) -> Tensor:
    blocks = z.unflatten(1, (3, -1))[:, which].expand(-1, BLOCK**2, -1, -1)
    return F.interpolate(F.pixel_shuffle(blocks, BLOCK), context.size)


def _slopes(depths: Tensor) -> list[Tensor]:
    """Down and across at each place: the gentler of its two sides', and 0 where they differ in sign, as at a step."""
    own = depths[:, 4:5]
    sides = [(own - depths[:, n : n + 1], depths[:, 8 - n : 9 - n] - own) for n in (1, 3)]
    return [(torch.minimum(*pair).relu() - (-torch.maximum(*pair)).relu()).detach() for pair in sides]


@per_geometry
def _steps(device: torch.device) -> Tensor:
    """[1, 9, 2, 1, 1]: from a block's centre to the places around it, down and across."""
    return torch.tensor([[y, x] for y in (-1.0, 0, 1) for x in (-1.0, 0, 1)], device=device)[None, :, :, None, None]


@per_geometry
def _within_blocks(device: torch.device) -> Tensor:
    """[1, 2, SIDE, SIDE]: from each pixel's block's centre to the pixel, in blocks."""
    along = (torch.arange(SIDE, device=device) % BLOCK + 0.5) / BLOCK - 0.5
    return torch.stack([along[:, None].expand(-1, SIDE), along.expand(SIDE, -1)])[None]
