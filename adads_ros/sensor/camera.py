"""Camera models. Pixel centres are at whole numbers, as in OpenCV and ROS."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from adads_ros.sensor.arrays import Array
from adads_ros.sensor.lens import Lens


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True)
class Camera:
    """Intrinsics for one image size. Hashable, so that what follows from a calibration can be cached."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    lens: Lens = field(default_factory=Lens)

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_deg: float) -> "Camera":
        """A centred pinhole with square pixels."""
        focal = width / 2 / math.tan(math.radians(horizontal_fov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    def resized(self, width: int, height: int) -> "Camera":
        """The same view with another number of pixels."""
        if (width, height) == (self.width, self.height):
            return self
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(width, height, self.fx * sx, self.fy * sy, cx, cy, self.lens)

    def cropped(self, window: Window) -> "Camera":
        return replace(
            self, width=window.width, height=window.height, cx=self.cx - window.left, cy=self.cy - window.top
        )

    def project(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The columns and rows at which the rays (x, y, 1) are seen."""
        x, y = self.lens.distort(x, y)
        return x * self.fx + self.cx, y * self.fy + self.cy

    def unproject(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """x/z and y/z of the rays through these pixels."""
        return self.lens.undistort((columns - self.cx) / self.fx, (rows - self.cy) / self.fy)

    def margin_px(self, columns: Array, rows: Array) -> Array:
        """How far inside the image's outer edge these pixels are. Negative outside."""
        across = self.width / 2 - np.abs(columns - (self.width - 1) / 2)
        return np.minimum(across, self.height / 2 - np.abs(rows - (self.height - 1) / 2))


@lru_cache(maxsize=8)
def pixel_rays(camera: Camera) -> tuple[Array, Array]:
    """x/z and y/z of every pixel, as float32 images. They are shared, so do not write to them."""
    x, y = camera.unproject(*np.meshgrid(np.arange(camera.width), np.arange(camera.height)))
    return x.astype(np.float32), y.astype(np.float32)


@lru_cache(maxsize=2)
def z_per_range(camera: Camera) -> Array:
    """What turns distance along each pixel's ray into z."""
    x, y = pixel_rays(camera)
    return 1 / np.sqrt(1 + x * x + y * y)
