"""The colour image as a pinhole camera of the output's size would have taken it."""

from dataclasses import dataclass

import cv2

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array


@dataclass(frozen=True)
class ColourView:
    rgb: Array
    camera: Camera
    seen: Array | None = None
    """False in the blank margins that rectification can leave. None if there are none."""


class Rectifier:
    """For one calibration and one scale."""

    def __init__(self, calibration: Intrinsics, scale: float = 1.0) -> None:
        self.serves = calibration, scale
        size = [max(1, round(side * scale)) for side in calibration.raw.size]
        raw, self.camera = calibration.raw.resized(*size), calibration.rectified.resized(*size)
        self._sources: Array | None = None
        self._seen: Array | None = None
        if raw != self.camera:
            columns, rows = raw.project(*self.camera.rays)
            self._sources, seen = warp.coordinates(columns, rows), raw.margin_px(columns, rows) >= 0
            self._seen = None if seen.all() else seen

    def __call__(self, rgb: Array) -> ColourView:
        """Shrink first, so that a large image costs little and does not alias."""
        if rgb.shape[:2] != self.camera.shape:
            rgb = cv2.resize(rgb, self.camera.size, interpolation=cv2.INTER_AREA)
        return ColourView(rgb if self._sources is None else warp.sample(rgb, self._sources), self.camera, self._seen)
