"""A first guess where the sensor measured nothing, inside the graph so that every back end shares it."""

import torch
import torch.nn.functional as F
from torch import Tensor

_LEVELS = 5


def fill_holes(depth: Tensor, valid: Tensor) -> Tensor:
    """Give each hole of [B, 1, h, w] the mean of the measurements in the smallest neighbourhood that has some."""
    sums = torch.cat([depth * valid, valid], 1)
    pyramid = [F.avg_pool2d(sums, 3, 1, 1)]
    for _ in range(_LEVELS):
        pyramid.append(F.avg_pool2d(pyramid[-1], 3, 2, 1))
    guess = sums.mean((2, 3), keepdim=True)
    for level in reversed(pyramid):
        # A thousandth of the coarser level decides only where this one is empty.
        guess = level + 1e-3 * F.interpolate(guess, level.shape[-2:], mode="bilinear")
        guess = guess / guess[:, 1:].clamp(min=1e-20)
    return torch.where(valid > 0, depth, guess[:, :1])
