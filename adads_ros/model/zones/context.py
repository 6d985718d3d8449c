"""What the zones model is given. Depths are logarithms less the frame's mean one, so it is free of scale."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from adads_ros.model.resample import Grids, centres, per_geometry
from adads_ros.model.zones.sizes import BLOCK, PLACES, SIDE


@dataclass(frozen=True)
class ZonesContext:
    rgb: Tensor  # [B, 3, SIDE, SIDE] in 0..1
    image: Tensor  # the same, with a mean of 0 and about unit contrast
    halves: Tensor  # its mean in each quarter of a block
    colour: Tensor  # and in each block
    size: tuple[int, int]  # of the image as it was given
    grids: Grids  # of the places and the zones
    level: Tensor  # [B, 1, 1, 1]: the readings' mean
    zones: Tensor  # [B, 1, h, w]: the readings, and in a silent zone those around it
    returned: Tensor  # [B, 1, h, w]: 0 in a silent zone
    tokens: Tensor | None = None  # the backbone's, where training has kept them
    picked: tuple[int, ...] = ()  # the only pixels of each block that training asks for

    @classmethod
    def of(cls, rgb: Tensor, depth: Tensor, valid: Tensor) -> "ZonesContext":
        square = F.interpolate(rgb, (SIDE, SIDE), mode="bilinear")
        centred = square - square.mean((2, 3), keepdim=True)
        contrast = (centred.square().mean((1, 2, 3), keepdim=True) + 0.03**2).sqrt()
        zones = depth.clamp(min=1e-6).log()
        level = (zones * valid).sum((2, 3), keepdim=True) / valid.sum((2, 3), keepdim=True).clamp(min=1)
        grids = Grids((PLACES, PLACES), depth.shape[-2:], 1, rgb.device)
        image = centred / contrast
        halves = F.avg_pool2d(image, BLOCK // 2)
        size = rgb.shape[2], rgb.shape[3]
        return cls(square, image, halves, F.avg_pool2d(halves, 2), size, grids, level, zones - level, valid)

    @property
    def observed(self) -> Tensor:
        return self.grids.spread(self.returned, kernel="area")

    def in_blocks(self, maps: Tensor) -> Tensor:
        """From [B, C, SIDE, SIDE] to [B, C, S, PLACES, PLACES], with a block's pixels along S."""
        if self.picked:
            return torch.stack([maps[..., n // BLOCK :: BLOCK, n % BLOCK :: BLOCK] for n in self.picked], 2)
        return F.pixel_unshuffle(maps, BLOCK).unflatten(1, (-1, BLOCK**2))


@per_geometry
def zone_offsets(rows: int, columns: int, device: torch.device) -> Tensor:
    """[2, zones, PLACES²]: how far each place is below each zone's centre, and to its right, in zones."""
    down, across = (
        centres(PLACES, 1, PLACES, count, device) - (torch.arange(count, device=device)[:, None] + 0.5)
        for count in (rows, columns)
    )
    down, across = down[:, None, :, None], across[None, :, None, :]
    return torch.stack([down + 0 * across, across + 0 * down]).flatten(3).flatten(1, 2)


@per_geometry
def layout(rows: int, columns: int, device: torch.device) -> Tensor:
    """[1, 8, PLACES, PLACES]. For each axis: the zones' size, the place within a zone, and the place in the view."""
    lines, along = [], torch.linspace(-1.5, 1.5, PLACES, device=device)
    for count in (rows, columns):
        position = centres(PLACES, 1, PLACES, count, device)
        size, phase = (position[:1].log() * 2 + 4).expand(PLACES), 2 * torch.pi * position
        lines.append(torch.stack([size, phase.sin(), phase.cos(), along]))
    down, across = lines[0][:, :, None], lines[1][:, None, :]
    return torch.cat([down + 0 * across, across + 0 * down])[None]
