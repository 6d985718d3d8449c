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
from adads_ros.model.compact.layers import Block, Detour, Level, channels_last, draw_edges, zero_conv


class CompactPrior(nn.Module):
    """A U-Net on the latent grid that predicts the clean latent, under Stable Diffusion's schedule."""

    stride = STRIDE
    channels = STRIDE**2
    alphas_cumprod: Tensor
    timesteps: Tensor

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        (width, down, up), *deeper = levels
        self.stem = nn.Conv2d(IMAGE_CHANNELS + 2 * self.channels, width, 1)
        self.down = nn.Sequential(*(Block(width) for _ in range(down)))
        self.deeper = Detour(width, deeper, COARSE_CHANNELS + 2)
        self.up = nn.Sequential(*(Block(width) for _ in range(up)))
        self.head = zero_conv(width, 12)
        betas = torch.linspace(0.00085**0.5, 0.012**0.5, 1000, dtype=torch.float64) ** 2
        self.register_buffer("alphas_cumprod", (1 - betas).cumprod(0).float(), persistent=False)
        self.register_buffer("timesteps", torch.arange(1, 1000), persistent=False)

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> CompactContext:
        with torch.autocast(rgb.device.type, enabled=False):  # half precision cannot hold a millimetre
            return make_context(rgb, depth, valid)

    def encode(self, depth: Tensor, context: CompactContext) -> Tensor:
        return F.pixel_unshuffle(context.grids.pad(depth).log() - context.base, STRIDE) / context.unit

    def decode(self, z: Tensor, context: CompactContext) -> Tensor:
        residual = F.pixel_shuffle(z * context.unit, STRIDE).clamp(-5, 5)
        return context.grids.crop((context.base + residual).exp())

    def denoise(self, z_t: Tensor, t: Tensor, context: CompactContext) -> Tensor:
        alpha = self.alphas_cumprod[t].reshape(-1, 1, 1, 1)
        z = z_t * alpha.rsqrt()
        misfit = self._misfit(z, context)
        coarse = channels_last(context.coarse, misfit, (2 * alpha - 1).expand_as(misfit))
        x = self.stem(channels_last(context.image, z, _local_detail(z + context.slope))).relu()
        head = self.head(self.up(self.deeper(self.down(x), coarse))).float().contiguous()
        mask, offset, gains, trust = head.split([4, 4, 3, 1], 1)
        return (1 + trust) * z + draw_edges(mask, offset, gains, context)

    @staticmethod
    def _misfit(z: Tensor, context: CompactContext) -> Tensor:
        """How far each ToF cell would read from its measurement if `z` were true."""
        with torch.autocast(z.device.type, enabled=False):
            excess = context.grids.gather(z.mean(1, keepdim=True) * context.unit, STRIDE) + context.cell_excess
            return context.grids.spread(4 * excess / context.cell_unit * context.cell_valid, 4)


def _local_detail(z: Tensor) -> Tensor:
    return 2 * (z - F.avg_pool2d(z.mean(1, keepdim=True), 3, 1, 1, count_include_pad=False))
