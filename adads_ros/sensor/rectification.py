"""The colour image as a pinhole camera of the output's size would have taken it."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from adads_ros.sensor.arrays import Array
from adads_ros.sensor.calibration import Calibration
from adads_ros.sensor.camera import Camera, pixel_rays


@dataclass(frozen=True)
class ColourView:
    rgb: Array
    camera: Camera
    seen: Array | None = None
    """False in the blank margins that rectification can leave. None if there are none."""


def rectify(rgb: Array, calibration: Calibration, scale: float = 1.0) -> ColourView:
    """Shrink first, so that a large image costs little and does not alias."""
    width, height = (max(1, round(side * scale)) for side in rgb.shape[1::-1])
    if rgb.shape[:2] != (height, width):
        rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    raw, rectified = calibration.raw.resized(width, height), calibration.rectified.resized(width, height)
    if raw == rectified:
        return ColourView(rgb, rectified)
    columns, rows, seen = _source_pixels(raw, rectified)
    return ColourView(cv2.remap(rgb, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), rectified, seen)


@lru_cache(maxsize=2)
def _source_pixels(raw: Camera, rectified: Camera) -> tuple[Array, Array, Array | None]:
    columns, rows = raw.project(*pixel_rays(rectified))
    seen = raw.margin_px(columns, rows) >= 0
    return np.nan_to_num(columns), np.nan_to_num(rows), None if seen.all() else seen
