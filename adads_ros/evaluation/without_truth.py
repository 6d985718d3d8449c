"""What can be measured with only the sensor's own depth."""

import math
from collections import deque
from collections.abc import Mapping

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges
from adads_ros.maps.arrays import Array, local_max, resize_nearest
from adads_ros.maps.edges import doubled_angle, edges, is_step

PROXY_FACTOR = 4
PROXY_MIN_SIDE_PX = 12 * PROXY_FACTOR
_MAX_GAP_S = 0.5
_LEAST_SOBEL = 0.04  # of log depth: half a percent a pixel


def shrunk(depth: Array, width: int, height: int) -> Array:
    """The mean of what each coarser pixel covers, or NaN where most of that is unknown."""
    known = np.isfinite(depth)
    total, share = (
        cv2.resize(values.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        for values in (np.where(known, depth, 0), known)
    )
    return total / np.where(share >= 0.5, share, np.float32(np.nan))


def proxy_task(rgb: Array, measured: Array) -> tuple[Array, Array] | None:
    """Colour at the sensor's size and depth coarser than that, whose answer is `measured`. None if too small."""
    height, width = measured.shape
    if min(height, width) < PROXY_MIN_SIDE_PX:
        return None
    coarse = shrunk(measured, round(width / PROXY_FACTOR), round(height / PROXY_FACTOR))
    return (cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA), coarse) if (coarse > 0).any() else None


class Flicker:
    """How far each frame lies from the mean of its neighbours in time, in which steady motion cancels."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Mapping[str, Array], Array]] = deque(maxlen=3)
        self._last: tuple[float, tuple[int, ...]] = -np.inf, ()

    def add(self, time_s: float, depths: Mapping[str, Array], measured: Array) -> dict[str, float]:
        """Metres for each method, of the frame before this one. Empty until three frames have come in a row."""
        height, width = shape = next(iter(depths.values())).shape
        if not 0 <= time_s - self._last[0] <= _MAX_GAP_S or shape != self._last[1]:
            self._recent.clear()
        self._last = time_s, shape
        self._recent.append(
            (depths, resize_nearest(np.where(edges(measured), np.float32(np.nan), measured), width, height))
        )
        if len(self._recent) < 3:
            return {}
        (before, now, after), flats = zip(*self._recent, strict=True)
        jitters = {method: np.abs(now[method] - (before[method] + after[method]) / 2) for method in depths}
        one_surface = ~is_step(flats[0], flats[1]) & ~is_step(flats[1], flats[2])
        scored = np.logical_and.reduce([one_surface, *map(np.isfinite, (*flats, *jitters.values()))])
        return {method: float(jitter[scored].mean()) for method, jitter in jitters.items()} if scored.any() else {}


def appearances(depths: Mapping[str, Array], rgb: Array, measured: Array) -> dict[str, dict[str, float]]:
    """For each method: its outlines against the colour's, its points in mid-air, and its noise on flat surfaces."""
    size, pitch_px = rgb.shape[1::-1], math.ceil(rgb.shape[1] / measured.shape[1] - 0.1)
    near_step = resize_nearest(local_max(edges(measured).view(np.uint8)), *size) > 0
    shared = np.logical_and.reduce([depth > 0 for depth in depths.values()])
    depths = {method: np.where(shared, depth, np.float32(np.nan)) for method, depth in depths.items()}
    cosine, sine = colour_edges(cv2.GaussianBlur(rgb, (0, 0), 1))
    return {
        method: {
            "outline_agreement": _outline_agreement(depth, cosine, sine, near_step),
            "mid_air": _mid_air(depth, pitch_px),
            "roughness_m": _roughness(np.where(near_step, np.float32(np.nan), depth), pitch_px),
        }
        for method, depth in depths.items()
    }


def _outline_agreement(depth: Array, cosine: Array, sine: Array, near_step: Array) -> float:
    """Each part of a step counts by its height, so a ramp scores less than a step in the same place."""
    across, down = (cv2.Sobel(np.log(depth), cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    steep = near_step & (cv2.magnitude(across, down) > _LEAST_SOBEL)
    across, down = across[steep], down[steep]
    heights, (own_cosine, own_sine) = np.hypot(across, down), doubled_angle(across, down)
    along = own_cosine * cosine[steep] + own_sine * sine[steep]
    return float(np.average(along.clip(0, 1), weights=heights)) if heights.size else math.nan


def _mid_air(depth: Array, pitch_px: int) -> float:
    """A step behind what is a cell to one side, and a step before what is a cell to the other."""
    between = np.zeros(depth.shape, bool)
    for own, mask in ((depth, between), (depth.T, between.T)):
        before, middle, after = own[: -2 * pitch_px], own[pitch_px:-pitch_px], own[2 * pitch_px :]
        mask[pitch_px:-pitch_px] |= (
            is_step(before, middle) & is_step(middle, after) & ((before < middle) == (middle < after))
        )
    return float(between.sum() / max(np.isfinite(depth).sum(), 1))


def _roughness(depth: Array, pitch_px: int) -> float:
    """How far each cell's middle is from the plane through its two neighbours."""
    z = depth[pitch_px // 2 :: pitch_px, pitch_px // 2 :: pitch_px]
    misses = np.abs(z[:, 1:-1] - 2 / (1 / z[:, :-2] + 1 / z[:, 2:]))
    return float(np.nanmean(misses)) if np.isfinite(misses).any() else math.nan
