"""Dense depth read between its pixels: smoothly within a surface, and never across a step."""

import cv2
import numpy as np

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, local_max, local_min
from adads_ros.maps.edges import STEP


class DepthSampler:
    """The nearest pixel alone would turn a slope into stairs. A blend alone would hang points between two surfaces."""

    def __init__(self, depth: Array) -> None:
        """`depth` may have holes."""
        known = np.fmax(depth, 0)
        self._depth, self._within = depth, (local_max(known) < STEP * local_min(known)).view(np.uint8)

    def at(self, at: Array) -> Array:
        """At a list or a map of coordinates. Beyond the border, the border goes on."""
        nearest, within = (warp.sample(each, at, cv2.INTER_NEAREST) for each in (self._depth, self._within))
        return np.where(within.view(bool), warp.sample(self._depth, at), nearest)
