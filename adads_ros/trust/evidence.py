"""What an answer rests on, which decides how much of it a robot may act on."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import cv2
import numpy as np

from adads_ros.geometry.registration import Registration, Reprojection
from adads_ros.geometry.transforms import moved
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, shrunk
from adads_ros.motion.carrying import Carried
from adads_ros.trust.out_of_range import with_far_stand_in
from adads_ros.trust.surfaces import GROUP_PX, MAX_GROUP, Surfaces, any_around, find_surfaces

_STRAY_SHARE = 0.005  # of the readings


class Evidence(Protocol):
    @property
    def vouched(self) -> Array:
        """For each pixel, whether a reading beside it supports its answer."""

    @property
    def readings(self) -> Array:
        """[3, N]: those that could be surfaces, in the colour camera's frame."""

    @property
    def loses_obstacles(self) -> bool:
        """Whether most readings within some distance are left out, as the image cannot show where they have gone."""


@dataclass(frozen=True)
class MeasuredEvidence:
    cells: Array
    """All of the ToF's, as it read them."""
    registration: Registration
    guide: Array
    reprojection: Reprojection
    loses_obstacles = False

    @cached_property
    def vouched(self) -> Array:
        """Worked out on the guide, where the cells lie in straight rows."""
        rig, surfaces, z = self.registration.rig, self._surfaces, self.reprojection.on_guide
        columns, rows = (
            ((np.arange(side) + 0.5) * (cells / side) + start).astype(np.intp) // surfaces.group
            for cells, side, start in zip(rig.cells.size, rig.guide.size, (rig.cells.left, rig.cells.top), strict=True)
        )
        limits = surfaces.nearest, surfaces.farthest
        low, high = (each.take(columns, axis=1).take(rows, axis=0) for each in limits)
        vouched = cv2.inRange(z, low, high).ravel() > 0
        left = np.flatnonzero(~vouched)  # on an outline, or in mid-air
        down = left // len(columns)
        vouched[left] = any_around(*limits, rows[down], columns[left - down * len(columns)], z.take(left))
        return self.reprojection.of(vouched.reshape(z.shape))

    @cached_property
    def readings(self) -> Array:
        rig, displacement = self.registration.rig, self.registration.displacement
        x, y, z = (each.take(self._surfaces.cells) for each in (*rig.tof.rays, self.cells))
        if displacement is not None:
            across, down = warp.between_nodes(displacement, warp.coordinates(*rig.guide.project(x, y))).T
            x, y = x + across / rig.guide.fx, y + down / rig.guide.fy
        points = moved(np.stack([x * z, y * z, z]), rig.pose)
        return points[:, np.isfinite(points[0])]  # a lens may have no ray for its corners

    @cached_property
    def _surfaces(self) -> Surfaces:
        rig = self.registration.rig
        group = min(max(round(GROUP_PX / min(rig.pitch_px)), 1), MAX_GROUP)

        @cache
        def colours() -> Array:
            whole = np.full((*(-(-side // group) for side in self.cells.shape), 3), np.nan, np.float32)
            seen = whole[tuple(slice(each.start // group, -(-each.stop // group)) for each in rig.cells.slices)]
            seen[:] = shrunk(self.guide, seen.shape[1::-1])
            return whole

        return find_surfaces(with_far_stand_in(self.cells), self.cells == np.inf, colours, group, rig.tof.pixel_deg)


@dataclass(frozen=True)
class CarriedEvidence:
    """An earlier answer's, moved as that answer was."""

    earlier: Evidence
    carried: Carried

    @property
    def vouched(self) -> Array:
        return warp.take(self.earlier.vouched.view(np.uint8), self.carried.at, 0).view(bool)

    @cached_property
    def readings(self) -> Array:
        points, uncertain = self._moved
        return points[:, ~uncertain]

    @property
    def loses_obstacles(self) -> bool:
        points, uncertain = self._moved
        if not uncertain.any():
            return False
        lost = uncertain[np.argsort(points[2])].cumsum()
        return bool((2 * lost > np.arange(1, lost.size + 1) + _STRAY_SHARE * lost.size).any())

    @cached_property
    def _moved(self) -> tuple[Array, Array]:
        return self.carried.move(self.earlier.readings)
