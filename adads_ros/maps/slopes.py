"""Surfaces carried on along the rows and columns of a ToF's grid. A plane's inverse depth changes evenly there."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array

Axis = tuple[int, int]
AXES: tuple[Axis, Axis] = (0, 1), (1, 0)
"""One cell across, and one down."""
AROUND = np.array([(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across])


def neighbours(values: Array) -> Array:
    """[3, axes, sides, rows, columns]: each cell's first, second and third neighbours, with NaN beyond the border."""
    padded = cv2.copyMakeBorder(values, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=(np.nan,))
    height, width = values.shape
    corners = [
        (3 + n * side * down, 3 + n * side * across) for n in (1, 2, 3) for down, across in AXES for side in (-1, 1)
    ]
    return np.array([padded[y : y + height, x : x + width] for y, x in corners]).reshape(3, 2, 2, height, width)


def beside(values: Array, rows: Array, columns: Array, offsets: Array, border: int) -> Array:
    """[offsets, N]: the values that far down and across from these cells. A constant `border` is NaN."""
    reach = int(np.abs(offsets).max())
    padded = cv2.copyMakeBorder(values, reach, reach, reach, reach, border, value=(np.nan,) * 4)
    width = padded.shape[1]
    return padded.reshape(-1, *values.shape[2:]).take(
        rows * width + columns + (offsets + reach) @ [[width], [1]], axis=0
    )


def slope(first: Array, second: Array, third: Array) -> Array:
    """The change that would lead on from `first`, as far as the two before it agree, for a step is no slope."""
    last, earlier = first - second, second - third
    return np.fmax(np.fmin(last, earlier), 0) + np.fmin(np.fmax(last, earlier), 0)
