"""Surfaces carried on along the rows and columns of a ToF's grid. A plane's inverse depth changes evenly there."""

import numpy as np

from adads_ros.maps.arrays import Array, padded

Axis = tuple[int, int]
AXES: tuple[Axis, Axis] = (0, 1), (1, 0)
"""One cell across, and one down."""
AROUND = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])


def neighbours(values: Array) -> Array:
    """[3, axes, sides, rows, columns]: each cell's first, second and third neighbours, with NaN beyond the border."""
    wider, (height, width) = padded(values, 3, np.nan), values.shape
    offsets = [(n * side * down, n * side * across) for n in (1, 2, 3) for down, across in AXES for side in (-1, 1)]
    return np.array([wider[3 + y :, 3 + x :][:height, :width] for y, x in offsets]).reshape(3, 2, 2, height, width)


def beside(values: Array, cells: Array, offsets: Array, outside: float | None = None) -> Array:
    """[offsets, N]: the values that far down and across from these flat indices. `outside` is as for `padded`."""
    reach, width = int(np.abs(offsets).max()), values.shape[1]
    wider = padded(values, reach, outside).reshape(-1, *values.shape[2:])
    return wider.take(cells + cells // width * 2 * reach + (offsets + reach) @ [[width + 2 * reach], [1]], axis=0)


def slope(first: Array, second: Array, third: Array) -> Array:
    """The change that would lead on from `first`, as far as the two before it agree, for a step is no slope."""
    last, earlier = first - second, second - third
    return np.fmax(np.fmin(last, earlier), 0) + np.fmin(np.fmax(last, earlier), 0)
