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
        known = depth if depth.min() > 0 else np.fmax(depth, 0)
        self._depth, self._within_surfaces = depth, depth.copy()
        self._within_surfaces.put(np.flatnonzero(local_max(known) >= STEP * local_min(known)), np.nan)

    def at(self, at: Array) -> Array:
        """At a list or a map of coordinates. Beyond the border, the border goes on."""
        z = warp.sample(self._within_surfaces, at)
        by_step = np.flatnonzero(np.isnan(z))
        z.put(by_step, warp.sample(self._depth, at[np.unravel_index(by_step, z.shape)], cv2.INTER_NEAREST))
        return z
