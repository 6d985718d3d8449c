"""Small operations on maps [B, C, rows, columns], each in the form that ONNX Runtime runs fastest."""

from collections.abc import Iterable
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

STRIDE = 4
"""The side of a block of pixels, which is one place on the latent grid."""
PIXELS = STRIDE**2


def to_blocks(image: Tensor) -> Tensor:
    """`pixel_unshuffle` for one channel. ONNX Runtime is quick only at moving one axis at a time."""
    if not torch.jit.is_tracing():
        return F.pixel_unshuffle(image, STRIDE)
    batch, _, rows, columns = image.shape
    across = image.reshape(batch, -1, STRIDE).transpose(1, 2).reshape(batch, -1, STRIDE, columns // STRIDE)
    return across.transpose(1, 2).reshape(batch, PIXELS, rows // STRIDE, columns // STRIDE)


def from_blocks(blocks: Tensor) -> Tensor:
    return F.pixel_shuffle(blocks, STRIDE)


def on_pixels(values: Tensor) -> Tensor:
    """Each block's one value on all of its pixels. ONNX Runtime doubles a map twice in a third of the time."""
    return F.interpolate(F.interpolate(values, scale_factor=2.0), scale_factor=STRIDE / 2)


def block_mean(blocks: Tensor) -> Tensor:
    """The mean of a block's pixels."""
    if not torch.jit.is_tracing():
        return blocks.mean(1, keepdim=True)
    weights = torch.full((1, PIXELS), 1 / PIXELS, device=blocks.device)
    return (weights @ blocks.flatten(2)).reshape(-1, 1, *blocks.shape[2:])


def weighted_sum(maps: Iterable[Tensor], weights: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, (one * weight for one, weight in zip(maps, weights, strict=True)))


def dot(one: Tensor, other: Tensor) -> Tensor:
    """Over the channels."""
    return weighted_sum(one.split(1, 1), other.split(1, 1))


def blur(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 3, 1, 1, count_include_pad=False)


def local_extremes(maps: Tensor, size: int) -> tuple[Tensor, Tensor]:
    return F.max_pool2d(maps, size, 1, size // 2), -F.max_pool2d(-maps, size, 1, size // 2)
