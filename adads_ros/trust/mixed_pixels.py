"""Readings that blend two surfaces, and so lie on neither."""

from collections.abc import Callable

import numpy as np

from adads_ros.maps.arrays import Array, fill_holes, local_max, local_min
from adads_ros.maps.edges import is_step
from adads_ros.maps.slopes import AROUND, AXES, Axis, cells_beside, neighbours, slope

_SAME_READING = 0.015
_OWN_COLOUR = 30.0  # from every blend of its two neighbours' colours, beyond what their own texture gives
_SELDOM = 0.15  # a frame with fewer readings between surfaces, for each clean step, is from a sensor that mixes none


def find_mixed(depth: Array, cells: Array, colours: Callable[[], Array]) -> Array:
    """Which of a grid of `cells`, given as flat indices into `depth`, there is evidence against.

    `colours()` has the mean colour at each, or NaN where the colour camera does not see it.
    """
    picked = depth.take(cells)
    nearness = 1 / fill_holes(picked)[0]
    behind = is_step(nearness, local_max(nearness)) & np.isfinite(picked)
    mixed = np.zeros(picked.shape, bool)
    if not behind.any():
        return mixed
    sides = {axis: [_carried_on(nearness, axis, sign) for sign in (-1, 1)] for axis in AXES}

    between = {axis: np.flatnonzero(behind & _lies_between(nearness, *sides[axis])) for axis in AXES}
    steps = sum(np.count_nonzero(_clean_steps(nearness, axis)) for axis in AXES)
    seldom_mixes = sum(map(len, between.values())) < _SELDOM * steps
    for axis, index in between.items():
        a_third_thing = has_twin(picked, index, [axis[::-1]]) & (seldom_mixes | _has_own_colour(colours(), index, axis))
        mixed.put(index[~(a_third_thing | has_twin(depth, cells.take(index), [axis]))], True)

    # The far side may be a hole. What is alone behind a near thing, and carries no surface on, is that thing's fringe.
    carried = (_carried_on(1 / picked, axis, sign) for axis in AXES for sign in (-1, 1))
    on_a_slope = np.logical_or.reduce([np.abs(side * picked - 1) < _SAME_READING for side in carried])
    is_a_gap = local_min(np.pad(np.fmax(1 / picked, 0), 1))[1:-1, 1:-1] >= nearness
    index = np.flatnonzero(behind & ~on_a_slope & ~is_a_gap)
    mixed.put(index[~has_twin(depth, cells.take(index), AROUND[:4].tolist())], True)
    return mixed


def has_twin(depth: Array, cells: Array, axes: list[Axis]) -> Array:
    """Whether a neighbour along one of these axes reads the same. Across an edge, two mixtures hardly do."""
    offsets = np.array([(sign * down, sign * across) for down, across in axes for sign in (-1, 1)])
    beside, inside = cells_beside(cells, offsets, depth.shape)
    return np.any(inside & (np.abs(depth.take(beside) / depth.take(cells) - 1) < _SAME_READING), axis=0)


def _carried_on(nearness: Array, axis: Axis, sign: int) -> Array:
    """What each cell would read if it lay on the surface to one side of it."""
    side = neighbours(nearness, axis, sign)
    return np.maximum(side[0] + slope(*side), 0)


def _lies_between(nearness: Array, one: Array, other: Array) -> Array:
    """A box on a floor does not: it is nearer than the floor would be there."""
    near, far = np.maximum(one, other), np.minimum(one, other)
    return (far < nearness) & (nearness < near) & is_step(far, nearness) & is_step(nearness, near)


def _clean_steps(nearness: Array, axis: Axis) -> Array:
    """Steps from one level surface to another, with no cell between."""
    first, second, third = neighbours(nearness, axis, 1)
    return is_step(first, second) & ~is_step(nearness, first) & ~is_step(second, third)


def _has_own_colour(colours: Array, index: Array, axis: Axis) -> Array:
    """Whether the colour shows a third thing there."""
    line, _ = cells_beside(index, np.arange(-2, 3)[:, None] * axis, colours.shape)
    before, one, own, other, after = colours.reshape(-1, 3).take(line, 0)
    towards = other - one
    share = np.clip(((own - one) * towards).sum(1) / ((towards * towards).sum(1) + 1), 0, 1)
    texture = np.linalg.norm(one - before, axis=1) + np.linalg.norm(other - after, axis=1)
    return np.linalg.norm(own - one - share[:, None] * towards, axis=1) > _OWN_COLOUR + texture
