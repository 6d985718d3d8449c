"""The compact model's normalisation and inputs.

Its latent is log depth minus the cubic interpolation of the reader's, in units of the input's local range. That makes
it free of scale, and leaves paint on a flat wall almost nothing to move.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from adads_ros.model.compact.architecture import Level
from adads_ros.model.compact.layers import channels_last
from adads_ros.model.compact.maps import STRIDE, block_mean, blur, dot, local_extremes, to_blocks, weighted_sum
from adads_ros.model.compact.reader import Reader
from adads_ros.model.resample import Grids, centres, per_geometry

MULTIPLE = 32
GAIN = 4.0  # brings the latent to about unit variance
SUMMARY_CHANNELS, IMAGE_CHANNELS = 16, 32
_HAND_MADE = 13


@dataclass(frozen=True)
class CompactContext:
    """Maps on the latent grid hold a 4 x 4 block of pixels in 16 channels. Depths are logarithms."""

    grids: Grids
    base: Tensor  # [B, 16]: the interpolated depth
    unit: Tensor  # [B, 1]: the depth that one latent unit stands for
    slope: Tensor  # [B, 16]: the base above the middle of its local range
    rgb: Tensor  # [B, 3, H, W], padded
    colours: tuple[Tensor, ...]  # [B, 16] each: red, green and blue
    local_colour: Tensor  # [B, 3]: the colour at the ToF's resolution
    sharpening: Tensor  # [B, 1]: brings the colour's local contrast to about 1
    guide: Tensor  # [B, 3]: how depth has gone with sharpened colour nearby
    image: Tensor  # [B, IMAGE_CHANNELS]: what is known of each block and its ToF cell
    observed: Tensor  # [B, 1]
    measured: Tensor  # [B, 1, h, w]: the sensor's depth
    cleaned: Tensor  # [B, 1, h, w]: the reader's
    cell_weight: Tensor  # [B, 1, h, w]: latent units to one of depth, and 0 in holes

    def along(self, direction: Tensor, bias: Tensor | float = 0) -> Tensor:
        """[B, 16]: each pixel's sharpened colour detail, projected on a `direction` [B, 3], plus `bias` [B, 1]."""
        gains = direction * self.sharpening
        return weighted_sum(self.colours, gains.split(1, 1)) + (bias - dot(self.local_colour, gains))


class Encoder(nn.Module):
    """Makes the context. The reader is trained alone at first, and then with the two stages."""

    def __init__(self, reader: Level) -> None:
        super().__init__()
        self.reader = Reader(reader)
        self.summary = nn.Conv2d(self.reader.width + _HAND_MADE, SUMMARY_CHANNELS, 1)

    def forward(self, rgb: Tensor, depth: Tensor, valid: Tensor) -> CompactContext:
        # The networks never train on under 64 pixels a side, and the prior's answer is wild on 32.
        grids = Grids(rgb.shape[-2:], depth.shape[-2:], MULTIPLE, rgb.device, twice=True)
        padded = grids.pad(rgb)
        colours = tuple(to_blocks(channel) for channel in padded.split(1, 1))
        block_colour = torch.cat([block_mean(channel) for channel in colours], 1)
        cell_colour = grids.gather(block_colour, STRIDE)
        brightness = grids.gather(dot(block_colour, block_colour), STRIDE)
        contrast = (blur(brightness - (blur(cell_colour) ** 2).sum(1, keepdim=True)).relu() + 0.03**2).sqrt()

        measured = depth.log()
        level = measured.mean((2, 3), keepdim=True)
        low, doubt, span, features = self.reader(measured - level, valid, cell_colour)
        top, bottom = local_extremes(low, 3)
        wide_top, wide_bottom = local_extremes(low, 5)
        gradient, explained = _regress(low, cell_colour)
        heights = [top - low, low - bottom, 4 * (low - blur(low)), 2 * (measured - level - low), 2 * explained]
        hand_made = [
            torch.cat(heights, 1) * (2 / span),
            (torch.cat([wide_top - low, low - wide_bottom], 1) / span).log1p(),
            (span.log() + 3) / 1.5,
            doubt / 1.5 + 2.5,
            contrast.log() + 2.3,
            3 * cell_colour - 1.5,
        ]
        summary = self.summary(torch.cat([0.5 * features, *hand_made], 1)).contiguous()

        unit, sharpening = grids.spread(span / GAIN, STRIDE), grids.spread(1.5 / contrast, STRIDE)
        local_colour, guide = grids.spread(cell_colour, STRIDE), grids.spread(gradient * contrast / span * 1.3, STRIDE)
        detail, height = (block_colour - local_colour) * sharpening, low - (top + bottom) / 2
        inside = _inside(*grids.axis(0, STRIDE))[:, None] * _inside(*grids.axis(1, STRIDE))
        return CompactContext(
            grids=grids,
            base=grids.spread_pixels(low, STRIDE, "cubic") + level,
            unit=unit,
            slope=grids.spread_pixels(height, STRIDE, "cubic") / unit,
            rgb=padded,
            colours=colours,
            local_colour=local_colour,
            sharpening=sharpening,
            guide=guide,
            image=channels_last(
                grids.spread(summary, STRIDE),
                _layout(grids.axis(0, STRIDE), grids.axis(1, STRIDE)).expand(rgb.shape[0], -1, -1, -1),
                detail,
                guide,
                dot(detail, guide),
                grids.spread(height, STRIDE, "cubic") / unit,
            ),
            observed=grids.spread(valid, STRIDE) * inside,
            measured=measured,
            cleaned=low + level,
            cell_weight=valid * GAIN / span,
        )


def _regress(low: Tensor, colour: Tensor) -> tuple[Tensor, Tensor]:
    """Fit depth to colour around each cell, as a guided filter does: the gradient, and the spread it explains."""
    both = torch.cat([colour, low], 1)
    mean = blur(both)
    products = blur((colour[:, :, None] * both[:, None]).flatten(1, 2)).unflatten(1, (3, 4))
    covariance = products - mean[:, :3, None] * mean[:, None]
    system = covariance[:, :, :3] + 4e-4 * torch.eye(3, device=low.device)[:, :, None, None]
    one, two = system.roll(-1, 1), system.roll(-2, 1)
    adjugate = one.roll(-1, 2) * two.roll(-2, 2) - one.roll(-2, 2) * two.roll(-1, 2)
    determinant = (adjugate[:, 0] * system[:, 0]).sum(1, keepdim=True)
    gradient = (adjugate * covariance[:, None, :, 3]).sum(2) / determinant
    return blur(gradient), ((gradient * covariance[:, :, 3]).sum(1, keepdim=True).relu() + 1e-6).sqrt()


@per_geometry
def _inside(count: int, stride: int, pixels: int, cells: int, device: torch.device) -> Tensor:
    return (torch.arange(count, device=device) * stride < pixels).float()


@per_geometry
def _layout(*axes: tuple[int, int, int, int, torch.device]) -> Tensor:
    """[1, 8, rows, columns]. For each axis: the ratio, the place within a cell, and how near the border is."""
    lines = []
    for axis in axes:
        position, cells = centres(*axis), axis[3]
        ratio = (axis[1] / 2 / position[:1]).expand_as(position)
        resolved = (ratio / 4 - 1).clamp(0, 1)  # smaller cells would alias on this grid
        phase = 2 * math.pi * position
        border = (1 - position).relu() - (position + 1 - cells).clamp(0, 2)
        lines.append(torch.stack([ratio.log() * 1.5 - 3, resolved * phase.sin(), resolved * phase.cos(), 2 * border]))
    rows, columns = lines[0][:, :, None], lines[1][:, None, :]
    return torch.cat([rows + 0 * columns, columns + 0 * rows])[None]
