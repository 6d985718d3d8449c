"""The compact model's normalisation and inputs.

Its latent is log depth minus the input's cubic interpolation, in units of the input's local range. That makes it
free of scale, and leaves paint on a flat wall almost nothing to move.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from adads_ros.model.compact.maps import blur, local_extremes, to_blocks, weighted_sum
from adads_ros.model.resample import Grids, centres, per_geometry

STRIDE = 2
MULTIPLE = 32
GAIN = 4.0  # brings the latent to about unit variance
LEAST_RANGE = 0.004  # of log depth
IMAGE_CHANNELS, COARSE_CHANNELS = 24, 24


@dataclass(frozen=True)
class CompactContext:
    """Maps on the latent grid hold a 2 x 2 block of pixels in four channels."""

    grids: Grids
    base: Tensor  # [B, 4]: the interpolated log depth
    unit: Tensor  # [B, 1]: the log depth that one latent unit stands for
    slope: Tensor  # [B, 4]: the base above the middle of its local range
    ripple: Tensor  # [B, 4]: the base above a smoother copy of itself
    guides: tuple[Tensor, ...]  # [B, 4] each: the red, green and blue detail, and the depth that they predict
    image: Tensor  # [B, IMAGE_CHANNELS]: the guides, slope and ripple
    coarse: Tensor  # [B, COARSE_CHANNELS] at a quarter of full size: what is known of each ToF cell
    observed: Tensor  # [B, 1]
    cell_depth: Tensor  # [B, 1, h, w]: log depth
    cell_weight: Tensor  # [B, 1, h, w]: latent units to one of log depth, and 0 in holes


def make_context(rgb: Tensor, depth: Tensor, valid: Tensor) -> CompactContext:
    # The networks never train on under 64 pixels a side, and the prior's answer is wild on 32.
    grids = Grids(rgb.shape[-2:], depth.shape[-2:], MULTIPLE, rgb.device, twice=True)
    log_depth = depth.log()
    level = log_depth.mean((2, 3), keepdim=True)
    low = log_depth - level
    top, bottom = local_extremes(low, 3)
    span = blur(top - bottom) + LEAST_RANGE
    smooth = blur(blur(low))
    ripple = low - blur(low)

    padded = grids.pad(rgb)
    block_colour = F.avg_pool2d(padded, STRIDE)
    cell_colour = grids.gather(block_colour, STRIDE)
    brightness = grids.gather(block_colour * block_colour, STRIDE).sum(1, keepdim=True)
    contrast = (blur(brightness - (blur(cell_colour) ** 2).sum(1, keepdim=True)).relu() + 0.03**2).sqrt()
    gradient, explained = _regress(low, cell_colour)

    # One map at a time: joining and splitting large maps costs ONNX Runtime more than the arithmetic does.
    unit, sharpening = grids.spread(span / GAIN, STRIDE), grids.spread(1.5 / contrast, STRIDE)
    details = [
        (to_blocks(channel) - grids.spread(mean, STRIDE)) * sharpening
        for channel, mean in zip(padded.split(1, 1), cell_colour.split(1, 1), strict=True)
    ]
    guess = weighted_sum(details, [grids.spread(one, STRIDE) for one in (gradient * contrast / span * 1.3).split(1, 1)])
    slope, fine_ripple = (grids.spread_pixels(low - mean, "cubic") / unit for mean in ((top + bottom) / 2, smooth))

    wide_top, wide_bottom = local_extremes(low, 5)
    edged = F.pad(low, (1, 1, 1, 1), mode="replicate")
    heights = torch.cat(
        [
            top - low,
            low - bottom,
            edged[..., 1:-1, 2:] - edged[..., 1:-1, :-2],
            edged[..., 2:, 1:-1] - edged[..., :-2, 1:-1],
            4 * ripple,
        ],
        1,
    )
    # A geometric mean ignores the few large ripples at edges, which leaves the sensor's noise.
    noise = F.avg_pool2d((ripple.abs() + 1e-4).log(), 7, 1, 3, count_include_pad=False)
    cell_maps = [
        heights / span * 2,
        (torch.cat([wide_top - low, low - wide_bottom], 1) / span).log1p(),
        (span.log() + 3) / 1.5,
        (noise + 6) / 1.5,
        (noise - span.log() + 3) / 1.5,
        contrast.log() + 2.3,
        explained / span * 4,
        2 * (1 - valid),
        3 * cell_colour - 1.5,
    ]
    layout = _layout(grids.axis(0, 4), grids.axis(1, 4)).expand(rgb.shape[0], -1, -1, -1)
    inside = _inside(*grids.axis(0, STRIDE))[:, None] * _inside(*grids.axis(1, STRIDE))
    return CompactContext(
        grids=grids,
        base=grids.spread_pixels(low, "cubic") + level,
        unit=unit,
        slope=slope,
        ripple=fine_ripple,
        guides=(*details, guess),
        image=torch.cat([*details, guess, slope, fine_ripple], 1),
        coarse=torch.cat([grids.spread(torch.cat(cell_maps, 1), 4), layout], 1),
        observed=grids.spread(valid, STRIDE) * inside,
        cell_depth=log_depth,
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
