"""What an answer rests on, which decides how much of it a robot may act on."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from adads_ros.decoding.readings import with_far_stand_in
from adads_ros.geometry.registration import Registration, Reprojection
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.motion.carrying import Carried
from adads_ros.trust import states
from adads_ros.trust.cloud import on_a_surface, reading_points
from adads_ros.trust.states import State
from adads_ros.trust.surfaces import GROUP_PX, MAX_GROUP, Surfaces, find_surfaces

_STRAY_SHARE = 0.005  # of the readings


@dataclass(frozen=True)
class Evidence:
    cells: Array
    """All of the ToF's, as it read them."""
    registration: Registration
    guide: Array
    landing: Reprojection
    state: Array

    def vouches(self, pixels: Array) -> Array:
        """Whether a reading supports the answer at each of these flat indices."""
        landing = self.landing
        return on_a_surface(
            landing.tof_depth.take(pixels), landing.source.take(pixels), self._surfaces, self.registration
        )

    @cached_property
    def readings(self) -> Array:
        """[3, N]: those that could be surfaces, in the colour camera's frame."""
        return reading_points(self._surfaces, self.registration)

    @cached_property
    def _surfaces(self) -> Surfaces:
        rig = self.registration.rig
        group = min(max(round(GROUP_PX / min(rig.pitch_px)), 1), MAX_GROUP)

        @cache
        def colours() -> Array:
            whole = np.full((*(-(-side // group) for side in self.cells.shape), 3), np.nan, np.float32)
            seen = whole[tuple(slice(each.start // group, -(-each.stop // group)) for each in rig.cells.slices)]
            height, width = seen.shape[:2]
            sampled = cv2.resize(self.guide, (3 * width, 3 * height))  # a whole factor is many times faster
            seen[:] = cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)
            return whole

        return find_surfaces(with_far_stand_in(self.cells)[0], self.cells == np.inf, colours, group, rig.tof.pixel_deg)


@dataclass(frozen=True)
class CarriedEvidence:
    """An earlier answer's, moved as that answer was."""

    earlier: "Evidence | CarriedEvidence"
    carried: Carried

    @cached_property
    def state(self) -> Array:
        """What could not be followed is unknown, and so is what has come into view. The rim of that is a guess."""
        carried = self.carried
        state = warp.take(self.earlier.state, carried.at, State.UNKNOWN)
        states.mark(state, carried.beside_new, State.GUESSED)
        no_longer_open = (state == np.uint8(State.TOO_FAR)) & carried.beside_new
        state[no_longer_open | (states.has_depth(state) & np.isnan(carried.depth))] = State.UNKNOWN
        return state

    def vouches(self, pixels: Array) -> Array:
        return self.earlier.vouches(self.carried.sources(pixels))

    @cached_property
    def readings(self) -> Array:
        points, doubted = self._moved
        return points[:, ~doubted]

    @property
    def loses_obstacles(self) -> bool:
        """Whether most readings within some distance are left out, as the image cannot show where they have gone."""
        points, doubted = self._moved
        if not doubted.any():
            return False
        lost = doubted[np.argsort(points[2])].cumsum()
        return bool((2 * lost > np.arange(1, lost.size + 1) + _STRAY_SHARE * lost.size).any())

    @cached_property
    def _moved(self) -> tuple[Array, Array]:
        return self.carried.move(self.earlier.readings)
