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
        stamp, is_cloud = stamp_ns(message), hasattr(message, "fields")
        if is_cloud:
            values, camera = self._on_grid(decode_points(message), info, colour, stamp)
        else:
            values = images.decode_depth(message)
            camera = self._camera_of(_size(values), info, colour, stamp)
        trust = (
            None if confidence is None or (is_cloud and not len(message.data)) else images.decode_confidence(confidence)
        )
        cells = self._in_cells(values, trust, camera, self.settings.radial and not is_cloud)
        return DepthCapture(*cells, stamp, message.header.frame_id)

    def from_array(self, values: Array, colour: Intrinsics, confidence: Array | None, stamp: int) -> DepthCapture:
        if not (isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "fiu"):
            raise AdadsError("depth must be an array of numbers, of the shape (height, width)")
        check_size(*_size(values), "the depth image")
        if (confidence is None) != (self.settings.confidence == "none"):
            raise AdadsError(
                "a confidence image and the setting tof.confidence, which says how to read it, go together"
            )
        failed = -1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max  # a masked cell is no silent one
        values = np.ascontiguousarray(np.ma.filled(values, failed))
        camera = self._camera_of(_size(values), None, colour, stamp)
        return DepthCapture(*self._in_cells(values, confidence, camera, self.settings.radial), stamp)

    def _on_grid(self, points: Array, info: Any, colour: Intrinsics, stamp: int) -> tuple[Array, Camera]:
        """A cloud's z as an image."""
        if min(points.shape[:2]) <= 1:
            size = self._size_of_loose(points, info)
            return self._gridder(points.reshape(-1, 3), self._camera_of(size, info, colour, stamp))
        # pmd's driver states its cloud's width as the height. `check_points` refuses one that is truly transposed.
        with suppress(AdadsError):  # `_camera_of` names a calibration's fault, if it needs that calibration
            if not self.settings.registered and self.source.stated_size(info) == points.shape[:2]:
                points = points.reshape(*_size(points), 3)
        readings.check_points(points, camera := self._camera_of(_size(points), info, colour, stamp))
        self._organised_size = _size(points)
        return points[..., 2], camera

    def _size_of_loose(self, points: Array, info: Any) -> tuple[int, int]:
        size = self.settings.width, self.settings.height
        if not (all(size) or points.size):
            size = self._organised_size
        if not all(size) and not all(size := self.source.stated_size(info)):
            raise AdadsError(
                "the ToF cloud is not organised, so its grid must be given: set tof.calibration, "
                "or tof.fov_deg, tof.width and tof.height"
            )
        if points.size and self.settings.confidence != "none":
            raise AdadsError("tof.confidence cannot be matched to a cloud that is not organised: unset it")
        return size

    def _camera_of(self, size: tuple[int, int], info: Any, colour: Intrinsics, stamp: int) -> Camera:
        if self.settings.registered:
            if message := transposition(colour.raw.size, size):
                self._warn(message)
            return (colour.rectified if self.settings.rectified else colour.raw).resized(*size)
        return self.source.for_image(info, size, stamp).raw

    def _in_cells(
        self, values: Array, confidence: Array | None, camera: Camera, radial: bool
    ) -> tuple[Array, Camera, Array | None]:
        settings, silent = self.settings, None

        def as_sensed(image: Array) -> Array:
            mirrored = {"none": (), "horizontal": (1,), "vertical": (0,)}[settings.flip]
            return np.ascontiguousarray(np.flip(readings.to_sensor_size(image, settings.enlargement), mirrored))

        depth = as_sensed(self._to_metres(values, confidence))
        if settings.sure_range_m:
            heard = np.where(readings.silent_cells(values, confidence, settings), np.float32(np.nan), np.float32(1))
            silent = np.isnan(as_sensed(heard))
        camera = camera.resized(*_size(depth))
        if settings.flip != "none" and not settings.registered:
            camera = camera.mirrored(across=settings.flip == "horizontal")
        camera = self._camera = self._camera if self._camera == camera else camera  # the old one knows its rays
        return readings.without_junk(depth * camera.z_per_range if radial else depth), camera, silent


def _size(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]
