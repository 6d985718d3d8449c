"""Surfaces carried on along the rows and columns of a ToF's grid. A plane's inverse depth changes evenly there."""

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
    rows, columns = np.divmod(cells, shape[1])
    rows, columns = rows + offsets[:, :1], columns + offsets[:, 1:]
    held_rows, held_columns = rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1)
    return held_rows * shape[1] + held_columns, (rows == held_rows) & (columns == held_columns)


def slope(first: Array, second: Array, third: Array) -> Array:
    """The change that would lead on from `first`, as far as the two before it agree, for a step is no slope."""
    last, earlier = first - second, second - third
    return np.fmax(np.fmin(last, earlier), 0) + np.fmin(np.fmax(last, earlier), 0)
