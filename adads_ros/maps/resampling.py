"""Dense depth read between its pixels: smoothly within a surface, and never across a step."""

import cv2
import numpy as np

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array

_MOST_BLEND = 0.003  # of the depth. Only a surface that is seen almost edge on changes more in half a pixel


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
