"""One frame before and after: enlarged crops of its outlines, and its clouds from the side."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.maps.edges import edges
from adads_ros.pipeline import previews
from adads_ros.pipeline.results import Result

_CROPS, _CROP_CELLS, _LEAST_CROP_PX, _SHOWN_PX = 3, 14, 100, 400
_VIEW_PX, _TURN_RAD = (600, 400), math.radians(65)
_DOTS_PX = 120  # the side of a square of all of a small cloud's dots


class Crop(NamedTuple):
    colour: Array
    before: Array
    after: Array


@dataclass(frozen=True)
class Closeups:
    name: str
    crops: list[Crop]
    raw_cloud: Array
    our_cloud: Array

    @classmethod
    def of(cls, name: str, result: Result) -> "Closeups":
        scene, inside = result.scene, result.scene.grid.window.slices
        rgb, depth = scene.view.rgb[inside], result.depth[inside]
        raw = resize_nearest(scene.grid.depth, *scene.grid.window.size)
        side = min(max(_CROP_CELLS * len(raw) // len(scene.grid.depth), _LEAST_CROP_PX), min(raw.shape) // 2 + 1)
        side = side if len(scene.grid.depth) > _CROP_CELLS else min(raw.shape)
        crops = []
        for part in _busiest(edges(depth) & np.isfinite(depth), side):
            range_m = previews.depth_range_m(raw[part])
            pictures = rgb[part], *(previews.depth_preview(each[part], range_m) for each in (raw, depth))
            crops.append(Crop(*(resize_nearest(picture, _SHOWN_PX, _SHOWN_PX) for picture in pictures)))

        rig, z = scene.pair.rig, scene.tof.depth
        readings = np.stack([*rig.tof.rays, np.ones_like(z)], -1)[np.isfinite(z)] * z[np.isfinite(z), None]
        readings = readings[np.isfinite(readings[:, 0])] @ rig.pose[:3, :3].T + rig.pose[:3, 3]
        ours = np.stack([result.cloud[axis] for axis in "xyz"], -1)
        return cls(name, crops, *(_from_the_side(points, readings) for points in (readings, ours)))


def _busiest(outlines: Array, side: int) -> list[tuple[slice, slice]]:
    """The squares with the most outline, which hardly overlap."""
    counts = cv2.boxFilter(outlines.astype(np.float32), -1, (side, side), anchor=(0, 0))
    counts, parts = counts[: len(outlines) - side + 1, : outlines.shape[1] - side + 1], list[tuple[slice, slice]]()
    while len(parts) < _CROPS and (not parts or counts.max() > 0):
        top, left = map(int, np.unravel_index(counts.argmax(), counts.shape))
        parts.append(np.s_[top : top + side, left : left + side])
        counts[max(top - side + 1, 0) : top + side, max(left - side + 1, 0) : left + side] = 0
    return parts


def _from_the_side(points: Array, framed: Array) -> Array:
    """Without perspective, and with the camera to the left. The `framed` points set the scale and the colours."""
    turn = np.array(
        [[math.cos(_TURN_RAD), 0, math.sin(_TURN_RAD)], [0, 1, 0], [-math.sin(_TURN_RAD), 0, math.cos(_TURN_RAD)]]
    )
    low, high = np.percentile((framed @ turn.T)[:, :2], [1, 99], axis=0)
    seen = points @ turn.T
    pixels = np.rint(
        (seen[:, :2] - (low + high) / 2) * 0.9 * (_VIEW_PX / (high - low + 1e-3)).min() + np.divide(_VIEW_PX, 2)
    )
    shown = np.flatnonzero(((pixels >= 0) & (pixels < _VIEW_PX)).all(1) & (points[:, 2] > 0))
    shown = shown[np.argsort(-seen[shown, 2])]
    depth = np.zeros(_VIEW_PX[::-1], np.float32)
    depth[tuple(pixels[shown].astype(int).T[::-1])] = points[shown, 2]
    dot_px = max(round(_DOTS_PX / math.sqrt(len(points) + _DOTS_PX / 2)), 2)
    depth = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((dot_px, dot_px), np.uint8)))
    return previews.depth_preview(np.where(depth > 0, depth, np.float32(np.nan)), previews.depth_range_m(framed[:, 2]))
