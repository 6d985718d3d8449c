"""The compact model's calibration stage, noise sampler and uncertainty head."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.context import COARSE_CHANNELS, IMAGE_CHANNELS, STRIDE, CompactContext
from adads_ros.model.compact.layers import Head, Level, UNet, channels_last
from adads_ros.model.compact.maps import block_mean, from_blocks, local_extremes, weighted_sum

LEAST_ERROR = 5e-4  # of the range: real surfaces are never as smooth as rendered ones can be


class Calibration(nn.Module):
    """Finds the surfaces at a quarter of full size, and leaves their exact outlines to the prior."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.outline_head = Head(width, [0] * 16)
        self.surface_head = Head(width, [0] * 4 + [1.5] * 4 + [0] * 4)
        self.gain_head = Head(width, [0, 0, 0, 0, 0.5, 0.8, 0])

    def forward(self, context: CompactContext) -> tuple[Tensor, Tensor]:
        """Take the interpolation's ramp out and put a step in, which leaves fewer points between two surfaces."""
        x = self.body((self.stem(channels_last(context.image)) + self.cells(channels_last(context.coarse))).relu())
        offset, height, log_sigma = from_blocks(self.surface_head(x)).split(1, 1)
        *gains, flatten, smooth = F.interpolate(self.gain_head(x), scale_factor=2.0).split(1, 1)
        outline = from_blocks(self.outline_head(x)) + weighted_sum([*context.guides, context.slope], gains)
        z0 = offset + height * (2 * outline).tanh() - flatten * context.slope - smooth * context.ripple
        return z0, log_sigma.clamp(-5, 4).exp()


class Sampler(nn.Module):
    """Predicts the noise from which the frozen prior does best."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(5, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = Head(width, [0] * 16)

    def forward(self, context: CompactContext, mean_t: Tensor, sigma_t: Tensor) -> Tensor:
        x = self.stem(channels_last(mean_t, sigma_t)) + self.cells(channels_last(context.coarse))
        return from_blocks(self.head(self.body(x.relu()))) / 4


class Uncertainty(nn.Module):
    """One standard deviation of the final depth, in metres, with the second stage on or off."""

    coverage: Tensor

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(5, width, 2, 2)
        self.cells = nn.Conv2d(COARSE_CHANNELS, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = Head(width, [0] * 5)
        self.register_buffer("coverage", torch.ones(2))  # a factor for each mode, fitted on held-out scenes

    def forward(
        self, context: CompactContext, z0: Tensor, sigma0: Tensor, z: Tensor, depth: Tensor, second_stage: bool
    ) -> Tensor:
        surface = block_mean(z + context.slope)
        top, bottom = local_extremes(surface, 3)
        step = top - bottom
        doubts = torch.cat([sigma0, step, block_mean((z - z0).abs()), block_mean(z.abs())], 1)
        x = self.stem(channels_last((doubts + 0.05).log(), surface)) + self.cells(channels_last(context.coarse))
        log_level, log_gain = self.head(self.body(x.relu())).clamp(-8, 6).split([4, 1], 1)
        # An outline that is one pixel out is wrong by its whole height.
        outline = step * F.interpolate(0.1 * log_gain.exp(), scale_factor=2.0)
        sigma = (sigma0 * from_blocks(log_level).exp() + outline) * context.unit
        relative = (sigma + LEAST_ERROR) * self.coverage[int(second_stage)]
        return depth * context.grids.crop(F.interpolate(relative, scale_factor=float(STRIDE)))
