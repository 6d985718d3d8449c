"""Our own small one-step denoiser, which draws the fine outlines."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.architecture import Level
from adads_ros.model.compact.context import IMAGE_CHANNELS, CompactContext, Encoder
from adads_ros.model.compact.layers import Head, PixelHead, UNet, channels_last
from adads_ros.model.compact.maps import PIXELS, STRIDE, block_mean, dot, from_blocks, to_blocks
from adads_ros.model.priors.protocol import stable_diffusion_schedule


class CompactPrior(nn.Module):
    """A latent space and its denoiser, under Stable Diffusion's schedule."""

    stride = STRIDE
    channels = PIXELS
    alphas_cumprod: Tensor
    timesteps: Tensor

    def __init__(self, reader: Level, levels: Sequence[Level]) -> None:
        super().__init__()
        self.encoder, self.denoiser = Encoder(reader), Denoiser(levels)
        self.register_buffer("alphas_cumprod", stable_diffusion_schedule(), persistent=False)
        self.register_buffer("timesteps", torch.arange(1, 1000), persistent=False)

    def condition(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> CompactContext:
        with torch.autocast(rgb.device.type, enabled=False):  # half precision cannot hold a millimetre
            return self.encoder(rgb, depth, valid)

    def encode(self, depth: Tensor, context: CompactContext) -> Tensor:
        return (to_blocks(context.grids.pad(depth).log()) - context.base) / context.unit

    def decode(self, z: Tensor, context: CompactContext) -> Tensor:
        return context.grids.crop(from_blocks(_metres(z, context)))

    def denoise(self, z_t: Tensor, t: Tensor, context: CompactContext) -> Tensor:
        return self.denoiser(z_t, self.alphas_cumprod[t].reshape(-1, 1, 1, 1), context)


class Denoiser(nn.Module):
    """Redraws each outline as a step, moved by the colour and by what the sensor says against it."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        width = levels[0][0]
        self.stem = nn.Conv2d(IMAGE_CHANNELS, width, 1)
        self.grain = nn.Conv2d(3, width, STRIDE, STRIDE, bias=False)
        self.latent = nn.Conv2d(PIXELS, width, 1, bias=False)
        self.news = nn.Conv2d(
            3, width, 1, bias=False
        )  # reads the misfits and the noise level. Weights files hold the name
        self.body = UNet(levels)
        self.outline_head, self.offset_head, self.height_head = PixelHead(width), PixelHead(width), PixelHead(width, 1)
        self.gain_head = Head(width, [0, 0, 0, 0, 0, 0, 0.5, 1, -0.5])

    def forward(self, z_t: Tensor, alpha: Tensor, context: CompactContext) -> Tensor:
        z = z_t * alpha.rsqrt()
        surface = z + context.slope
        with torch.autocast(z.device.type, enabled=False):
            misfits = context.grids.spread(_misfits(z.detach(), context), STRIDE, "cubic")
            # Kernels that sum to 0 see only what a block's mean colour, which is in the image latent, leaves out.
            # TensorRT wants constant kernels, and the exporter can fold a sum of slices but not a mean.
            weight = self.grain.weight
            total = sum(weight[..., y : y + 1, x : x + 1] for y in range(STRIDE) for x in range(STRIDE))
            kernels = 8 * (weight - total / PIXELS)
            grain = F.conv2d(context.rgb, kernels, stride=STRIDE)
        misfits_and_noise = channels_last(misfits, (2 * alpha - 1).expand_as(misfits[:, :1]))
        x = self.stem(context.image) + self.latent(channels_last(surface)) + self.news(misfits_and_noise)
        x = self.body((x + grain.to(x.dtype)).relu_())

        direction, pulls, guided, steepen, keep, flatten = self.gain_head(x).split([3, 2, 1, 1, 1, 1], 1)
        colour = context.along(2 * (direction + guided * context.guide), 2 * dot(pulls, misfits))
        outline = self.outline_head(x) + colour + 2 * steepen * surface
        return self.offset_head(x) + self.height_head(x) * outline.tanh() + keep * z + flatten * surface


def _metres(z: Tensor, context: CompactContext) -> Tensor:
    return (context.base + (z * context.unit).clamp(-5, 5)).exp()


def _misfits(z: Tensor, context: CompactContext) -> Tensor:
    """If `z` were true, how far a resize would be from the reader's cells, and a time of flight from the sensor's."""
    grids, depth = context.grids, _metres(z, context)
    resized = grids.gather_pixels(depth, STRIDE, "cubic").clamp(min=1e-9)
    nearness = depth.reciprocal()
    by_returned_light = grids.gather(block_mean(nearness), STRIDE) / grids.gather(
        block_mean(nearness * nearness), STRIDE
    )
    misfits = torch.cat([resized.log() - context.cleaned, by_returned_light.log() - context.measured], 1)
    return (misfits * (4 * context.cell_weight)).clamp(-6, 6)
