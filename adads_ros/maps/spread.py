"""How much depth varies around each pixel, which is what a displacement of that size may cost."""

import math

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, resize_nearest

_LEAST_SHRINK, _MAX_REACH_PX = 2, 8  # of the small image on which a shift's cost is worked out


def depth_range(depth: Array, columns: int, rows: int) -> tuple[Array, Array]:
    """The nearest and the farthest depth within this reach of each pixel. Infinity and 0 where there are only holes."""
    around = np.ones((2 * rows + 1, 2 * columns + 1), np.uint8)
    return cv2.erode(np.fmin(depth, np.inf), around), cv2.dilate(np.fmax(depth, 0), around)


def sigma_of_shift(depth: Array, reach_px: float) -> Array:
    """The deviation of which twice covers every surface within that many pixels."""
    size, shrink = depth.shape[::-1], max(reach_px / _MAX_REACH_PX, _LEAST_SHRINK)
    small = resize_nearest(depth, *(max(round(side / shrink), 1) for side in size))
    nearest, farthest = depth_range(small, *[math.ceil(reach_px / shrink)] * 2)
    return cv2.resize(np.maximum(farthest - small, small - nearest) / 2, size, interpolation=cv2.INTER_NEAREST_EXACT)
