"""The library's front door."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from adads_ros.decoding.readings import without_junk
from adads_ros.errors import AdadsError
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.inference.backends import open_model
from adads_ros.inference.estimate import DepthEstimate, Model
from adads_ros.inference.sharpening import sharpen
from adads_ros.inference.signature import Backend
from adads_ros.maps.arrays import MAX_PIXELS, MAX_SIDE_PX, resize_nearest
from adads_ros.maps.edges import edges
from adads_ros.model.weights_file import Architecture
from adads_ros.model.zones.sizes import MAX_ZONES
from adads_ros.trust.settling import settled
from adads_ros.trust.surfaces import within_readings

DEPTH_LIMITS_M = (1e-6, 1e6)


class Upsampler(Model):
    """Turns a colour image and coarse depth with the same field of view into sharp depth."""

    def __init__(self, name: str, backend: Backend, architecture: Architecture, align: bool) -> None:
        self.name, self.kind, self.device, self.backend = name, architecture.kind, backend.device, backend.name
        self.align = align and not architecture.side  # a model for zones is trained on ones that lie a little astray
        if architecture.side:  # its uncertainty also covers the other surface, whose chance its support bounds
            self.max_relative_uncertainty, self.outlines_silence = 0.15, True
        self._run, self._clamp = backend, architecture.clamps
        self._max_ratio, self._side = architecture.max_ratio, architecture.side
        self._for_zones: Callable[[], Upsampler | None] = lambda: None

    @classmethod
    def load(
        cls,
        model: str | Path = "auto",
        device: str = "auto",
        *,
        backend: str = "auto",
        threads: int = 0,
        second_stage: bool = True,
        align: bool = True,
    ) -> "Upsampler":
        """Load `compact`, `zones`, weights or an exported graph. `auto` chooses one of the first two by the sensor.

        device:       auto, cpu, cuda or cuda:N
        backend:      auto, torch, onnxruntime, onnxruntime-cuda or tensorrt
        threads:      a bound on CPU threads, or 0 for the cores that are there. torch applies it to the whole process
        second_stage: False stops after calibration, which is faster and less sharp
        align:        correct a small displacement between the two images, where their outlines clearly show one
        """
        if threads < 0:
            raise AdadsError(f"threads must be 0 or more, not {threads}")
        runner, architecture = open_model(model, second_stage, backend, device, threads)
        loaded = cls("compact" if model == "auto" else str(model), runner, architecture, align)
        if model == "auto":
            load = partial(cls.load, "zones", device, backend=backend, threads=threads, second_stage=second_stage)
            loaded._for_zones = _OnFirstUse(load)
        return loaded

    def for_sensor(self, cells: tuple[int, ...]) -> "Upsampler":
        """The model that answers a ToF of these rows and columns. `zones` is loaded when the first one needs it."""
        return (self._for_zones() if max(cells) <= MAX_ZONES else None) or self

    def __call__(self, rgb: np.ndarray, depth: np.ndarray) -> DepthEstimate:
        """Take uint8 RGB [H, W, 3] and float metres [h, w], in which 0 and NaN mean no measurement.

        Every pixel is answered, but for those that are too far (+Inf) or too near (-Inf), and a frame with no reading.
        """
        _check(rgb, depth)
        return sharpen(ImagePair.of_one_view(np.ascontiguousarray(rgb), _cells(depth)), self).estimate

    def run(self, guide: np.ndarray, cells: np.ndarray) -> DepthEstimate:
        height, width = guide.shape[:2]
        size = working_size((height, width), (cells.shape[0], cells.shape[1]), self._max_ratio)
        if self._side:
            if max(cells.shape) > MAX_ZONES:
                raise AdadsError(
                    f"`{self.name}` is for sensors of up to {MAX_ZONES} zones a side, and this one has "
                    f"{cells.shape[1]}x{cells.shape[0]}: use the model `auto`"
                )
            size = self._side, self._side
        shrunk = size != (height, width)
        estimate = self._run(
            cv2.resize(guide, size[::-1], interpolation=cv2.INTER_AREA) if shrunk else guide, np.fmax(cells, 0)
        )
        if not np.isfinite([estimate.depth.max(), estimate.uncertainty.max()]).all():
            raise AdadsError("the model's answer for this frame is not finite")
        if self._clamp:
            depth, uncertainty = settled(within_readings(estimate.depth, cells), estimate.uncertainty, cells)
            estimate = replace(estimate, depth=depth, uncertainty=uncertainty)
        return _enlarge(estimate, (width, height)) if shrunk else estimate


class _OnFirstUse:
    """Loads the zones model once. Without its backbone, says so once and leaves the sensor to `compact`."""

    def __init__(self, load: Callable[[], Upsampler]) -> None:
        self._load: Callable[[], Upsampler] | None = load
        self._loaded: Upsampler | None = None
        self._lock = threading.Lock()

    def __call__(self) -> Upsampler | None:
        with self._lock:
            if self._load:
                try:
                    self._loaded = self._load()
                except AdadsError as error:
                    logging.getLogger(__name__).warning("`compact` answers these zones, less well, since %s", error)
                self._load = None
        return self._loaded


def working_size(pixels: tuple[int, int], cells: tuple[int, int], max_ratio: int) -> tuple[int, int]:
    """The size at which the model sees the image. More pixels to a ToF cell would cost time and add nothing."""
    if not max_ratio:
        return pixels
    return min(pixels[0], cells[0] * max_ratio), min(pixels[1], cells[1] * max_ratio)


def _enlarge(small: DepthEstimate, size: tuple[int, int]) -> DepthEstimate:
    """Interpolate within surfaces, and take the nearest value at an edge, so that no point floats."""
    blended, nearest = (
        cv2.resize(small.depth, size, interpolation=how) for how in (cv2.INTER_LINEAR, cv2.INTER_NEAREST_EXACT)
    )
    at_edge = resize_nearest(edges(small.depth), *size)
    uncertainty = np.asarray(cv2.resize(small.uncertainty, size), np.float32)
    support = None if small.support is None else np.asarray(cv2.resize(small.support, size), np.float32)
    return replace(small, depth=np.where(at_edge, nearest, blended), uncertainty=uncertainty, support=support)


def _check(rgb: np.ndarray, depth: np.ndarray) -> None:
    for name, array in (("rgb", rgb), ("depth", depth)):
        if not isinstance(array, np.ndarray):
            raise AdadsError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise AdadsError(f"rgb must have the shape (height, width, 3), not {rgb.shape}")
    if rgb.dtype != np.uint8:
        raise AdadsError(f"rgb must have the type uint8, not {rgb.dtype}")
    if depth.ndim != 2 or not depth.size:
        raise AdadsError(f"depth must have the shape (height, width), not {depth.shape}")
    if depth.dtype.kind != "f":
        raise AdadsError(f"depth must be float metres, not the type {depth.dtype}: divide millimetres by 1000")
    height, width = rgb.shape[:2]
    if max(height, width) > MAX_SIDE_PX or height * width > MAX_PIXELS:
        raise AdadsError(f"rgb is {width}x{height}: the limits are {MAX_SIDE_PX} a side and {MAX_PIXELS} pixels")
    if any(cells == 1 < pixels for cells, pixels in zip(depth.shape, rgb.shape, strict=False)) and depth.size > 1:
        raise AdadsError(f"depth is {depth.shape[1]}x{depth.shape[0]}: it needs at least two rows and two columns")
    if depth.shape[0] > height or depth.shape[1] > width:
        raise AdadsError(f"depth ({depth.shape[1]}x{depth.shape[0]}) is larger than rgb ({width}x{height})")


def _cells(depth: np.ndarray) -> np.ndarray:
    """As the node decodes them: a float32 copy with NaN for no measurement, and the infinities as they are."""
    metres = np.ma.filled(depth, 0).astype(np.promote_types(depth.dtype, np.float32), copy=False)
    valid = ((metres > DEPTH_LIMITS_M[0]) & (metres < DEPTH_LIMITS_M[1])) | np.isinf(metres)
    return without_junk(np.ascontiguousarray(np.where(valid, metres, np.nan), np.float32))
