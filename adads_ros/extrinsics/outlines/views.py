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
_MAX_POINTS, _LEAST_WEIGHT, _LEAST_HEIGHT = 700, 0.8, 0.12
_INSIDE_CELLS, _INSIDE_DEG = 1.0, 0.8  # how far from an edge its sides are read, whichever is more
_CROSSING_WEIGHT = 4.0  # it places an edge twice as closely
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


def make_view(colours: Sequence[tuple[Array, float]], depths: Sequence[Array], tof: Camera) -> OutlineView | None:
    """Of one ToF frame's outlines, or of the zones that change between two. None if there are none.

    `colours` are the nearest colour frame and perhaps the next, each with its seconds after the ToF's instant.
    """
    depths = [np.where(np.isinf(depth), np.float32(np.nan), depth) for depth in depths]
    points = _outline_points(depths[0], tof) if len(depths) == 1 else _crossed_zones(depths[0], depths[1], tof)
    if not points.size:
        return None
    pyramid, colour_s = _pyramid(colours[0][0]), colours[0][1]
    view = OutlineView(points, _edges(pyramid), None, -colour_s, glance(pyramid[0], depths[0]))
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
    return _points(at, normals, near, weight[rows, columns][crest], np.log(far / near), tof)


def _crossed_zones(before: Array, after: Array, tof: Camera) -> Array:
    """One frame places an edge within a zone's width. When a zone changes its surface, the edge is at its middle."""
    heights = np.abs(np.log(before / after))
    if not (crossed := heights > _LEAST_HEIGHT).any():
        return np.empty((7, 0))
    mean = np.log(fill_holes(before)[0] * fill_holes(after)[0]) / 2
    slopes = np.dstack(
        [cv2.Sobel(mean, -1, *axis, scale=1 / 4, borderType=cv2.BORDER_REPLICATE) for axis in ((1, 0), (0, 1))]
    )
    steepness = np.linalg.norm(slopes, axis=2)
    crossed &= steepness > heights / 3  # or the thing is thinner than a zone, and has no one direction
    at, normals = tof.pixels[crossed], slopes[crossed] / steepness[crossed, None]
    return _points(
        at, normals, np.minimum(before, after)[crossed], np.full(len(at), _CROSSING_WEIGHT), heights[crossed], tof
    )


def _points(at: Array, normals: Array, near: Array, weights: Array, heights: Array, tof: Camera) -> Array:
    rays, outwards = (np.array(tof.unproject(*(at + cells * normals).T.astype(np.float64))) for cells in (0, 1))
    points = np.vstack([rays, near, outwards - rays, weights, heights.clip(0, 1)])
    return points[:, np.isfinite(points).all(0)]


def _flow(before: Array, after: Array) -> Array:
    first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (before, after))
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(1)
    return flow.calc(first, second, np.zeros((*first.shape, 2), np.float32))
