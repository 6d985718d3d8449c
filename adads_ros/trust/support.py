"""Where an answer ends: by the model's chance of being right, and by what the holes may hide."""

import cv2
import numpy as np

from adads_ros.geometry.registration import Reprojection
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.trust.filling import Filling
from adads_ros.trust.states import State, mark

_ANSWERED, _ACTED_ON = 0.4, 0.7  # chances that a depth is right
_WILDEST_IN_HOLE, _WILDEST_IN_SHADOW, _SIGMA_OF_BLACK = 0.1, 0.2, 0.5  # sigmas, as shares of the depth


def states_by_support(support: Array | None, shape: tuple[int, ...]) -> Array:
    """A model that gives no support answers everywhere."""
    state = np.zeros(shape, np.uint8)
    if support is not None:
        mark(state, support < _ACTED_ON, State.GUESSED)
        mark(state, support < _ANSWERED, State.UNKNOWN)
    return state


def mark_holes(state: Array, filling: Filling, relative_sigma: Array, reach_deg: float, outlines_silence: bool) -> None:
    """The model's word alone lets no robot act in a hole that is more than a dropout.

    Nor does it fill one past `reach_deg`, or one that shows a thing of its own: to it, a black post may be a poster.
    If it `outlines_silence`, it knows best how far a measured thing goes on, on either side of a hole's border.
    """
    size = state.shape[::-1]
    cells = np.zeros(filling.holes.shape, np.uint8)
    mark(cells, filling.holes, State.FILLED)
    mark(cells, filling.things, State.GUESSED)
    mark(cells, filling.by_too_near, State.NO_RETURN)
    by_cell, strange = resize_nearest(cells, *size), resize_nearest(filling.strange, *size)
    left_open = strange | (state == np.uint8(State.UNKNOWN))
    if not (outlines_silence and reach_deg):
        left_open |= cv2.resize(filling.distance_deg, size) >= reach_deg
        left_open |= relative_sigma > _WILDEST_IN_HOLE
        mark(state, strange, State.GUESSED)
    np.maximum(state, by_cell, out=state)
    mark(state, (by_cell > 0) & left_open, State.NO_RETURN)


def reprojected_states(state: Array, seen: Reprojection) -> Array:
    """A rim's pixel has its depth from one place on the guide, and its colour at another. Doubt at either counts."""
    moved = seen.of(state)
    if seen.rim:
        pixels, shown_at = seen.rim
        doubt = np.minimum(state.take(shown_at, mode="clip"), np.uint8(State.GUESSED))
        moved.put(pixels, np.maximum(moved.take(pixels), doubt))
    return moved


def mark_shadows(state: Array, shadowed: Array, sigma: Array, depth: Array) -> None:
    """A shadow takes the depth beside it, unless that could be either surface's."""
    shadows = np.flatnonzero(shadowed)
    wild = sigma.take(shadows) > _WILDEST_IN_SHADOW * depth.take(shadows)
    state.put(shadows, np.maximum(state.take(shadows), np.where(wild, State.UNKNOWN, State.OCCLUSION_SHADOW)))


def sigma_beside_holes(sigma: Array, depth: Array, filling: Filling) -> Array:
    """The colour camera may see a black thing beside its hole, by a parallax that no model is told of."""
    size = sigma.shape[::-1]
    beside = resize_nearest(filling.black_beside, *size)
    return np.where(beside, np.maximum(sigma, np.float32(_SIGMA_OF_BLACK) * depth), sigma) if beside.any() else sigma
