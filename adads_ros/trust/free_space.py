"""Rays that are known to be empty. They rest on the ToF's own cells, and the colour only shortens them.

A map traces each ray from the origin of the cloud's frame. So they start at the colour camera, and are followed through
the cells that see each part of them.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.geometry.transforms import moved
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.settings import TofSettings
from adads_ros.trust.hole_shapes import without_dropouts
from adads_ros.trust.surfaces import NOISE

RAY_END = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])

_SPACING_DEG, _MOST_RAYS = 0.75, 160  # a voxel of 5 cm is 1° wide at 3 m. The limit is along a side.
_MARGIN_DEG = 2.0  # how wide a berth a ray gives to what stops its neighbours, if that is more than a cell
_NEAREST_M, _NEAREST_READING_M = 0.2, 0.05  # from where a ray is followed, and from where if a reading is nearer
_OUTSIDE_M = 0.05  # how far beside the ToF's view a ray may pass, as all do that start beside the ToF
_BLACK, _BLACK_LEVEL, _LIT_LEVEL = 0.4, 80, 40  # a share of the brightness on both sides, and grey levels


def free_rays(pair: ImagePair, silent: Array | None, settings: TofSettings) -> Array:
    """Their far ends, in the colour camera's frame. `silent` cells are those without a reading that have not failed."""
    rig, fan = pair.rig, _fan_of(pair.rig.tof)
    origin = np.linalg.inv(rig.pose)[:3, 3]
    nearest_m = max(float(np.fmin.reduce(pair.depth, None, initial=_NEAREST_M)), _NEAREST_READING_M)
    z = _followed(fan, origin, _reach_of_cells(pair.depth, silent, rig.tof, settings), rig.tof, nearest_m)
    directions = np.stack(rig.to_colour(*fan.rays, 0.0)[:2])
    z = np.where(_may_meet_black(pair, fan, directions), np.minimum(z, settings.sure_range_m * fan.z_per_range), z)

    kept = z > max(origin[2], 0)
    ends = origin[:, None] + np.stack([*fan.rays, np.ones_like(z)])[:, kept] * (z[kept] - origin[2])
    in_view = rig.tof.margin_px(*rig.tof.project(ends[0] / ends[2], ends[1] / ends[2])) > 0
    return np.ascontiguousarray(moved(ends[:, in_view], rig.pose).T, np.float32).view(RAY_END)[:, 0]


def _reach_of_cells(depth: Array, silent: Array | None, tof: Camera, settings: TofSettings) -> Array:
    """The z up to which each cell and those around it are empty."""
    reach = np.fmax(np.minimum(depth, _range_m(depth, settings)), 0) * np.float32(1 - settings.accuracy)
    if silent is not None:
        reach = np.where(silent, np.fmax(tof.z_per_range, 0) * min(settings.sure_range_m, settings.max_range_m), reach)
    _extend_slopes(reach)
    if (holes := np.isnan(depth)).any():
        reach[holes & ~without_dropouts(holes, tof.pixel_deg)] = np.inf
    reach = cv2.erode(reach, _square(_MARGIN_DEG / tof.pixel_deg)) / np.float32(NOISE)
    return np.where(reach <= settings.max_range_m, reach, np.float32(0))  # dropouts alone say nothing


def _extend_slopes(reach: Array) -> None:
    """The outermost cells have no neighbour to show that a slope, such as the floor, comes nearer still."""
    for turns in range(4):
        outer, inner = np.rot90(reach, turns)[:2]
        sloping = outer < inner
        outer[sloping] *= 2 / (3 - outer[sloping] / inner[sloping])  # 1 / z, carried on for half a cell


def _range_m(depth: Array, settings: TofSettings) -> np.float32:
    """How far +Inf is. Where no range was stated, the sensor has shown only that it reaches its farthest reading."""
    if settings.max_range_m != TofSettings.model_fields["max_range_m"].default:
        return np.float32(settings.max_range_m)
    return np.float32(depth.max(initial=settings.sure_range_m, where=np.isfinite(depth)))


def _followed(fan: Camera, origin: Array, reach: Array, tof: Camera, nearest_m: float) -> Array:
    """The ToF's z at which each ray from `origin` first leaves empty space. Parallax is even in 1 / z."""
    (x, y), (ox, oy, oz) = fan.rays, origin.tolist()
    across, down = ox - oz * x, oy - oz * y
    steps = math.ceil(math.degrees(np.nanmax(np.hypot(across, down)) / nearest_m) / _MARGIN_DEG)
    stops_m = [nearest_m * steps / left for left in range(steps, 0, -1)] + [math.inf]
    ends = np.full(x.shape, np.inf, np.float32)
    for entered_m, z, left_m in zip([0.0, *stops_m], stops_m, [*stops_m[1:], math.inf], strict=False):
        columns, rows = tof.project(x + across / z, y + down / z)
        here = warp.sample(reach, warp.coordinates(columns, rows), cv2.INTER_NEAREST)
        here[~(tof.margin_px(columns, rows) >= -_OUTSIDE_M / z * tof.fx)] = 0
        np.minimum(ends, np.maximum(here, entered_m), out=ends, where=here < left_m)
    return ends


def _may_meet_black(pair: ImagePair, fan: Camera, directions: Array) -> Array:
    """Rays beside a black thing that is too thin to silence a cell, which therefore reads what lies behind it."""
    view, cell_deg = pair.view, pair.rig.tof.pixel_deg
    shrink = min(view.camera.pixel_deg / fan.pixel_deg * 2, 1)
    camera = view.camera.resized(*(max(round(side * shrink), 1) for side in view.camera.size))
    grey = cv2.resize(view.rgb, camera.size, interpolation=cv2.INTER_AREA).max(axis=2)
    around = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _square(cell_deg / camera.pixel_deg))
    black = (grey < np.minimum(_BLACK * around, _BLACK_LEVEL)) & (around > _LIT_LEVEL)
    beside = cv2.dilate(black.view(np.uint8), _square(_MARGIN_DEG / camera.pixel_deg))
    return warp.take(beside, warp.coordinates(*camera.project(*directions)), 0) > 0


def _square(radius: float) -> Array:
    return np.ones((2 * math.ceil(radius) + 1,) * 2, np.uint8)


@lru_cache(4)
def _fan_of(tof: Camera) -> Camera:
    """The ToF's view, with a pixel for each ray."""
    spans_deg = (math.degrees(side / focal) for side, focal in zip(tof.size, (tof.fx, tof.fy), strict=True))
    return tof.resized(*(min(math.ceil(span / _SPACING_DEG), _MOST_RAYS) for span in spans_deg))
