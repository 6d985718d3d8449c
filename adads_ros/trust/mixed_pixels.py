"""Readings that blend two surfaces, and so lie on neither."""

from collections.abc import Callable

import numpy as np

from adads_ros.maps.arrays import Array, local_max
from adads_ros.maps.edges import STEP, is_step
from adads_ros.maps.slopes import AXES, Axis, beside, neighbours, slope

_SAME_READING = 0.015
_OWN_COLOUR = 30.0  # from every blend of its two neighbours' colours, beyond what their own texture gives
_SELDOM = 0.15  # a frame with fewer readings between surfaces, for each clean step, is from a sensor that mixes none


def find_mixed(depth: Array, cells: Array, colours: Callable[[], Array]) -> Array:
    """Which of a grid of `cells`, given as flat indices into `depth`, there is evidence against.

    `colours()` has the mean colour at each, or NaN where the colour camera does not see it.
    """
    picked = depth.take(cells)
    nearness, mixed = 1 / picked, np.zeros(picked.shape, bool)
    if not (behind := nearness * STEP < local_max(np.fmax(nearness, 0))).any():
        return mixed
    first, second, third = neighbours(nearness)
    sides = first + slope(first, second, third)  # what a cell would read if it lay on the surface to that side of it

    # A box on a floor lies between no two surfaces: it is nearer than the floor would be there.
    between = behind & (sides.min(1) * STEP < nearness) & (nearness * STEP < sides.max(1))
    clean_steps = (
        is_step(first[:, 1], second[:, 1]) & ~is_step(nearness, first[:, 1]) & ~is_step(second[:, 1], third[:, 1])
    )
    seldom_mixes = np.count_nonzero(between) < _SELDOM * np.count_nonzero(clean_steps)
    for axis, index in zip(AXES, map(np.flatnonzero, between), strict=True):
        a_third_thing = has_twin(picked, index, axis[::-1]) & (seldom_mixes or _has_own_colour(colours(), index, axis))
        mixed.put(index[~(a_third_thing | has_twin(depth, cells.take(index), axis))], True)
    return mixed


def has_twin(depth: Array, cells: Array, axis: Axis) -> Array:
    """Whether a neighbour along this axis reads the same. Across an edge, two mixtures hardly do."""
    others = beside(depth, cells, np.outer((-1, 1), axis), np.nan)
    return np.any(np.abs(others / depth.take(cells) - 1) < _SAME_READING, axis=0)


def _has_own_colour(colours: Array, index: Array, axis: Axis) -> Array:
    """Whether the colour shows a third thing there."""
    before, one, own, other, after = beside(colours, index, np.arange(-2, 3)[:, None] * axis)
    towards = other - one
    share = np.clip(((own - one) * towards).sum(1) / ((towards * towards).sum(1) + 1), 0, 1)
    texture = np.linalg.norm(one - before, axis=1) + np.linalg.norm(other - after, axis=1)
    return np.linalg.norm(own - one - share[:, None] * towards, axis=1) > _OWN_COLOUR + texture
