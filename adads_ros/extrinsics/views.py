"""What a calibration keeps of one pair of frames: the ToF's outlines as points, and the colour's edges."""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges, depth_edges
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, fill_holes, local_max

LEVELS = 5
"""Of the colour's edges. Each has half the size of the one before, and the first half the image's."""
_MAX_POINTS, _LEAST_WEIGHT = 700, 0.8
_INSIDE_CELLS, _INSIDE_DEG = 1.0, 0.8  # how far from an edge its sides are read, whichever is more
_PLACES_ACROSS = 256  # at least, for finding where in its cells an edge lies


@dataclass(frozen=True)
class View:
    points: Array
    """[7, N]: the ray's x and y, the near side's z, how x and y change for a cell towards the far side, a weight,
    and the step's height in log depth. A mixed cell leans to the near side, the more the higher the step."""
    edges: list[Array]
    """For each level, [rows, columns, 2]: the doubled angle of the colour's edges."""
    velocity: Array | None
    """How the image moves, in pixels a second, at the size of `edges[0]`. None for a still."""
    skew_s: float
    """The ToF's own stamp minus the colour's."""


def make_view(rgb: Array, depth: Array, tof: Camera, skew_s: float, later: tuple[Array, float] | None) -> View | None:
    """`later` is the next colour image and the seconds until it. None if the ToF shows no outline."""
    points = _outline_points(np.where(np.isinf(depth), np.float32(np.nan), depth), tof)
    if not points.size:
        return None
    pyramid = [rgb]
    for _ in range(LEVELS):
        size = max(pyramid[-1].shape[1] // 2, 2), max(pyramid[-1].shape[0] // 2, 2)
        pyramid.append(cv2.resize(pyramid[-1], size, interpolation=cv2.INTER_AREA))
    edges = [np.dstack(colour_edges(image)) for image in pyramid[1:]]
    return View(
        points, edges, _velocity(pyramid[1], *later) * (rgb.shape[1] / len(edges[0][0])) if later else None, skew_s
    )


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
    at += normals * ((after - before) / np.maximum(2 * (2 * own - before - after), 1e-9))[:, None]
    at, normals = warp.rescaled(at[crest], size[::-1], depth.shape), normals[crest]
    filled = fill_holes(depth)[0]
    inside = max(_INSIDE_CELLS, _INSIDE_DEG / tof.pixel_deg)
    near = warp.sample(filled, at - inside * normals, cv2.INTER_NEAREST)
    far = warp.sample(local_max(filled), at + (inside - 0.5) * normals, cv2.INTER_NEAREST)
    rays, outwards = (np.array(tof.unproject(*(at + cells * normals).T.astype(np.float64))) for cells in (0, 1))
    points = np.vstack([rays, near, outwards - rays, weight[rows, columns][crest], np.log(far / near).clip(0, 1)])
    return points[:, np.isfinite(points).all(0)]


def _velocity(small: Array, later: Array, seconds: float) -> Array:
    after = cv2.resize(later, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (small, after))
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(1)
    return flow.calc(first, second, np.zeros((*first.shape, 2), np.float32)) / seconds
