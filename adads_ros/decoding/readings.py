"""From a ToF driver's values to z in metres, as in REP 117: NaN is no return, +Inf too far and -Inf too near."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array, fill_holes, resize_nearest
from adads_ros.settings import TofSettings

PLAUSIBLE_M = (0.02, 100.0)
_SATURATED = 65535  # also in a 16-bit image that has been given a wider type
_PLANE_SHARE = 0.9  # of the farthest reading, from which others lie on a renderer's far plane, with its noise
_RADIAL_PLANE_SHARE = 0.5  # a plane's middle is this much nearer than the corners of a view of 120 degrees
_TINY_M = 0.005  # a scene this small is in the wrong unit,
_SHRINKING = 0.01  # if the scale is under this share of the usual one, and has given no frame in range yet
_SPECK_CELLS, _SPECK_AGREEMENT = 5, 1.1
_COARSE_CELLS = 64  # along the longer side


class Scaler:
    """One sensor's values in metres. Refuses those that can only be in another unit."""

    def __init__(self, settings: TofSettings) -> None:
        self._settings, self._far_plane_m, self._was_in_range = settings, math.nan, False

    def __call__(self, values: Array, confidence: Array | None = None) -> Array:
        settings, whole = self._settings, values.dtype.kind in "ui"
        usual_scale = 0.001 if whole else 1.0
        scale = settings.scale or usual_scale
        with np.errstate(over="ignore", invalid="ignore"):
            metres = values.astype(np.float32)
            saturated = (metres == _SATURATED) | (whole and values == np.iinfo(values.dtype).max)
            metres *= np.float32(scale)
        too_near = metres == -np.inf
        metres[saturated | (metres <= 0)] = np.nan
        self._check_unit(metres, scale, usual_scale)
        if confidence is not None:
            metres[~_trusted(confidence, values.shape, settings)] = np.nan
        metres[metres > settings.max_range_m] = np.inf
        metres[too_near | (metres < settings.min_range_m)] = -np.inf
        return metres

    def _check_unit(self, metres: Array, scale: float, usual_scale: float) -> None:
        """A covered sensor and a simulator's sky are out of range too, and both are answers."""
        settings = self._settings
        farthest_m = max(PLAUSIBLE_M[1], settings.max_range_m)
        readings = metres[np.isfinite(metres)]
        in_range = (readings >= settings.min_range_m) & (readings <= settings.max_range_m)
        if not readings.size:
            return
        fits = bool(np.count_nonzero(in_range) >= 0.1 * metres.size)
        self._was_in_range |= fits
        median_m = math.nan if fits else float(np.median(readings))
        too_far = median_m > farthest_m and not self._ends_in_far_plane(readings, farthest_m)
        shrunk = scale < _SHRINKING * usual_scale and not self._was_in_range
        if too_far or (shrunk and median_m < min(_TINY_M, settings.min_range_m)):
            raise AdadsError(
                f"depth looks like the wrong unit, with a median of {median_m:.3g} m: "
                f"tof.scale is {scale:g} metres a unit, so try {scale / 1000 if too_far else scale * 1000:g}"
            )
        if (top_m := float(readings.max())) > farthest_m:
            self._far_plane_m = top_m

    def _ends_in_far_plane(self, readings: Array, farthest_m: float) -> bool:
        """A renderer gives all that it misses one depth, and the rest of its frame is then plausible.

        With no rest it could be a wall in millimetres, unless that depth is a power of ten or was seen before.
        """
        top_m, share = float(readings.max()), _RADIAL_PLANE_SHARE if self._settings.radial else _PLANE_SHARE
        if (rest := readings[readings < share * top_m]).size:
            return bool(np.median(rest) <= farthest_m)
        is_round = readings.min() == top_m == 10.0 ** round(math.log10(top_m))
        return bool(is_round) or math.isclose(top_m, self._far_plane_m, rel_tol=1 - _PLANE_SHARE)


def silent_cells(values: Array, confidence: Array | None, settings: TofSettings) -> Array:
    """Those that heard nothing. Any other cell without a reading has failed, and may have something near before it."""
    silent = (values == 0) | np.isnan(values)
    return silent if confidence is None else silent & _trusted(confidence, values.shape, settings)


def without_junk(depth: Array) -> Array:
    """Blank specks: a few cells amid no returns, of which no two agree. Drivers keep counters in such places.

    A single cell may be a small thing that is alone in range, and so may each zone of a coarse sensor.
    """
    measured = (depth > 0).view(np.uint8)
    counts = cv2.boxFilter(measured, -1, (_SPECK_CELLS,) * 2, normalize=False, borderType=cv2.BORDER_CONSTANT)
    rows, columns = np.divmod(np.flatnonzero(measured & (counts > 1) & (counts <= _SPECK_CELLS)), depth.shape[1])
    if max(depth.shape) <= _COARSE_CELLS or not len(rows):
        return depth
    padded = np.pad(depth, _SPECK_CELLS // 2, constant_values=np.nan)
    around = sliding_window_view(padded, (_SPECK_CELLS,) * 2)[rows, columns]
    ordered = np.sort(around.reshape(len(rows), -1), axis=1)
    agree = (ordered[:, 1:] <= _SPECK_AGREEMENT * ordered[:, :-1]).any(1)
    touching = np.count_nonzero(around[:, 1:-1, 1:-1] > 0, axis=(1, 2)) > 1
    junk, clean = touching & ~agree, depth.copy()
    clean[rows[junk], columns[junk]] = np.nan
    return clean


def to_sensor_size(depth: Array, enlargement: float) -> Array:
    """Undo a driver's enlargement: each sensor pixel takes the measurement within it that is nearest to its centre."""
    if enlargement == 1:
        return depth
    width, height = (max(1, round(side / enlargement)) for side in depth.shape[::-1])
    filled, distance_px = (resize_nearest(image, width, height) for image in fill_holes(depth))
    return np.where(distance_px < enlargement / 2, filled, np.float32(np.nan))


def check_points(points: Array, camera: Camera) -> None:
    """Refuse a cloud whose z is not depth, as in a frame with x forward: its points miss their own pixels."""
    x, y, z = np.moveaxis(points[::4, ::4].astype(np.float64), -1, 0)
    rows, columns = np.mgrid[: camera.height : 4, : camera.width : 4]
    with np.errstate(all="ignore"):
        measured = np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0))
        seen_columns, seen_rows = camera.project(x / z, y / z)
        in_place = np.hypot(seen_columns - columns, seen_rows - rows) < 1 + 0.05 * camera.width
    if np.count_nonzero(in_place) < np.count_nonzero(measured) / 2:
        raise AdadsError("the ToF cloud does not match its calibration: it must be in the optical frame, z forward")


def _trusted(confidence: Array, shape: tuple[int, ...], settings: TofSettings) -> Array:
    if confidence.shape != shape:
        raise AdadsError(
            f"the confidence image is {confidence.shape[1]}x{confidence.shape[0]} and the depth {shape[1]}x{shape[0]}"
        )
    if settings.confidence == "at_least":
        return confidence >= settings.confidence_threshold
    if settings.confidence == "at_most":
        return confidence <= settings.confidence_threshold
    if confidence.dtype.kind == "f":
        raise AdadsError("tof.confidence is bits_clear, but the confidence image holds floats")
    return confidence.astype(np.int64) & int(settings.confidence_threshold) == 0
