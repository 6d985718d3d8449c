"""What follows from two calibrations and the pose between them, whatever the scene."""

from functools import lru_cache

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array
from adads_ros.sensor.camera import Camera, Window, pixel_rays

_USUAL_RANGE_M = (1.0, 1000.0)
_WINDOW_STEP_PX = 32
_MIN_Z_M = 1e-3


class Rig:
    """A ToF camera beside a rectified colour camera."""

    def __init__(self, tof: Camera, colour: Camera, pose: Array) -> None:
        """`pose` takes points from the ToF's optical frame into the colour camera's."""
        self.tof, self.colour = tof, colour
        self._rotation: list[list[float]] = pose[:3, :3].tolist()
        self._origin_m: list[float] = pose[:3, 3].tolist()
        self._inverse: list[list[float]] = np.linalg.inv(pose)[:3].tolist()
        self.baseline_m = float(np.linalg.norm(self._origin_m))
        x, y = pixel_rays(tof)
        self._rays = [a * x + b * y + c for a, b, c in self._rotation]
        self.pitch_px = self._pitch_px()
        """Colour pixels from one ToF sample to the next, across and down."""
        corners = [self._bounds(*self.to_colour(np.full_like(x, z))[:2]) for z in _USUAL_RANGE_M]
        self._usual_bounds = np.array([bounds for bounds in corners if bounds is not None])

    def to_colour(self, depth: Array) -> tuple[Array, Array, Array]:
        """The column, row and z in the colour camera of each ToF pixel."""
        x, y, z = (ray * depth + origin for ray, origin in zip(self._rays, self._origin_m, strict=True))
        z[z < _MIN_Z_M] = np.nan
        return *self.colour.project(x / z, y / z), z

    def to_tof(self, x: Array, y: Array, depth: Array) -> tuple[Array, Array]:
        """The ToF column and row of the points at `depth` along the colour camera's rays (x, y, 1)."""
        inverse_depth = 1 / depth
        tof_x, tof_y, tof_z = (a * x + c + b * y + shift * inverse_depth for a, b, c, shift in self._inverse)
        tof_z[tof_z < _MIN_Z_M] = np.nan
        return self.tof.project(tof_x / tof_z, tof_y / tof_z)

    def window(self, columns: Array, rows: Array) -> Window:
        """The part of the colour image that the ToF covers.

        A new size costs the model time, so the window is that of the usual range of depths,
        and grows in steps only when parallax carries these samples beyond it.
        """
        low, high = self._usual_bounds[:, 0].min(axis=0), self._usual_bounds[:, 1].max(axis=0)
        size = np.array([self.colour.width, self.colour.height])
        if (low.any() or (high < size).any()) and (needed := self._bounds(columns, rows)) is not None:
            low = np.maximum(low - _whole_steps(low - needed[0]), 0)
            high = np.minimum(high + _whole_steps(needed[1] - high), size)
        return Window(*low.tolist(), *(high - low).tolist())

    def _bounds(self, columns: Array, rows: Array) -> Array | None:
        """[[left, top], [right, bottom]] of the samples' footprints within the colour image."""
        visible = self.colour.margin_px(columns, rows) > -max(self.pitch_px)
        if not visible.any():
            return None
        columns, rows, half = columns[visible], rows[visible], np.array(self.pitch_px) / 2
        low, high = np.array([columns.min(), rows.min()]) - half, np.array([columns.max(), rows.max()]) + half
        return np.clip(np.round(np.array([low, high]) + 0.5), 0, [self.colour.width, self.colour.height]).astype(int)

    def _pitch_px(self) -> tuple[float, float]:
        if min(self.tof.width, self.tof.height) < 2:
            raise AdadsError(f"the depth is {self.tof.width}x{self.tof.height}, too small to register")
        columns, rows, _ = self.to_colour(np.full_like(self._rays[0], _USUAL_RANGE_M[1]))
        across, down = np.hypot(*np.gradient(columns)), np.hypot(*np.gradient(rows))
        shared = (self.colour.margin_px(columns, rows) > 0) & np.isfinite(across + down)
        if not shared.any():
            raise AdadsError(
                "the two cameras' views do not overlap: tof.pose or TF must join optical frames, z forward"
            )
        return max(float(np.median(across[shared])), 1.0), max(float(np.median(down[shared])), 1.0)


def rig_for(tof: Camera, colour: Camera, pose: Array) -> Rig:
    """The rig, built again only when a calibration or the pose changes."""
    return _cached_rig(tof, colour, tuple(pose.ravel().tolist()))


@lru_cache(maxsize=2)
def _cached_rig(tof: Camera, colour: Camera, pose: tuple[float, ...]) -> Rig:
    return Rig(tof, colour, np.reshape(pose, (4, 4)))


def _whole_steps(shortfall_px: Array) -> Array:
    return -(-np.maximum(shortfall_px, 0) // _WINDOW_STEP_PX) * _WINDOW_STEP_PX
