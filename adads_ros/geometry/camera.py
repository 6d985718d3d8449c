"""Camera models. Pixel centres are at whole numbers, as in OpenCV and ROS."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.lens import Lens
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def holds(self, other: "Window") -> bool:
        return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(self.slices, other.slices, strict=True))


@dataclass(frozen=True)
class Camera:
    """Intrinsics for one image size. Its rays are worked out once, so keep the object while its values hold."""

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

    @classmethod
    def from_matrix(cls, width: int, height: int, k: Any, d: Any = (), model: str = "plumb_bob") -> "Camera":
        """From OpenCV's camera matrix and distortion coefficients. `model` may be `equidistant`."""
        k, d = (np.asarray(values, np.float64).ravel() for values in (k, d))
        if k.size != 9 or not np.isfinite([*k, *d]).all() or min(k[0], k[4]) <= 0:
            raise AdadsError("a camera matrix has 9 finite numbers, of which the focal lengths are above 0")
        fx, fy, cx, cy = k[[0, 4, 2, 5]].tolist()
        return cls(width, height, fx, fy, cx, cy, Lens.named(model, d))

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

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

    def mirrored(self, *, across: bool) -> "Camera":
        """Of the image with its columns in the opposite order, or else its rows."""
        cx, cy = (self.width - 1 - self.cx, self.cy) if across else (self.cx, self.height - 1 - self.cy)
        return replace(self, cx=cx, cy=cy, lens=self.lens.mirrored(across=across))

    def project(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The columns and rows at which the rays (x, y, 1) are seen."""
        x, y = self.lens.distort(x, y)
        return x * self.fx + self.cx, y * self.fy + self.cy

    def project_points(self, points: Array) -> tuple[Array, Array]:
        """The same for points [3, N]. One that is not before the camera is far outside the image."""
        ahead = np.where(points[2] > 0, points[2], np.float32(np.nan))
        columns, rows = self.project(*(points[:2] / ahead))
        return np.fmax(columns, warp.NOWHERE_PX), np.fmax(rows, warp.NOWHERE_PX)

    def unproject(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """x/z and y/z of the rays through these pixels."""
        return self.lens.undistort((columns - self.cx) / self.fx, (rows - self.cy) / self.fy)

    def margin_px(self, columns: Array, rows: Array) -> Array:
        """How far inside the image's outer edge these pixels are. Negative outside."""
        across = self.width / 2 - np.abs(columns - (self.width - 1) / 2)
        return np.minimum(across, self.height / 2 - np.abs(rows - (self.height - 1) / 2))

    def matches(self, other: "Camera", tolerance_px: float = 0.01) -> bool:
        """Whether both see every ray at the same pixel."""
        same_size = (self.width, self.height, self.lens) == (other.width, other.height, other.lens)
        return same_size and np.allclose(self.matrix, other.matrix, 0, tolerance_px)

    @property
    def pixel_deg(self) -> float:
        """The angle that a pixel spans at the centre."""
        return math.degrees(1 / math.sqrt(self.fx * self.fy))

    @cached_property
    def pixels(self) -> Array:
        return warp.pixels(*self.size)

    @cached_property
    def indices(self) -> Array:
        return np.arange(self.width * self.height, dtype=np.int32).reshape(self.shape)

    @cached_property
    def nodes(self) -> Array:
        return warp.nodes(*self.size)

    @cached_property
    def rays(self) -> tuple[Array, Array]:
        """x/z and y/z of every pixel, as float32 images. They are shared, so do not write to them."""
        return self._rays_at(self.pixels)

    @cached_property
    def node_rays(self) -> tuple[Array, Array]:
        """The same at `warp.nodes`."""
        return self._rays_at(self.nodes)

    @cached_property
    def z_per_range(self) -> Array:
        """What turns distance along each pixel's ray into z."""
        x, y = self.rays
        return 1 / np.sqrt(1 + x * x + y * y)

    def _rays_at(self, at: Array) -> tuple[Array, Array]:
        x, y = self.unproject(*np.moveaxis(at.astype(np.float64), -1, 0))
        return x.astype(np.float32), y.astype(np.float32)
