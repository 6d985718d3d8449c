"""A camera's calibration, from CameraInfo or from a file, and whether it can be an image's."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.calibration_files import EXAMPLE, read_camera_info
from adads_ros.geometry.camera import Camera, Window
from adads_ros.geometry.lens import Lens
from adads_ros.maps.arrays import Array, check_size

_OFF_CENTRE = 0.15  # of the image's side. Real principal points are within a third of this
_ST_FIELDS_DEG = 45, 60
_FOCAL_WIDTHS = 0.1, 60  # which are fields of view of 157 degrees and of 1


@dataclass(frozen=True)
class Intrinsics:
    """The camera that takes the image (K and D), and the pinhole it is rectified to (P).

    R and P's last column are ignored: we stay in the camera's own optical frame, and ADI keeps extrinsics there.
    A size of 0x0 means that none was stated.
    """

    raw: Camera
    rectified: Camera
    warning: str = ""
    """What a user should know of how it was read."""
    raw_fault: str = ""
    """Why it serves only a rectified image."""

    @classmethod
    def of(cls, camera: Camera | str | Path, role: str = "") -> "Intrinsics":
        """From a file, or from a camera, which is then rectified to a pinhole with its own matrix."""
        if not isinstance(camera, Camera):
            return cls.from_file(camera, role)
        return cls(camera, replace(camera, lens=Lens()))

    @classmethod
    def from_camera_info(cls, info: Any) -> "Intrinsics":
        """From a ROS 2 or ROS 1 message, with its region of interest and binning applied."""
        d, k, p = (getattr(info, name) if hasattr(info, name) else getattr(info, name.upper()) for name in "dkp")
        whole = cls._from_matrices(int(info.width), int(info.height), info.distortion_model, d, k, p)
        roi = info.roi
        window = Window(int(roi.x_offset), int(roi.y_offset), int(roi.width), int(roi.height))
        if not (window.width and window.height):
            window = Window(0, 0, whole.raw.width, whole.raw.height)
        binning = max(int(info.binning_x), 1), max(int(info.binning_y), 1)
        raw, rectified = (_binned(camera.cropped(window), *binning) for camera in (whole.raw, whole.rectified))
        return replace(whole, raw=raw, rectified=rectified)

    @classmethod
    def from_file(cls, path: str | Path, role: str = "") -> "Intrinsics":
        """From the YAML of ROS's camera_calibration, OpenCV's FileStorage or Kalibr. `role` is `rgb` or `tof`."""
        try:
            return cls.from_camera_info(read_camera_info(path, role))
        except (TypeError, ValueError, OverflowError) as error:
            raise AdadsError(
                f"the calibration {path} cannot be used: {error}. An accepted file is {EXAMPLE}"
            ) from error

    def for_image(self, width: int, height: int, *, rectified: bool = False) -> "Intrinsics":
        """The calibration of an image of this size, which may be a scaled copy of the calibrated one."""
        source = self.rectified if rectified else self.raw
        if self.raw_fault and not rectified:
            raise AdadsError(
                f"{self.raw_fault}; P serves only if the image is rectified, and the setting `rectified` says so"
            )
        if not (source.width and source.height):
            source, pinhole = (replace(camera, width=width, height=height) for camera in (source, self.rectified))
            if _fault(source) or max(map(abs, _offsets(source))) > 0.25:
                raise AdadsError(f"it states no size, and its principal point does not suit a {width}x{height} image")
            return Intrinsics(source, pinhole, self.warning)
        if abs(source.height * width / source.width - height) > 1:
            raise AdadsError(
                f"it is for {source.width}x{source.height}, and the {width}x{height} image is not a scaled copy"
            )
        return Intrinsics(source.resized(width, height), self.rectified.resized(width, height), self.warning)

    @property
    def stretch(self) -> float:
        """How much farther out the lens puts the image's side than a pinhole would. Under 1 for a barrel lens."""
        return _stretch(self.raw)

    def reversed(self) -> "Intrinsics":
        """With the same D read the other way round."""
        if self.raw.lens.is_pinhole:
            return self
        return replace(
            self, raw=replace(self.raw, lens=replace(self.raw.lens, pixel_to_ray=not self.raw.lens.pixel_to_ray))
        )

    @classmethod
    def _from_matrices(cls, width: int, height: int, model: str, d: Any, k: Any, p: Any) -> "Intrinsics":
        d, k, p = (np.asarray(values, np.float64).ravel() for values in (d, k, p))
        if k.size != 9 or p.size not in (0, 12):
            raise AdadsError("camera_matrix needs 9 numbers, and projection_matrix 12 if it is given")
        if not all(np.isfinite(values).all() for values in (d, k, p)):
            raise AdadsError("K, D or P holds NaN or Inf")
        if width or height:
            check_size(width, height, "its image")
        lens, by_k = Lens.named(model, d), _pinhole(width, height, k.reshape(3, 3))
        by_p = _pinhole(width, height, p.reshape(3, 4)) if p.size else by_k
        by_k, by_p = _edge_to_edge(by_k), _edge_to_edge(by_p)
        if not (fault := _fault(by_k) or ("it is skewed" if abs(k[1]) > 0.01 * k[0] else "")):
            off_centre = width and max(map(abs, _offsets(by_k))) > _OFF_CENTRE
            warning = f"its principal point ({by_k.cx:g}, {by_k.cy:g}) is far from the middle" if off_centre else ""
            return cls(replace(by_k, lens=lens), by_k if _fault(by_p) else by_p, warning)
        fault = f"K cannot be that of a {width}x{height} image: {fault}"
        if _fault(by_p) or not p.size:
            raise AdadsError(fault)
        if k[0] > 0 and lens.is_pinhole:
            return cls(by_p, by_p, warning=f"{fault}, so P is used")
        return cls(by_p, by_p, raw_fault=fault)


@lru_cache(maxsize=16)  # each frame brings its CameraInfo anew
def _stretch(camera: Camera) -> float:
    x, _ = camera.unproject(np.array([-0.5]), np.array([camera.cy]))
    return float((-0.5 - camera.cx) / camera.fx / x[0]) if x[0] else 1.0


def _fault(camera: Camera) -> str:
    """Why these intrinsics cannot be those of an image of their size, or ""."""
    if min(camera.fx, camera.fy) <= 0:
        return "its focal length is zero, which means an uncalibrated camera, whose `fov_deg` can be set instead"
    if not (camera.width and camera.height):
        return ""
    if not all(
        _FOCAL_WIDTHS[0] < focal / side < _FOCAL_WIDTHS[1]
        for focal, side in zip((camera.fx, camera.fy), camera.size, strict=True)
    ):
        return f"its focal length is {camera.fx:g} by {camera.fy:g} pixels"
    across, down = _offsets(camera)
    if (min(abs(across), abs(down)) > _OFF_CENTRE and across * down > 0) or max(abs(across), abs(down)) > 0.5:
        return f"its principal point ({camera.cx:g}, {camera.cy:g}) is that of another size"
    return ""


def _edge_to_edge(camera: Camera) -> Camera:
    """vl53l5cx_ros2 puts ST's field of view between the outer zones' centres, which widens 8x8 zones by 14%."""
    side, middle = camera.width, (camera.width - 1) / 2
    for fov_deg in _ST_FIELDS_DEG if side in (4, 8) else ():
        focal = middle / math.tan(math.radians(fov_deg / 2))
        if np.allclose((camera.height, camera.fx, camera.fy, camera.cx), (side, focal, focal, middle), rtol=1e-6):
            return Camera.from_fov(side, side, fov_deg)
    return camera


def _offsets(camera: Camera) -> tuple[float, float]:
    """Of the principal point from the middle, as shares of the sides."""
    return (camera.cx + 0.5) / camera.width - 0.5, (camera.cy + 0.5) / camera.height - 0.5


def _pinhole(width: int, height: int, matrix: Array) -> Camera:
    return Camera(width, height, *matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist())


def _binned(camera: Camera, across: int, down: int) -> Camera:
    width, height = camera.width // across, camera.height // down
    return camera.cropped(Window(0, 0, width * across, height * down)).resized(width, height)
