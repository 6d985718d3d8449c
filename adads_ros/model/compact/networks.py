"""The compact model's calibration stage, noise sampler and uncertainty head."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.context import (
    COARSE_CHANNELS,
    IMAGE_CHANNELS,
    STRIDE,
    CompactContext,
    block_mean,
    local_extremes,
)
from adads_ros.model.compact.layers import Level, UNet, channels_last, draw_edges, zero_conv

LEAST_ERROR = 2e-4  # of the range: real surfaces are never as smooth as rendered ones can be


class Calibration(nn.Module):
    """Finds the surfaces at a quarter of full size, and leaves their exact outlines to the prior."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = zero_conv(width, 4 * 9)

    def forward(self, context: CompactContext) -> tuple[Tensor, Tensor]:
        x = (self.stem(channels_last(context.image)) + self.cells(channels_last(context.coarse))).relu()
        head = F.pixel_shuffle(self.head(self.body(x)).float().contiguous(), 2)
        mask, offset, gains, log_sigma = head.split([4, 1, 3, 1], 1)
        return draw_edges(mask, offset, gains, context), log_sigma.clamp(-5, 4).exp()


class Sampler(nn.Module):
    """Predicts the noise from which the frozen prior does best."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(9, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = zero_conv(width, 16)

    def forward(self, context: CompactContext, mean_t: Tensor, sigma_t: Tensor) -> Tensor:
        x = self.stem(channels_last(context.slope, mean_t, sigma_t)) + self.cells(channels_last(context.coarse))
        return F.pixel_shuffle(self.head(self.body(x.relu())).float().contiguous(), 2) / 4


class Uncertainty(nn.Module):
    """One standard deviation of the final depth, in metres, with the second stage on or off."""

    coverage: Tensor

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(5, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = zero_conv(width, 4 + 1)
        self.register_buffer("coverage", torch.ones(2))  # a factor for each mode, fitted on held-out scenes

    def forward(
        self, context: CompactContext, z0: Tensor, sigma0: Tensor, z: Tensor, depth: Tensor, second_stage: bool
    ) -> Tensor:
        surface = block_mean(z + context.slope)
        top, bottom = local_extremes(surface, 3)
        step = top - bottom
        doubts = torch.cat([sigma0, step, block_mean((z - z0).abs()), block_mean(z.abs())], 1)
        x = self.stem(channels_last((doubts + 0.05).log(), surface)) + self.cells(channels_last(context.coarse))
        log_level, log_gain = self.head(self.body(x.relu())).float().contiguous().clamp(-8, 6).split([4, 1], 1)
        # An outline that is one pixel out is wrong by its whole height.
        outline = step * F.interpolate(0.1 * log_gain.exp(), scale_factor=2.0)
        sigma = (sigma0 * F.pixel_shuffle(log_level, 2).exp() + outline) * context.unit
        relative = (sigma + LEAST_ERROR) * self.coverage[int(second_stage)]
        return depth * context.grids.crop(F.interpolate(relative, scale_factor=float(STRIDE)))
