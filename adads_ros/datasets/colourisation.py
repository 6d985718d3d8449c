"""Filling holes in depth by Levin, Lischinski and Weiss's colourisation (2004)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from adads_ros.maps.arrays import Array

_NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


def fill_by_colourisation(depth: Array, rgb: Array) -> Array:
    """Make each hole the mean of its eight neighbours, weighted by likeness in grey. Measurements stay as they are."""
    holes = np.isnan(depth)
    if not holes.any():
        return depth
    y, x = np.nonzero(holes)
    around = y[:, None] + 1 + _NEIGHBOURS[:, 0], x[:, None] + 1 + _NEIGHBOURS[:, 1]  # [holes, 8], in padded maps
    grey = rgb @ np.array([0.299, 0.587, 0.114]) / 255
    weights = _affinities(grey[holes][:, None], np.pad(grey, 1, constant_values=np.nan)[around])

    numbers = np.pad(np.where(holes, holes.cumsum().reshape(holes.shape) - 1, -1), 1, constant_values=-1)[around]
    unknown = numbers >= 0
    coupling = sparse.csc_matrix((weights[unknown], (np.nonzero(unknown)[0], numbers[unknown])), (y.size, y.size))
    measured = (weights * np.pad(np.nan_to_num(depth), 1)[around]).sum(1)
    filled = depth.copy()
    filled[holes] = spsolve(sparse.identity(y.size, format="csc") - coupling, measured)
    return filled


def _affinities(centre: Array, neighbours: Array) -> Array:
    """Rows that sum to 1. A neighbour outside the image is NaN, and gets 0."""
    distance = (neighbours - centre) ** 2
    variance = 0.6 * np.nanvar(np.hstack([centre, neighbours]), axis=1, keepdims=True)
    # The likest neighbour keeps a weight of 0.01 at least, so that no pixel is cut off.
    variance = np.maximum(variance, np.nanmin(distance, axis=1, keepdims=True) / np.log(100)).clip(2e-6)
    weights = np.nan_to_num(np.exp(-distance / variance))
    return weights / weights.sum(1, keepdims=True)
