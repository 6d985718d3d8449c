"""The library's front door."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.inference.backends import Backend, open_backend
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.inference.graph import FrameGraph
from adads_ros.model.weights import Weights

MAX_SIDE, MAX_PIXELS = 8192, 4096 * 4096
DEPTH_LIMITS_M = (1e-6, 1e6)
_DENSE_RATIO = 2


class Upsampler:
    """Turns a colour image and coarse depth with the same field of view into sharp depth."""

    def __init__(self, name: str, backend: Backend, max_ratio: int = 0) -> None:
        self.name, self.device, self.backend = name, backend.device, backend.name
        self._run, self._max_ratio = backend, max_ratio

    @classmethod
    def load(
        cls,
        model: str | Path = "compact",
        device: str = "auto",
        *,
        backend: str = "auto",
        threads: int = 0,
        second_stage: bool = True,
    ) -> "Upsampler":
        """Load `compact` or a weights file.

        device:       auto, cpu, cuda or cuda:N
        backend:      auto, torch, onnxruntime, onnxruntime-cuda or tensorrt
        threads:      a bound on CPU threads, which torch applies to the whole process; 0 leaves its own choice
        second_stage: False stops after calibration, which is faster and less sharp
        """
        if threads < 0:
            raise AdadsError(f"threads must be 0 or more, not {threads}")
        weights = Weights.read(model)
        network = weights.build()
        exportable = weights.architecture.stores_prior
        runner = open_backend(FrameGraph(network, second_stage), backend, device, threads, exportable)
        return cls(weights.architecture.kind, runner, network.max_ratio)

    def __call__(self, rgb: np.ndarray, depth: np.ndarray) -> DepthEstimate:
        """Take uint8 RGB [H, W, 3] and float metres [h, w], in which 0, NaN and Inf mean no measurement."""
        _check(rgb, depth)
        tof = _measurements(depth)
        height, width = rgb.shape[:2]
        size = working_size((height, width), (tof.shape[0], tof.shape[1]), self._max_ratio)
        if size == (height, width):
            estimate = self._run(np.ascontiguousarray(rgb), tof)
        else:
            small = self._run(cv2.resize(rgb, size[::-1], interpolation=cv2.INTER_AREA), tof)
            estimate = _enlarge(small, (width, height))
        if self._max_ratio and min(height / tof.shape[0], width / tof.shape[1]) < _DENSE_RATIO:
            estimate = replace(estimate, depth=_within_measured(estimate.depth, tof))
        if not (np.isfinite(estimate.depth).all() and np.isfinite(estimate.uncertainty).all()):
            raise AdadsError("the model's answer for this frame is not finite")
        return estimate


def working_size(pixels: tuple[int, int], cells: tuple[int, int], max_ratio: int) -> tuple[int, int]:
    """The size at which the model sees the image. More pixels to a ToF cell would cost time and add nothing."""
    if not max_ratio:
        return pixels
    return min(pixels[0], cells[0] * max_ratio), min(pixels[1], cells[1] * max_ratio)


def _enlarge(small: DepthEstimate, size: tuple[int, int]) -> DepthEstimate:
    """Interpolate within surfaces, and take the nearest value across an edge, so that no point floats."""
    smooth = cv2.resize(small.depth, size, interpolation=cv2.INTER_LINEAR)
    nearest = cv2.resize(small.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    depth = np.where(np.abs(smooth - nearest) > 0.02 * nearest, nearest, smooth)
    return replace(small, depth=depth, uncertainty=np.asarray(cv2.resize(small.uncertainty, size), np.float32))


def _within_measured(depth: np.ndarray, tof: np.ndarray) -> np.ndarray:
    """The compact model overshoots at the edges of a ToF this dense, in whose cells nothing can hide."""
    around, measured = np.ones((3, 3), np.uint8), tof > 0
    nearest = np.where(measured, cv2.erode(np.where(measured, tof, np.float32(np.inf)), around), np.float32(0))
    farthest = np.where(measured, cv2.dilate(tof, around), np.float32(np.inf))
    low, high = (cv2.resize(x, depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for x in (nearest, farthest))
    return np.asarray(np.clip(depth, low, high))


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
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise AdadsError(f"rgb is {width}x{height}: the limits are {MAX_SIDE} a side and {MAX_PIXELS} pixels")
    if depth.shape[0] > height or depth.shape[1] > width:
        raise AdadsError(f"depth ({depth.shape[1]}x{depth.shape[0]}) is larger than rgb ({width}x{height})")


def _measurements(depth: np.ndarray) -> np.ndarray:
    """A float32 copy with 0 wherever there is no measurement."""
    metres = np.ma.filled(depth, 0).astype(np.float64)
    valid = (metres > DEPTH_LIMITS_M[0]) & (metres < DEPTH_LIMITS_M[1])
    if not valid.any():
        raise AdadsError("depth has no valid measurement: every value is 0, negative, NaN or infinite")
    return np.ascontiguousarray(np.where(valid, metres, 0), np.float32)
