"""Our own small one-step denoiser, which draws the fine outlines."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.context import (
    COARSE_CHANNELS,
    IMAGE_CHANNELS,
    STRIDE,
    CompactContext,
    make_context,
)
from adads_ros.model.compact.layers import Block, Detour, Head, Level, channels_last
from adads_ros.model.compact.maps import block_mean, from_blocks, weighted_sum


class CompactPrior(nn.Module):
    """A U-Net on the latent grid that predicts the clean latent, under Stable Diffusion's schedule."""

    stride = STRIDE
    channels = STRIDE**2
    alphas_cumprod: Tensor
    timesteps: Tensor

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        (width, down, up), *deeper = levels
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 1)
        self.latent = nn.Conv2d(self.channels, width, 3, padding=1, bias=False)
        self.down = nn.Sequential(*(Block(width) for _ in range(down)))
        self.deeper = Detour(width, deeper, COARSE_CHANNELS + 3)
        self.up = nn.Sequential(*(Block(width) for _ in range(up)))
        self.head = Head(width, [0] * 8 + [0.5, 0, 0, 0, 1, 1, -0.5, 0])
        betas = torch.linspace(0.00085**0.5, 0.012**0.5, 1000, dtype=torch.float64) ** 2
        self.register_buffer("alphas_cumprod", (1 - betas).cumprod(0).float(), persistent=False)
        self.register_buffer("timesteps", torch.arange(1, 1000), persistent=False)

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> CompactContext:
        with torch.autocast(rgb.device.type, enabled=False):  # half precision cannot hold a millimetre
            return make_context(rgb, depth, valid)

    def encode(self, depth: Tensor, context: CompactContext) -> Tensor:
        return (F.pixel_unshuffle(context.grids.pad(depth).log(), STRIDE) - context.base) / context.unit

    def decode(self, z: Tensor, context: CompactContext) -> Tensor:
        return context.grids.crop(from_blocks(_metres(z, context)))

    def denoise(self, z_t: Tensor, t: Tensor, context: CompactContext) -> Tensor:
        """Redraw each outline as a step, moved by the colour and by what the sensor says against it."""
        alpha = self.alphas_cumprod[t].reshape(-1, 1, 1, 1)
        z = z_t * alpha.rsqrt()
        surface = z + context.slope
        with torch.autocast(z.device.type, enabled=False):
            misfits = _misfits(z, context)
            coarse_misfits = context.grids.spread(torch.cat(misfits, 1), 4)
            pulls = [context.grids.spread(misfit, STRIDE, "cubic") for misfit in misfits]
        news = channels_last(coarse_misfits, (2 * alpha - 1).expand_as(coarse_misfits[:, :1]))

        x = (self.stem(channels_last(context.image)) + self.latent(channels_last(2 * surface))).relu()
        head = self.head(self.up(self.deeper(self.down(x), channels_last(context.coarse), news)))
        outline, offset, *gains, height, keep, flatten, smooth = head.split([4, 4] + [1] * 8, 1)

        outline = weighted_sum([surface, context.guides[-1]], gains[:2]) + outline + weighted_sum(pulls, gains[2:])
        rest = weighted_sum([z, surface, context.ripple], [keep, flatten, smooth])
        return offset + height * (2 * outline).tanh() + rest


def _metres(z: Tensor, context: CompactContext) -> Tensor:
    return (context.base + (z * context.unit).clamp(-5, 5)).exp()


def _misfits(z: Tensor, context: CompactContext) -> list[Tensor]:
    """How far each cell would read from its measurement if `z` were true: after a resize, and by time of flight."""
    grids, depth = context.grids, _metres(z, context)
    resized = grids.gather_pixels(depth, "cubic").clamp(min=1e-9)
    nearness = depth.reciprocal()
    flown = grids.gather(block_mean(nearness), STRIDE) / grids.gather(block_mean(nearness * nearness), STRIDE)
    return [
        ((reading.log() - context.cell_depth) * context.cell_weight * 4).clamp(-6, 6) for reading in (resized, flown)
    ]
