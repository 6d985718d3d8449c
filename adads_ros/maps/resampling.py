"""Dense depth read between its pixels: smoothly within a surface, and never across a step."""

import cv2

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array

_MOST_BLEND = 0.003  # of the depth. Only a surface that is seen almost edge on changes more in half a pixel


def depth_at(depth: Array, at: Array) -> tuple[Array, Array]:
    """At a list or a map of coordinates, and the pixels that those lie in, as int16.

    The nearest pixel alone would turn a slope into stairs. A blend alone would hang points between two surfaces.
    """
    if at.ndim == 2:
        z, pixels = depth_at(depth, warp.folded(at))
        return z.ravel()[: len(at)], pixels.reshape(-1, 2)[: len(at)]
    pixels = cv2.convertMaps(at, None, cv2.CV_16SC2, nninterpolation=True)[0]  # type: ignore[call-overload]
    blended, nearest = warp.sample(depth, at), warp.sample(depth, pixels, cv2.INTER_NEAREST)
    within_a_surface = cv2.inRange(cv2.divide(blended, nearest), 1 - _MOST_BLEND, 1 + _MOST_BLEND)  # type: ignore[call-overload]
    return cv2.copyTo(blended, within_a_surface, nearest), pixels
