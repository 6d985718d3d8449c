"""The paper's calibration stage and noise sampler (Figure 3), and our uncertainty head."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from timm.layers import LayerNorm2d
from timm.models.convnext import ConvNeXtBlock
from torch import Tensor, nn

from adads_ros.model.paper.depth_anything import ImageBranch
from adads_ros.model.paper.sizes import BackboneSizes, Level
from adads_ros.model.priors.marigold import STRIDE, MarigoldContext, MarigoldPrior

PATCH = 16
LATENT = MarigoldPrior.channels
FIRST_LOG_SIGMA = -1.0
LEAST_ERROR = 2e-4  # of the range


class ConvNeXtUNet(nn.Module):
    """Returns its decoder's features at every level, from fine to coarse."""

    def __init__(self, inputs: int, levels: Sequence[Level]) -> None:
        super().__init__()
        steps = list(pairwise(width for width, _, _ in levels))
        self.enter = nn.ModuleList([nn.Conv2d(inputs, levels[0][0], 3, padding=1)])
        self.enter.extend(nn.Sequential(LayerNorm2d(fine), nn.Conv2d(fine, coarse, 2, 2)) for fine, coarse in steps)
        self.leave = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse in steps)
        self.down = nn.ModuleList(_blocks(width, count) for width, count, _ in levels)
        self.up = nn.ModuleList(_blocks(width, count) for width, _, count in levels)

    def forward(self, x: Tensor) -> list[Tensor]:
        skips = []
        for enter, down in zip(self.enter, self.down, strict=True):
            x = down(enter(x))
            skips.append(x)
        features = [self.up[-1](x)]
        for level in reversed(range(len(self.leave))):
            features.insert(0, self.up[level](skips[level] + self.leave[level](features[0])))
        return features


class Calibration(nn.Module):
    """R(x, d_in) of Figure 3 (a). It starts by passing the input's own latent through."""

    def __init__(self, sizes: BackboneSizes, levels: Sequence[Level]) -> None:
        super().__init__()
        self.image = ImageBranch(sizes, PATCH)
        self.depth = ConvNeXtUNet(LATENT, levels)
        self.inject = nn.ModuleList(nn.Conv2d(width, sizes.fusion, 1) for width, _, _ in levels)
        self.shrink = nn.Sequential(nn.Conv2d(sizes.fusion, 2 * sizes.fusion, 2, 2), LayerNorm2d(2 * sizes.fusion))
        self.head = _silent_head(2 * sizes.fusion, LATENT + 1)

    def forward(self, context: MarigoldContext) -> tuple[Tensor, Tensor]:
        pyramid = self.image.pyramid(context.rgb)
        for level, features in enumerate(self.depth(context.depth_latent)):  # at 1/8, 1/16 and 1/32
            pyramid[level + 1] = pyramid[level + 1] + self.inject[level](features)
        fused = self.image.fused(pyramid, pyramid[0].shape[-2:])
        correction, log_sigma = self.head(F.gelu(self.shrink(fused))).float().split([LATENT, 1], 1)
        return context.depth_latent + correction, (FIRST_LOG_SIGMA + log_sigma).clamp(-7, 4).exp()


class Sampler(nn.Module):
    """S(z_x, z_t, sigma_t) of Figure 3 (b)."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        self.body = ConvNeXtUNet(2 * LATENT + 1, levels)
        self.head = _silent_head(levels[0][0], LATENT)

    def forward(self, context: MarigoldContext, mean_t: Tensor, sigma_t: Tensor) -> Tensor:
        return self.head(self.body(torch.cat([context.image, mean_t, sigma_t], 1))[0]).float()


class Uncertainty(nn.Module):
    """One standard deviation of the final depth, in metres. The paper's sigma is only a latent's, before stage 2."""

    coverage: Tensor

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(6, width, 3, padding=1), nn.GELU(), nn.Conv2d(width, width, 3, padding=2, dilation=2), nn.GELU()
        )
        self.head = _silent_head(width, 1)
        self.register_buffer("coverage", torch.ones(2))  # a factor for each mode, fitted on held-out frames

    def forward(
        self, context: MarigoldContext, z0: Tensor, sigma0: Tensor, z: Tensor, depth: Tensor, second_stage: bool
    ) -> tuple[Tensor, None]:
        crop, surface = context.grids.crop, context.normalise(depth)
        latent = torch.cat([sigma0, (z - z0).abs().mean(1, keepdim=True), 1 - context.observed], 1)
        latent = crop(F.interpolate(latent, scale_factor=float(STRIDE), mode="bilinear"))
        step = F.max_pool2d(surface, 5, 1, 2) + F.max_pool2d(-surface, 5, 1, 2)
        doubts = torch.cat([latent, step, (surface - crop(context.interpolated)).abs(), depth / context.centre_m], 1)
        log_gain = self.head(self.body((doubts.abs() + 0.01).log() / 2 + 1)).float().clamp(-8, 8)
        sigma = 0.1 * (latent[:, :1] + step) * log_gain.exp() * context.radius_m
        return (sigma + LEAST_ERROR * depth) * self.coverage[int(second_stage)], None


def _blocks(width: int, count: int) -> nn.Sequential:
    # ConvNeXt's usual layer scale of 1e-6 would take most of so short a training to grow.
    return nn.Sequential(*(ConvNeXtBlock(width, ls_init_value=0.1) for _ in range(count)))


def _silent_head(inputs: int, outputs: int) -> nn.Conv2d:
    """An output layer that starts at zero."""
    conv = nn.Conv2d(inputs, outputs, 3, padding=1)
    for parameter in conv.parameters():
        nn.init.zeros_(parameter)
    return conv
