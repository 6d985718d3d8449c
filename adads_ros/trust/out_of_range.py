"""Cells that are too far (+Inf) or too near (-Inf): what the model reads in their place, and their pixels' states."""

import cv2
import numpy as np

from adads_ros.geometry.rig import Rig
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.trust.hole_shapes import swept, without_dropouts
from adads_ros.trust.states import State, mark

_FARTHEST_ANSWER = 0.55  # of the far stand-in: a little behind the farthest reading
_NEAREST_M = 0.2  # how near a thing is looked for that is too near to measure


def with_far_stand_in(cells: Array) -> Array:
    """Those that are too near become holes. Those that are too far go behind all others, so that they have outlines."""
    if not (infinite := np.isinf(cells)).any():
        return cells
    return np.where(cells == np.inf, _stand_in_m(cells), np.where(infinite, np.float32(np.nan), cells))


def mark_out_of_range(state: Array, depth: Array, cells: Array, rig: Rig) -> Array | None:
    """Mark these last, on the guide. Return where the model's `depth` is not even a guess, or None for nowhere."""
    if not (infinite := np.isinf(cells)).any():
        return None
    size = rig.guide.size
    meaningless = resize_nearest(infinite, *size)
    if (far := cells == np.inf).any():
        # The model alone makes nothing too far: in the dark it blurs the stand-in over cells that have a reading.
        in_far_cell, put_far = resize_nearest(far, *size), depth > _stand_in_m(cells) * _FARTHEST_ANSWER
        mark(state, in_far_cell | put_far, State.UNKNOWN)
        mark(state, in_far_cell & (put_far | (cv2.resize(far.astype(np.float32), size) > 0.75)), State.TOO_FAR)
        meaningless |= put_far
    mark_too_near(state, cells, rig)
    return meaningless


def mark_too_near(state: Array, cells: Array, rig: Rig) -> None:
    """Such a thing has no distance, so the colour camera may see it anywhere along its parallax."""
    if not (near := cells == -np.inf).any():
        return
    size = rig.guide.size
    if (parallax := rig.middle_parallax) is not None:
        cell_px = size[0] / cells.shape[1]
        things = without_dropouts(near, cell_px * rig.guide.pixel_deg)
        state[resize_nearest(swept(things, parallax / cell_px / _NEAREST_M), *size) > 0] = State.UNKNOWN
    mark(state, resize_nearest(near, *size), State.TOO_NEAR)


def _stand_in_m(cells: Array) -> np.float32:
    return np.float32(2 * cells[np.isfinite(cells)].max(initial=1e-6))
