"""Building blocks. Plain convolutions with widths in sixteens are what CPUs and TensorRT run fastest."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Level = tuple[int, int, int]
"""A resolution level: its width, and its blocks on the way down and on the way up."""


class Block(nn.Conv2d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return (super().forward(x) + x).relu()


class UNet(nn.Module):
    """Each level has half the resolution of the one before."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        (width, down, up), *deeper = levels
        self.down = nn.Sequential(*(Block(width) for _ in range(down)))
        self.deeper = Detour(width, deeper) if deeper else nn.Identity()
        self.up = nn.Sequential(*(Block(width) for _ in range(up)))

    def forward(self, x: Tensor) -> Tensor:
        return self.up(self.deeper(self.down(x)))


class Detour(nn.Module):
    """Add what a U-Net makes of the features at half their resolution, given `extra` channels there."""

    def __init__(self, width: int, levels: Sequence[Level], extra: int = 0) -> None:
        super().__init__()
        self.shrink = nn.Conv2d(width, levels[0][0], 2, 2)
        if extra:
            self.inject = nn.Conv2d(extra, levels[0][0], 1, bias=False)
        self.body = UNet(levels)
        self.project = nn.Conv2d(levels[0][0], width, 1)

    def forward(self, x: Tensor, *extras: Tensor) -> Tensor:
        y, start = self.shrink(x), 0
        for extra in extras:  # joined, their odd width would take this level out of ONNX Runtime's fast layout
            stop = start + int(extra.shape[1])
            y, start = y + F.conv2d(extra, self.inject.weight[:, start:stop]), stop
        return x + F.interpolate(self.project(self.body(y.relu())), scale_factor=2.0)


class Head(nn.Conv2d):
    """An output layer that starts at the given values, whatever its input."""

    def __init__(self, width: int, starts: Sequence[float]) -> None:
        super().__init__(width, len(starts), 1)
        nn.init.zeros_(self.weight)
        self.bias = nn.Parameter(torch.tensor(starts, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).float().contiguous()


def channels_last(*maps: Tensor) -> Tensor:
    return (torch.cat(maps, 1) if len(maps) > 1 else maps[0]).contiguous(memory_format=torch.channels_last)
