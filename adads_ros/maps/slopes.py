"""Surfaces carried on along the rows and columns of a ToF's grid. A plane's inverse depth changes evenly there."""

from functools import lru_cache

import cv2
import numpy as np

from adads_ros.maps.arrays import Array

Axis = tuple[int, int]
AXES: tuple[Axis, Axis] = (0, 1), (1, 0)
"""One cell across, and one down."""
AROUND = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])


def neighbours(values: Array, axis: Axis, sign: int) -> list[Array]:
    """Each cell's first, second and third neighbour on one side, with NaN beyond the border."""
    padded = cv2.copyMakeBorder(values, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=(np.nan,))
    height, width = values.shape
    return [padded[3 + sign * n * axis[0] :, 3 + sign * n * axis[1] :][:height, :width] for n in (1, 2, 3)]


def cells_beside(cells: Array, offsets: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """[offsets, N]: flat indices moved down and across, and held at the border. Also which needed no holding."""
    reach, width = int(np.abs(offsets).max()), shape[1]
    padded = _padded_indices(shape[:2], reach)
    in_padded = cells + cells // width * (2 * reach) + reach * (padded.shape[1] + 1)
    beside = padded.take(in_padded + offsets @ np.array([[padded.shape[1]], [1]]))
    return beside, beside == cells + offsets @ np.array([[width], [1]])


@lru_cache(8)
def _padded_indices(shape: tuple[int, ...], reach: int) -> Array:
    return np.pad(np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape), reach, "edge")


def slope(first: Array, second: Array, third: Array) -> Array:
    """The change that would lead on from `first`, as far as the two before it agree, for a step is no slope."""
    last, earlier = first - second, second - third
    return np.fmax(np.fmin(last, earlier), 0) + np.fmin(np.fmax(last, earlier), 0)
