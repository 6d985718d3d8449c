"""How much depth varies around each pixel, which is what a displacement of that size may cost."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, resize_nearest

_MAX_REACH_PX = 16  # a longer one is worked out on a smaller image


def depth_range(depth: Array, columns: int, rows: int) -> tuple[Array, Array]:
    """The nearest and the farthest depth within this reach of each pixel. Infinity and 0 where there are only holes."""
    around = np.ones((2 * rows + 1, 2 * columns + 1), np.uint8)
    return cv2.erode(np.fmin(depth, np.inf), around), cv2.dilate(np.fmax(depth, 0), around)


def sigma_of_shift(depth: Array, reach_px: float) -> Array:
    """The deviation of which twice covers every surface within that many pixels."""
    size, shrink = depth.shape[::-1], reach_px / _MAX_REACH_PX
    if shrink <= 1:
        nearest, farthest = depth_range(depth, round(reach_px), round(reach_px))
    else:
        small = resize_nearest(depth, *(max(round(side / shrink), 1) for side in size))
        nearest, farthest = (resize_nearest(each, *size) for each in depth_range(small, *[_MAX_REACH_PX + 1] * 2))
    return np.maximum(farthest - depth, depth - nearest) / 2
