"""Dense depth read between its pixels: smoothly within a surface, and without leaving it at a step."""

import cv2
import numpy as np

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.edges import STEP

_MOST_BLEND = (STEP - 1) / 4  # what half a pixel is worth, on a surface that takes two pixels to change by a step


def smoothed(nearest: Array, depth: Array, at: Array) -> Array:
    """What the `nearest` pixels of `depth` hold at a list or a map of coordinates, interpolated.

    Those alone would turn a slope into stairs. A blend alone would hang points between two surfaces.
    """
    blended = warp.sample(depth, at)
    change = blended / nearest
    within_a_surface = (change > 1 - _MOST_BLEND) & (change < 1 + _MOST_BLEND)
    return (
        cv2.copyTo(blended, within_a_surface.view(np.uint8), nearest).reshape(change.shape) if change.size else nearest
    )
