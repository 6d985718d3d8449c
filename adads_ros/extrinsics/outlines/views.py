"""What a calibration keeps of one pair of frames: the ToF's outlines as points, and the colour's edges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges, depth_edges
from adads_ros.extrinsics.outlines.distinct import glance
from adads_ros.extrinsics.problem import View
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, fill_holes, local_max
from adads_ros.maps.peaks import between_samples

LEVELS = 5
"""Of the colour's edges. Each has half the size of the one before, and the first half the image's."""
_MAX_POINTS, _LEAST_WEIGHT = 700, 0.8
_INSIDE_CELLS, _INSIDE_DEG = 1.0, 0.8  # how far from an edge its sides are read, whichever is more
_PLACES_ACROSS = 256  # at least, for finding where in its cells an edge lies


@dataclass(frozen=True)
class OutlineView(View):
    edges: list[Array]
    """For each level, [rows, columns, 2]: the doubled angle of the colour's edges."""
    velocity: Array | None
    """How the image moves, in pixels a second, at the size of `edges[0]`. None for a still."""
    skew_s: float
    """The ToF's own stamp minus the colour's."""
    glance: Array
    """For telling which frames show one view."""
    later_edges: list[Array] | None = None
    later_s: float = 0.0
    """Of the next colour frame, and how much later that is."""

    def with_next_frame(self) -> "OutlineView":
        assert self.later_edges
        return replace(self, edges=self.later_edges, skew_s=self.skew_s - self.later_s, later_edges=None)


def make_view(colours: Sequence[tuple[Array, float]], depth: Array, tof: Camera) -> OutlineView | None:
    """`colours` are the nearest frame and perhaps the next, with their seconds after the ToF's. None for no outline."""
    depth = np.where(np.isinf(depth), np.float32(np.nan), depth)
    if not (points := _outline_points(depth, tof)).size:
        return None
    pyramid, colour_s = _pyramid(colours[0][0]), colours[0][1]
    view = OutlineView(points, _edges(pyramid), None, -colour_s, glance(pyramid[0], depth))
    if len(colours) < 2:
        return view
    after, seconds = _pyramid(colours[1][0]), colours[1][1] - colour_s
    velocity = _flow(pyramid[0], after[0]) * (colours[0][0].shape[1] / pyramid[0].shape[1] / seconds)
    return replace(view, velocity=velocity, later_edges=_edges(after), later_s=seconds)


def _pyramid(image: Array) -> list[Array]:
    pyramid = []
    for _ in range(LEVELS):
        size = max(image.shape[1] // 2, 2), max(image.shape[0] // 2, 2)
        pyramid.append(image := cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    return pyramid


def _edges(pyramid: list[Array]) -> list[Array]:
    return [np.dstack(colour_edges(image)) for image in pyramid]


def _outline_points(depth: Array, tof: Camera) -> Array:
    """On the crest of each step."""
    if not np.isfinite(depth).any():
        return np.empty((7, 0))
    scale = min(max(_PLACES_ACROSS / tof.width, 1), 4)
    size = round(scale * tof.width), round(scale * tof.height)
    across, down, weight = depth_edges(depth, size, scale)
    rows, columns = np.nonzero(weight > _LEAST_WEIGHT)
    at, normals = warp.coordinates(columns, rows), np.stack([across[rows, columns], down[rows, columns]], axis=1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    jump = cv2.magnitude(across, down)
    before, own, after = (warp.sample(jump, at + side * normals) for side in (-1, 0, 1))
    crest = np.random.default_rng(0).permutation(np.flatnonzero((own >= before) & (own > after)))[:_MAX_POINTS]
    at += normals * between_samples(before, own, after)[:, None]
    at, normals = warp.rescaled(at[crest], size[::-1], depth.shape), normals[crest]
    filled = fill_holes(depth)[0]
    inside = max(_INSIDE_CELLS, _INSIDE_DEG / tof.pixel_deg)
    near = warp.sample(filled, at - inside * normals, cv2.INTER_NEAREST)
    far = warp.sample(local_max(filled), at + (inside - 0.5) * normals, cv2.INTER_NEAREST)
    rays, outwards = (np.array(tof.unproject(*(at + cells * normals).T.astype(np.float64))) for cells in (0, 1))
    points = np.vstack([rays, near, outwards - rays, weight[rows, columns][crest], np.log(far / near).clip(0, 1)])
    return points[:, np.isfinite(points).all(0)]


def _flow(before: Array, after: Array) -> Array:
    first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (before, after))
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(1)
    return flow.calc(first, second, np.zeros((*first.shape, 2), np.float32))
