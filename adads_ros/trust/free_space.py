"""Rays that are known to be empty. They rest on the ToF's own cells, and the colour only shortens them.

A map traces each ray from the origin of the cloud's frame. So they start at the colour camera, and are followed through
the cells that see each part of them. Nearness is 1 / z in the ToF's frame.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.geometry.transforms import moved
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.settings import TofSettings
from adads_ros.trust.darkness import may_be_black
from adads_ros.trust.hole_shapes import PATCH_DEG, in_squares, without_dropouts
from adads_ros.trust.surfaces import ZONE_DEG

RAY_END = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])

_SPACING_DEG, _MOST_RAYS = 0.75, 160  # a voxel of 5 cm is 1° wide at 3 m. The limit is along a side.
_SIDES_M, _SIDE_STEP_M = 3.0, 0.07  # how far out rays end on the sides of the view, and how far apart
_BERTH_DEG = 2.0  # that a ray gives to an outline, if this is more than a cell
_BEND, _SHORT = 0.1, 0.99  # shares of the depth: the least step that is an outline, and where a ray ends
_SILENT_M, _TOO_NEAR_M, _SHORTEST_M = 0.4, 0.2, 0.05  # how near such things, and readings, are looked for
_OUTSIDE_M = 0.05  # how far beside the ToF's view a ray may pass, as all do that start beside the ToF
_UNKNOWN = np.float32(1e4)  # the nearness of a cell that vouches for nothing


class _Rays(NamedTuple):
    """From `origin` along (x, y, 1), in the ToF's frame."""

    origin: tuple[float, ...]
    x: Array
    y: Array
    aim: Array
    """The nearness that a ray must reach, and ends at. 0 for one that goes as far as it can."""


def free_rays(pair: ImagePair, silent: Array | None, settings: TofSettings) -> Array:
    """Their far ends, in the colour camera's frame. `silent` cells are those without a reading that have not failed."""
    tof, pose = pair.rig.tof, pair.rig.pose
    origin, x, y, aim = rays = _rays_of(tof, tuple(np.linalg.inv(pose)[:3, 3].tolist()))
    stops = _followed(rays, _limits(pair.depth, silent, tof, settings), tof, _nearest_m(pair.depth))
    if tof.pixel_deg > _SPACING_DEG:
        sure = np.sqrt(1 + x * x + y * y) / max(_SHORT * settings.sure_range_m, 1 / _UNKNOWN)
        np.maximum(stops, sure, out=stops, where=_may_meet_black(pair, rays))

    lengths = 1 / np.maximum(stops, aim) - origin[2]
    kept = ((stops <= aim) | (aim == 0)) & (stops < 1 / _SHORTEST_M) & (lengths > 0)
    ends = np.stack([x, y, np.ones_like(x)])[:, kept] * lengths[kept] + np.array(origin)[:, None]
    in_view = tof.margin_px(*tof.project(ends[0] / ends[2], ends[1] / ends[2])) > 0
    return np.ascontiguousarray(moved(ends[:, in_view], pose).T, np.float32).view(RAY_END)[:, 0]


@lru_cache(4)
def _rays_of(tof: Camera, origin: tuple[float, ...]) -> _Rays:
    """A fan over the ToF's view, and rays to places on its four sides.

    A map draws a line between the middles of two voxels, which misses many of those that the sides cut. They can be
    marked, and are surely cleared only by a ray that ends close by.
    """
    spans_deg = (math.degrees(side / focal) for side, focal in zip(tof.size, (tof.fx, tof.fy), strict=True))
    fan = tof.resized(*(min(math.ceil(span / _SPACING_DEG), _MOST_RAYS) for span in spans_deg))
    middle, (ox, oy, oz) = (np.array(tof.size) - 1) / 2, origin
    corners = middle + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * (middle + 0.49)
    around = np.cumsum([0, *tof.size, *tof.size])
    counts = {
        z: min(math.ceil(around[-1] / tof.fx * z / _SIDE_STEP_M), 4 * _MOST_RAYS)
        for z in np.arange(max(oz, 0) + _TOO_NEAR_M, max(oz, 0) + _SIDES_M, _SIDE_STEP_M)
    }
    along = np.concatenate([np.arange(count) / count * around[-1] for count in counts.values()])
    x, y = tof.unproject(*(np.interp(along, around, axis) for axis in corners.T))
    z = np.repeat(list(counts), list(counts.values()))
    sides = (x * z - ox) / (z - oz), (y * z - oy) / (z - oz), 1 / z
    rays = np.hstack([np.reshape([*fan.rays, np.zeros(fan.shape)], (3, -1)), sides]).astype(np.float32)
    return _Rays(origin, *rays[:, np.isfinite(rays).all(axis=0)])  # a lens may have no ray for its corners


def _limits(depth: Array, silent: Array | None, tof: Camera, settings: TofSettings) -> Array:
    """The nearness up to which each cell is empty."""
    empty_m = np.minimum(depth, _range_m(depth, settings)) * np.float32(1 - settings.accuracy)
    if silent is not None:
        empty_m = np.where(silent, tof.z_per_range * min(settings.sure_range_m, settings.max_range_m), empty_m)
    limits = 1 / np.fmax(empty_m * np.float32(_SHORT), 1 / _UNKNOWN)
    if tof.pixel_deg < ZONE_DEG and (holes := np.isnan(depth)).any():
        _fill_gaps(limits, holes, tof.pixel_deg)
    for turns in range(4):  # the outermost cells have no neighbour to show that a slope comes nearer still
        outer, inner = np.rot90(limits, turns)[:2]
        outer += np.maximum(outer - inner, 0) / 2
    return limits


def _fill_gaps(limits: Array, holes: Array, cell_deg: float) -> None:
    """Dropouts, and the mixed pixels that a sensor discards along a step, get the nearest reading beside them."""
    around = _square(PATCH_DEG / cell_deg)
    nearest, farthest = cv2.dilate(limits * ~holes, around), cv2.erode(np.where(holes, _UNKNOWN, limits), around)
    along_step = (nearest > (1 + 2 * _BEND) * farthest) & ~in_squares(holes, max(round(PATCH_DEG / cell_deg), 1))
    np.copyto(limits, nearest, where=holes & (along_step | ~without_dropouts(holes, cell_deg)) & (nearest > 0))


def _nearest_m(depth: Array) -> float:
    """From where the rays are followed."""
    nearest_m = float(depth.min(initial=_SILENT_M, where=depth > 0))
    return max(min(nearest_m, _TOO_NEAR_M if (depth == -np.inf).any() else _SILENT_M), _SHORTEST_M)


def _range_m(depth: Array, settings: TofSettings) -> np.float32:
    """How far +Inf is. Where no range was stated, the sensor has shown only that it reaches its farthest reading."""
    if settings.max_range_m != TofSettings.model_fields["max_range_m"].default:
        return np.float32(settings.max_range_m)
    return np.float32(depth.max(initial=settings.sure_range_m, where=np.isfinite(depth)))


def _followed(rays: _Rays, limits: Array, tof: Camera, nearest_m: float) -> Array:
    """The nearness at which each ray first leaves empty space. Both parallax and a plane are linear in it."""
    (ox, oy, oz), x, y, aim = rays
    across, down, berths = ox - oz * x, oy - oz * y, _berths(limits, tof.pixel_deg)
    steps = max(math.ceil(math.degrees(np.hypot(across, down).max() / nearest_m) / _BERTH_DEG), 1)
    step, stops, before = 1 / nearest_m / steps, np.zeros_like(x), None
    for nearness in (step * left for left in range(steps, -1, -1)):
        columns, rows = tof.project(x + across * nearness, y + down * nearness)
        at = warp.coordinates(columns, rows)
        limit = np.maximum(warp.sample(limits, at), warp.sample(berths, at, cv2.INTER_NEAREST))
        limit[~(tof.margin_px(columns, rows) >= -_OUTSIDE_M * nearness * tof.fx) & (nearness >= aim)] = _UNKNOWN
        behind = limit - nearness
        new = np.flatnonzero((behind > 0) & (stops == 0))
        stops[new] = limit[new] if before is None else nearness + step * behind[new] / (behind[new] - before[new])
        before = behind
    return stops


def _berths(limits: Array, cell_deg: float) -> Array:
    """The limit of the nearest outline around each cell. A berth along a plane would leave the marks of feet."""
    across, down = (np.abs(cv2.Sobel(limits, cv2.CV_32F, *order, ksize=1)) for order in ((2, 0), (0, 2)))
    return cv2.dilate(limits * (np.maximum(across, down) > _BEND * limits), _square(_BERTH_DEG / cell_deg))


def _may_meet_black(pair: ImagePair, rays: _Rays) -> Array:
    """Rays beside a black thing that is too thin to silence a cell, which therefore reads what lies behind it."""
    view, cell_deg = pair.view, pair.rig.tof.pixel_deg
    shrink = min(2 * view.camera.pixel_deg / _SPACING_DEG, 1)
    camera = view.camera.resized(*(max(round(side * shrink), 1) for side in view.camera.size))
    grey = np.maximum.reduce(cv2.split(cv2.resize(view.rgb, camera.size, interpolation=cv2.INTER_AREA)))
    around = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _square(cell_deg / camera.pixel_deg))
    black = may_be_black(grey, around) & ~may_be_black(around, around)  # or no ray would pass at night
    beside = cv2.dilate(black.view(np.uint8), _square(_BERTH_DEG / camera.pixel_deg))
    return warp.take(beside, warp.coordinates(*camera.project(*pair.rig.to_colour(rays.x, rays.y, 0.0)[:2])), 0) > 0


def _square(radius: float) -> Array:
    return np.ones((2 * math.ceil(radius) + 1,) * 2, np.uint8)
