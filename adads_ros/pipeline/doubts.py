"""Where the readings give less reason for trust than the model knows."""

import cv2
import numpy as np

from adads_ros.decoding import readings
from adads_ros.geometry.rig import Rig
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.maps.spread import sigma_of_shift
from adads_ros.trust.filling import judge_holes
from adads_ros.trust.hole_shapes import swept, without_dropouts
from adads_ros.trust.states import State, mark

_ANSWERED, _ACTED_ON = 0.5, 0.8  # chances that a depth is right
_SHADOW_DOUBT = 0.08  # of the depth
_NEAREST_M = 0.2  # how near a thing is looked for that is too near to measure


def in_holes(estimate: DepthEstimate, guide: Array, cells: Array, rig: Rig, reach_deg: float) -> tuple[Array, Array]:
    """On the guide: each pixel's state as far as holes decide it, and the uncertainty, raised into each hole.

    `cells` are the readings themselves, with their infinities.
    """
    size = rig.guide.size
    if estimate.support is not None:
        return _by_support(estimate.support, cells), estimate.uncertainty
    if not (holes := ~(cells > 0)).any():
        return np.zeros(rig.guide.shape, np.uint8), estimate.uncertainty
    filling = judge_holes(guide, holes, rig.guide.pixel_deg, _parallax_px_m(rig), cells)
    doubt = np.maximum(estimate.uncertainty, filling.least_doubt(*size) * estimate.depth)
    return filling.state(reach_deg, *size), doubt


def _by_support(support: Array, cells: Array) -> Array:
    """For a model that reads silence itself. Its word alone lets no robot act where the ToF had no return."""
    silent = resize_nearest(~(cells > 0), *support.shape[::-1])
    state, unsupported = np.zeros(support.shape, np.uint8), support < _ANSWERED
    mark(state, silent | (support < _ACTED_ON), State.GUESSED)
    mark(state, unsupported, State.UNKNOWN)
    mark(state, silent & unsupported, State.NO_RETURN)
    return state


def mark_too_far(state: Array, depth: Array, cells: Array, far_m: float) -> None:
    """The rim of a cell that is too far is unknown, unless the model's `depth` puts it at the stand-in `far_m` too.

    The model alone makes nothing too far: in the dark it blurs the stand-in over cells that have a reading.
    """
    if not far_m:
        return
    size, far_cells, put_far = depth.shape[::-1], cells == np.inf, depth > far_m * readings.FARTHEST_ANSWER
    in_far_cell, share = resize_nearest(far_cells, *size), cv2.resize(far_cells.astype(np.float32), size)
    mark(state, in_far_cell | put_far, State.UNKNOWN)
    mark(state, in_far_cell & (put_far | (share > 0.75)), State.TOO_FAR)


def mark_too_near(state: Array, cells: Array, rig: Rig) -> None:
    """Such a thing has no distance, so the colour camera may see it anywhere along its parallax. Mark this last."""
    if not (near_cells := cells == -np.inf).any():
        return
    size, parallax = rig.guide.size, _parallax_px_m(rig)
    if parallax is not None:
        cell_px = size[0] / cells.shape[1]
        things = without_dropouts(near_cells, cell_px * rig.guide.pixel_deg)
        state[resize_nearest(swept(things, parallax / cell_px / _NEAREST_M), *size) > 0] = State.UNKNOWN
    mark(state, resize_nearest(near_cells, *size), State.TOO_NEAR)


def in_shadows(doubt: Array, depth: Array, shadowed: Array) -> Array:
    """The background's depth there was taken from beside the place."""
    return np.maximum(doubt, shadowed * np.float32(_SHADOW_DOUBT) * depth) if shadowed.any() else doubt


def when_misaligned(doubt: Array, depth: Array, off_px: float, focal_px: float) -> Array:
    """Any surface within that many pixels may be the true one, and the turn tilts them all."""
    tilt = np.float32(off_px * max(depth.shape) / 4 / focal_px**2)  # half of what it does to z at the border
    return np.maximum(doubt, sigma_of_shift(depth, off_px + 2) + depth * tilt)


def _parallax_px_m(rig: Rig) -> Array | None:
    """How far the guide's middle moves, across and down, for each unit of nearness."""
    return rig.node_parallax[tuple(np.array(rig.node_parallax.shape[:2]) // 2)] if rig.parallax_px_m else None
