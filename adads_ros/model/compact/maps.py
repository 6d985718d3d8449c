"""Small operations on maps [B, C, rows, columns], each in the form that ONNX Runtime runs fastest."""

from collections.abc import Sequence
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor


def to_blocks(image: Tensor) -> Tensor:
    """`pixel_unshuffle` by 2 for one channel. As a transposition it would take as long as a whole network."""
    if not torch.jit.is_tracing():
        return F.pixel_unshuffle(image, 2)
    return F.conv2d(image, torch.eye(4, device=image.device).reshape(4, 1, 2, 2), stride=2)


def from_blocks(blocks: Tensor) -> Tensor:
    """`pixel_shuffle` by 2. ONNX Runtime is quick only at moving one axis at a time."""
    if not torch.jit.is_tracing():
        return F.pixel_shuffle(blocks, 2)
    batch, _, rows, columns = blocks.shape
    lines = blocks.reshape(-1, 2, rows * columns).transpose(1, 2).reshape(-1, 2, rows, 2 * columns)
    return lines.transpose(1, 2).reshape(batch, -1, 2 * rows, 2 * columns)


def block_mean(blocks: Tensor) -> Tensor:
    """The mean of the four channels."""
    if not torch.jit.is_tracing():
        return blocks.mean(1, keepdim=True)
    return (torch.full((1, 4), 0.25, device=blocks.device) @ blocks.flatten(2)).reshape(-1, 1, *blocks.shape[2:])


def weighted_sum(maps: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    return reduce(torch.add, (one * weight for one, weight in zip(maps, weights, strict=True)))


def blur(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 3, 1, 1, count_include_pad=False)


def local_extremes(maps: Tensor, size: int) -> tuple[Tensor, Tensor]:
    return F.max_pool2d(maps, size, 1, size // 2), -F.max_pool2d(-maps, size, 1, size // 2)
