"""Building blocks. Plain convolutions with widths in sixteens are what CPUs and TensorRT run fastest."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.architecture import Level
from adads_ros.model.compact.maps import PIXELS


class Block(nn.Conv2d):
    """A residual convolution. The shortcut is part of its kernel, which saves a pass over the features."""

    shortcut: Tensor

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)
        self.register_buffer("shortcut", nn.init.dirac_(torch.empty_like(self.weight)), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.weight + self.shortcut, self.bias, padding=1).relu_()


class FramePooling(nn.Module):
    """Tell every place what the whole frame shows. A sensor's faults and a calibration's error are common to all.

    Places are weighted by how much they have to say, so that an empty wall does not dilute an edge's evidence.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weigh = nn.Conv2d(width, width, 1)
        self.conclude = nn.Sequential(nn.Conv2d(width, width, 1), nn.ReLU(), Head(width, [0] * width))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weigh(x).sigmoid()
        total, count = (F.adaptive_avg_pool2d(maps, 1) for maps in (x * weight, weight))
        conclusion = self.conclude(total / (count + 0.01)).to(x.dtype)
        # ONNX Runtime broadcasts slowly in its blocked layout.
        return x + (F.interpolate(conclusion, x.shape[-2:]) if torch.jit.is_tracing() else conclusion)


class UNet(nn.Module):
    """Each level has half the resolution of the one before. The last pools over the frame between its blocks."""

    def __init__(self, levels: Sequence[Level]) -> None:
        super().__init__()
        (width, down, up), *deeper = levels
        self.down = nn.Sequential(*(Block(width) for _ in range(down)))
        self.deeper = LowerLevel(width, deeper) if deeper else FramePooling(width) if up else nn.Identity()
        self.up = nn.Sequential(*(Block(width) for _ in range(up)))

    def forward(self, x: Tensor) -> Tensor:
        return self.up(self.deeper(self.down(x)))


class LowerLevel(nn.Module):
    """Add what a U-Net makes of the features at half their resolution."""

    def __init__(self, width: int, levels: Sequence[Level]) -> None:
        super().__init__()
        self.shrink = nn.Conv2d(width, levels[0][0], 2, 2)
        self.body = UNet(levels)
        self.project = nn.Conv2d(levels[0][0], width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + F.interpolate(self.project(self.body(self.shrink(x).relu_())), scale_factor=2.0)


class Head(nn.Conv2d):
    """An output layer that starts at the given values, whatever its input."""

    def __init__(self, width: int, starts: Sequence[float]) -> None:
        super().__init__(width, len(starts), 1)
        nn.init.zeros_(self.weight)
        self.bias = nn.Parameter(torch.tensor(starts, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).float().contiguous()


class PixelHead(nn.Conv2d):
    """A value for each pixel of a block. What they have in common is learnt once, for all of them."""

    def __init__(self, width: int, start: float = 0) -> None:
        super().__init__(width, 1 + PIXELS, 1)
        nn.init.zeros_(self.weight)
        self.bias = nn.Parameter(torch.full((1 + PIXELS,), start / 4))

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = (2 * (values[:1] + values[1:]) for values in self.parameters())
        return F.conv2d(x, weight, bias).float().contiguous()


def channels_last(*maps: Tensor) -> Tensor:
    return (torch.cat(maps, 1) if len(maps) > 1 else maps[0]).contiguous(memory_format=torch.channels_last)
