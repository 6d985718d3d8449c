"""A dense sensor's answer, put on one surface or the other at each step.

Its driver blanks the cells along outlines, and in such a gap the model ramps between the two sides. A coarse cell may
hide a third thing at any depth. One that is about a pixel wide cannot, so there the ramp is a fringe in mid-air.
"""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, fill_holes
from adads_ros.maps.edges import edges
from adads_ros.maps.slopes import AROUND
from adads_ros.trust.surfaces import NOISE

_DENSE_PX = 2  # to a cell, along either side
_WITNESSES = np.concatenate([[(0, 0)], 2 * AROUND, 5 * AROUND])  # in cells. The outer ring reaches across a gap
_SPECK_PX = 5


def settled(depth: Array, uncertainty: Array, cells: Array) -> tuple[Array, Array]:
    """Depth at a step that no reading around bears out becomes the closest one. The move adds to its uncertainty.

    `cells` has the view of `depth`, and NaN in holes. If they are coarse, nothing changes.
    """
    (height, width), (rows, columns) = depth.shape, cells.shape
    if height >= _DENSE_PX * rows or width >= _DENSE_PX * columns:
        return depth, uncertainty
    at_step = np.flatnonzero(edges(depth))
    down, across = np.divmod(at_step, width)
    row, column = (2 * down + 1) * rows // (2 * height), (2 * across + 1) * columns // (2 * width)
    reach = int(_WITNESSES.max())
    filled = np.pad(fill_holes(cells)[0], reach, "edge")
    strides = np.array([filled.shape[1], 1])
    readings = filled.take((row + reach) * strides[0] + column + reach + (_WITNESSES @ strides)[:, None])

    own, usual = depth.take(at_step), cv2.medianBlur(depth, _SPECK_PX).take(at_step)
    claimed = np.where(np.isnan(cells[row, column]), usual, own)  # only a reading can vouch for a speck
    borne_out = (np.abs(readings - claimed) < (NOISE - 1) * claimed).any(0)
    # By nearness, which favours the background: most gaps are its shadow.
    closest = np.take_along_axis(readings, np.abs(1 / readings - 1 / claimed).argmin(0)[None], 0)[0]
    chosen = np.where(borne_out, claimed, closest)

    depth, uncertainty = depth.copy(), uncertainty.copy()
    depth.put(at_step, chosen)
    uncertainty.put(at_step, np.hypot(uncertainty.take(at_step), chosen - own))
    return depth, uncertainty
