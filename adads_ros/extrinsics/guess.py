"""What is believed of a rig before its recording is looked at."""

from dataclasses import dataclass

import numpy as np

from adads_ros.extrinsics.geometry import COLOUR_FOCAL, COUNT, MIRRORS, OFFSET, SHIFT, TOF_FOCAL
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

_SPREAD = np.array([0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.1, 0.2, 0.3, 0.3, 0.5])
_TRUSTED_FOCAL = 0.05
NEAR_OFFSET_S = 2 * _SPREAD[OFFSET]


@dataclass(frozen=True)
class Guess:
    colour: Camera
    tof: Camera
    rigid: Array
    flip: str
    """`tof.pose` as a matrix, and `tof.flip`."""
    offset_s: float
    doubts_tof_focal: bool = False
    """The user does. It is fitted anyway: one that is held wrong bends the pose, and no view disagrees."""
    doubts_colour_focal: bool = False
    """The camera has no calibration. The ToF's focal length is then held, since only their ratio shows."""

    @property
    def rotation(self) -> Array:
        """With the mirror in it."""
        return self.rigid[:3, :3] @ MIRRORS[self.flip]

    @property
    def free_focal(self) -> int:
        return COLOUR_FOCAL if self.doubts_colour_focal else TOF_FOCAL

    def values(self, start_s: float) -> Array:
        """For a fit that starts at this clock offset. One that is far from the guessed offset takes its place."""
        values = np.zeros(COUNT)
        values[SHIFT] = self.rigid[:3, 3]
        values[OFFSET] = self.offset_s if abs(start_s - self.offset_s) <= NEAR_OFFSET_S else start_s
        return values

    def spread(self, *, shows_motion: bool) -> Array:
        """How far out each value may be, as a standard deviation."""
        spread = _SPREAD.copy()
        spread[OFFSET] *= shows_motion
        spread[TOF_FOCAL] = spread[TOF_FOCAL] if self.doubts_tof_focal else _TRUSTED_FOCAL
        spread[TOF_FOCAL if self.doubts_colour_focal else COLOUR_FOCAL] = 0
        return spread
