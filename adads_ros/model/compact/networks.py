"""The compact model's calibration stage, noise sampler and uncertainty head."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.architecture import Level
from adads_ros.model.compact.context import IMAGE_CHANNELS, CompactContext
from adads_ros.model.compact.layers import Head, PixelHead, UNet, channels_last
from adads_ros.model.compact.maps import PIXELS, block_mean, local_extremes, on_pixels, weighted_sum

LEAST_ERROR = 5e-4  # of the range
ROUGHNESS = 2.5e-4  # real surfaces are never as smooth as rendered ones. Training would learn to take this off again
_SUPPORT_GAIN = 4  # its odds span more than a head learns to in a short phase


class Calibration(nn.Module):
    """Finds the surfaces from the blocks' mean colours, and leaves their exact outlines to the prior."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 1)
        self.body = UNet(levels)
        self.outline_head, self.offset_head = PixelHead(width), PixelHead(width)
        self.gain_head = Head(width, [0, 0, 0, 0.5, 0.8, 0.8, 1.5, 0])

    def forward(self, context: CompactContext) -> tuple[Tensor, Tensor]:
        """Take the interpolation's ramp out and put a step in, which leaves fewer points between two surfaces."""
        x = self.body(self.stem(context.image).relu_())
        direction, guided, steepen, flatten, height, log_sigma = self.gain_head(x).split([3, 1, 1, 1, 1, 1], 1)
        colour = context.along(2 * (direction + guided * context.guide))
        outline = self.outline_head(x) + colour + 2 * steepen * context.slope
        z0 = self.offset_head(x) + height * outline.tanh() - flatten * context.slope
        return z0, log_sigma.clamp(-5, 4).exp()


class Sampler(nn.Module):
    """Predicts the noise from which the frozen prior does best."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 1)
        self.latent = nn.Conv2d(PIXELS, width, 1, bias=False)
        self.spread = nn.Conv2d(1, width, 1, bias=False)
        self.body = UNet(levels)
        self.head = Head(width, [0] * PIXELS)

    def forward(self, context: CompactContext, mean_t: Tensor, sigma_t: Tensor) -> Tensor:
        x = self.stem(context.image) + self.latent(channels_last(mean_t)) + self.spread(sigma_t)
        return self.head(self.body(x.relu_()))


class Uncertainty(nn.Module):
    """One standard deviation of the final depth, in metres, and its support, with the second stage on or off."""

    coverage: Tensor

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 1)
        self.doubts = nn.Conv2d(5, width, 3, padding=1, bias=False)
        self.body = UNet(levels)
        self.head = Head(width, [0, -2.3])
        self.support_head = Head(width, [1])
        self.register_buffer("coverage", torch.ones(2))  # a factor for each mode, fitted on held-out scenes

    def forward(
        self, context: CompactContext, z0: Tensor, sigma0: Tensor, z: Tensor, depth: Tensor, second_stage: bool
    ) -> tuple[Tensor, Tensor]:
        """A share of the depth, plus a share of the step beside each pixel: an outline one pixel out is all wrong."""
        surface = block_mean(z) + block_mean(context.slope)
        top, bottom = local_extremes(surface, 3)
        change = block_mean((z - z0).abs()) if second_stage else torch.zeros_like(sigma0)
        doubts = (torch.cat([sigma0, top - bottom, change, block_mean(z.abs())], 1) + 0.05).log()
        x = self.body((self.stem(context.image) + self.doubts(channels_last(doubts, surface))).relu_())
        level, outline = self.head(x).clamp(-8, 6).exp().split(1, 1)
        least = LEAST_ERROR if self.training else LEAST_ERROR + ROUGHNESS
        coverage = self.coverage[int(second_stage)]
        # Without the reshape, ONNX Runtime enlarges this channel in its blocked layout: sixteen of them, for 4 ms.
        odds = (_SUPPORT_GAIN * self.support_head(x)).flatten(1).reshape_as(level)
        *shares, support = (
            context.grids.crop(on_pixels(blocks))
            for blocks in (
                (level * sigma0 * context.unit + least) * coverage,
                outline * coverage,
                odds.sigmoid(),
            )
        )
        step = F.max_pool2d(depth, 3, 1, 1) + F.max_pool2d(-depth, 3, 1, 1)
        return weighted_sum([depth, step], shares), support
