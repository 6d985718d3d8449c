"""Each camera's messages or arrays, decoded into captures."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from adads_ros.decoding import images, readings
from adads_ros.decoding.gridding import Gridder
from adads_ros.decoding.point_clouds import decode_points
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.maps.arrays import Array, check_size, transposition
from adads_ros.pipeline.rig_sources import IntrinsicsSource
from adads_ros.settings import RgbSettings, TofSettings
from adads_ros.stamps import stamp_ns


@dataclass(frozen=True)
class ColourCapture:
    """uint8 RGB as the camera took it."""

    rgb: Array
    calibration: Intrinsics
    stamp_ns: int = 0
    frame_id: str = ""


@dataclass(frozen=True)
class DepthCapture:
    """z in metres, in the sensor's own cells. NaN is no return, +Inf too far and -Inf too near."""

    depth: Array
    camera: Camera
    silent: Array | None = None
    """The cells that heard nothing, as against those that failed. None without `tof.sure_range_m`."""
    stamp_ns: int = 0
    frame_id: str = ""


class ColourDecoder:
    def __init__(self, settings: RgbSettings, warn: Callable[[str], None], given: Intrinsics | None = None) -> None:
        self.settings, self.source = settings, IntrinsicsSource("rgb", settings, warn, given)
        self._warn = warn

    def from_message(self, message: Any, info: Any) -> ColourCapture:
        rgb, stamp = images.decode_colour(message), stamp_ns(message)
        if (encoding := getattr(message, "encoding", "")) in images.UNNAMED_COLOURS:
            self._warn(f"the colour image is {encoding}, which names no colours, and is read as OpenCV's BGR")
        return ColourCapture(rgb, self.source.for_image(info, _size(rgb), stamp), stamp, message.header.frame_id)

    def from_array(self, rgb: Array, stamp: int) -> ColourCapture:
        if not (isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.shape[2:] == (3,)):
            raise AdadsError("rgb must be a uint8 array of the shape (height, width, 3)")
        check_size(rgb.shape[1], rgb.shape[0], "the colour image")
        return ColourCapture(np.ascontiguousarray(rgb), self.source.for_image(None, _size(rgb), stamp), stamp)


class DepthDecoder:
    """For a ToF, or any other depth camera. `colour` matters only to depth that its driver has registered."""

    def __init__(self, settings: TofSettings, warn: Callable[[str], None], given: Intrinsics | None = None) -> None:
        self.settings, self.source = settings, IntrinsicsSource("tof", settings, warn, given)
        self._camera: Camera | None = None
        self._to_metres, self._gridder, self._warn = readings.Scaler(settings), Gridder(), warn
        self._organised_size = 0, 0

    def from_message(self, message: Any, info: Any, colour: Intrinsics, confidence: Any = None) -> DepthCapture:
        points = decode_points(message) if hasattr(message, "fields") else None
        if points is not None and min(points.shape[:2]) <= 1:
            return self._from_loose_points(message, points.reshape(-1, 3), info, colour)
        points = None if points is None else self._in_rows(points, info)
        values = images.decode_depth(message) if points is None else points[..., 2]
        trust = None if confidence is None else images.decode_confidence(confidence)
        depth = self._to_metres(values, trust)
        camera = self._camera_of(_size(depth), info, colour, stamp_ns(message))
        if points is not None:
            readings.check_points(points, camera)
            self._organised_size = _size(depth)
        radial = self.settings.radial and points is None
        cells = *self._in_cells(depth, camera, radial), self._silent(values, trust)
        return DepthCapture(*cells, stamp_ns(message), message.header.frame_id)

    def from_array(self, values: Array, colour: Intrinsics, confidence: Array | None, stamp: int) -> DepthCapture:
        if not (isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "fiu"):
            raise AdadsError("depth must be an array of numbers, of the shape (height, width)")
        check_size(values.shape[1], values.shape[0], "the depth image")
        if (confidence is None) != (self.settings.confidence == "none"):
            raise AdadsError(
                "a confidence image and the setting tof.confidence, which says how to read it, go together"
            )
        depth = self._to_metres(np.ascontiguousarray(np.ma.filled(values, 0)), confidence)
        silent = self._silent(np.ma.filled(values, 1), confidence)  # a masked cell has failed
        camera = self._camera_of(_size(depth), None, colour, stamp)
        return DepthCapture(*self._in_cells(depth, camera, self.settings.radial), silent, stamp)

    def _in_rows(self, points: Array, info: Any) -> Array:
        """pmd's driver states its cloud's width as the height. `check_points` refuses one that is truly transposed."""
        with suppress(AdadsError):  # `_camera_of` names a calibration's fault, if it needs that calibration
            if not self.settings.registered and self.source.stated_size(info) == points.shape[:2]:
                return points.reshape(points.shape[1], points.shape[0], 3)
        return points

    def _from_loose_points(self, message: Any, points: Array, info: Any, colour: Intrinsics) -> DepthCapture:
        size = self.settings.width, self.settings.height
        if not (all(size) or len(points)):
            size = self._organised_size
        if not all(size) and not all(size := self.source.stated_size(info)):
            raise AdadsError(
                "the ToF cloud is not organised, so its grid must be given: set tof.calibration, "
                "or tof.fov_deg, tof.width and tof.height"
            )
        if len(points) and self.settings.confidence != "none":
            raise AdadsError("tof.confidence cannot be matched to a cloud that is not organised: unset it")
        values, camera = self._gridder(points, self._camera_of(size, info, colour, stamp_ns(message)))
        cells = *self._in_cells(self._to_metres(values), camera, radial=False), self._silent(values, None)
        return DepthCapture(*cells, stamp_ns(message), message.header.frame_id)

    def _camera_of(self, size: tuple[int, int], info: Any, colour: Intrinsics, stamp: int) -> Camera:
        if self.settings.registered:
            if message := transposition(colour.raw.size, size):
                self._warn(message)
            return (colour.rectified if self.settings.rectified else colour.raw).resized(*size)
        return self.source.for_image(info, size, stamp).raw

    def _in_cells(self, depth: Array, camera: Camera, radial: bool) -> tuple[Array, Camera]:
        depth = readings.to_sensor_size(depth, self.settings.enlargement)
        camera = camera.resized(*depth.shape[::-1])
        if self.settings.flip != "none":
            across = self.settings.flip == "horizontal"
            depth = np.flip(depth, int(across)).copy()
            camera = camera if self.settings.registered else camera.mirrored(across=across)
        camera = self._camera = self._camera if self._camera == camera else camera  # the old one knows its rays
        return readings.without_junk(depth * camera.z_per_range if radial else depth), camera

    def _silent(self, values: Array, confidence: Array | None) -> Array | None:
        settings = self.settings
        if not settings.sure_range_m:
            return None
        heard = np.where(readings.silent_cells(values, confidence, settings), np.float32(np.nan), np.float32(1))
        silent = np.isnan(readings.to_sensor_size(heard, settings.enlargement))
        return silent if settings.flip == "none" else np.flip(silent, int(settings.flip == "horizontal"))


def _size(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]
