"""Which readings could be surfaces, and the depths that each of them vouches for."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, fill_holes, nearest_measured, padded
from adads_ros.maps.slopes import AXES, neighbours, slope
from adads_ros.trust.mixed_pixels import find_mixed, has_twin

NOISE = 1.03
"""How far depth may be from a reading's surface, and still be on it."""
ZONE_DEG = 2.5
"""A cell that is wider is a multizone ranger's, which reports its dominant surface and mixes none."""
GROUP_PX, MAX_GROUP = 4, 16  # a group's side in pixels, and at most in cells, whose places must fit in a byte
_CLAMP, _CLAMP_PX, _CLAMP_CELLS = 0.02, 8, 2  # the margin, and the radius, which is the larger of two


@dataclass(frozen=True)
class Surfaces:
    """A dense sensor's cells are taken in groups a few pixels wide, of which the nearest reading speaks for each."""

    cells: Array
    """The readings that could be surfaces, as indices into the flattened frame."""
    nearest: Array
    farthest: Array
    """For each group, the depths that its surface may have there. One without a surface has its neighbour's."""
    group: int
    """The side of a group, in cells."""


def find_surfaces(depth: Array, beyond: Array, colours: Callable[[], Array], group: int, cell_deg: float) -> Surfaces:
    """`depth` has a far stand-in where it is `beyond` range. `colours()` has each group's mean, or NaN."""
    picked, cells = _nearest_of_groups(depth, group)
    mixed = find_mixed(depth, cells, colours) if cell_deg < ZONE_DEG else False
    kept = np.where(mixed | beyond.take(cells), np.float32(np.nan), picked)
    nearest, farthest = _vouched_for(1 / kept)
    if np.isfinite(kept).any():
        source = nearest_measured(kept)[0]
        nearest, farthest = nearest.take(source), farthest.take(source)
    others = _others_in_groups(np.where(beyond, 0, depth), nearest, farthest, group) if group > 1 else cells[:0, 0]
    cells = np.concatenate([cells[np.isfinite(kept)], others])
    return Surfaces(cells, nearest, farthest, group)


def any_around(nearest: Array, farthest: Array, rows: Array, columns: Array, z: Array, reach: int = 1) -> Array:
    """Whether each `z` is in range at its place in these maps, or at one of the eight `reach` from there."""
    low, high = (padded(each, reach).ravel() for each in (nearest, farthest))
    width = nearest.shape[1] + 2 * reach
    corners, found = rows * width + columns, np.zeros(z.shape, bool)
    for offset in (reach * (down * width + across) for down, across in np.ndindex(3, 3)):
        found |= (low[offset:].take(corners, mode="wrap") <= z) & (z <= high[offset:].take(corners, mode="wrap"))
    return found


def within_readings(estimate: Array, cells: Array) -> Array:
    """Hold depth of the same view between the readings around it, but for noise and a slope that leaves the frame."""
    pitch_px = estimate.shape[1] / cells.shape[1]
    unresolved = 1 - 1 / pitch_px  # nothing can hide in a cell of one pixel
    margin = 1 + _CLAMP * unresolved
    around = np.ones((2 * max(round(_CLAMP_PX / pitch_px), _CLAMP_CELLS) + 1,) * 2, np.uint8)
    nearness = padded(1 / fill_holes(cells)[0], 1)
    for side in (nearness, nearness.T[::-1], nearness[::-1], nearness.T) if min(cells.shape) >= 3 else ():
        side[0] = np.maximum(side[1] + unresolved * slope(*side[1:4]), side[1] / 2)
    limits: tuple[Array, Array] = 1 / (cv2.dilate(nearness, around) * margin), margin / cv2.erode(nearness, around)
    nearest, farthest = (cv2.resize(limit[1:-1, 1:-1], estimate.shape[::-1]) for limit in limits)
    return np.minimum(np.maximum(estimate, nearest, out=nearest), farthest, out=nearest)


def _nearest_of_groups(depth: Array, group: int) -> tuple[Array, Array]:
    if group == 1:
        return depth, np.arange(depth.size).reshape(depth.shape)
    # Positive floats sort as their bits do, with NaN last. The lowest bits give way to the place in the group.
    rows, columns = (-(-side // group) for side in depth.shape)
    keys = np.abs(depth).view(np.int32) & ~0xFF
    keys = np.pad(keys, ((0, rows * group - depth.shape[0]), (0, columns * group - depth.shape[1])), "edge")
    keys = np.minimum.reduce([keys[row::group] + group * row for row in range(group)])
    down, across = np.divmod(np.minimum.reduce([keys[:, at::group] + at for at in range(group)]) & 0xFF, group)
    cells = (np.arange(rows)[:, None] * group + down) * depth.shape[1] + np.arange(columns) * group + across
    return depth.take(cells), cells


def _others_in_groups(depth: Array, nearest: Array, farthest: Array, group: int) -> Array:
    """One cell of each group that shows yet another surface, such as a sliver of something behind a near thing."""
    height, width = depth.shape
    low, high = (
        cv2.resize(limit, None, fx=group, fy=group, interpolation=cv2.INTER_NEAREST)[:height, :width]
        for limit in (nearest, farthest)
    )
    cells = np.flatnonzero((depth > high) | ((depth < low) & (depth > 0)))
    rows, columns = (each // group for each in np.divmod(cells, width))
    groups = rows * nearest.shape[1] + columns
    new = np.flatnonzero(~any_around(nearest, farthest, rows, columns, depth.take(cells)))
    new = new[has_twin(depth, cells[new], AXES[0]) & has_twin(depth, cells[new], AXES[1])]
    return cells[new[np.unique(groups[new], return_index=True)[1]]]


def _vouched_for(nearness: Array) -> tuple[Array, Array]:
    """The nearest and the farthest depth of each surface, carried on along its slope as far as the next reading."""
    first, second, _ = neighbours(nearness)
    room = first[:, ::-1] - nearness
    changes = np.fmin(np.fmax(slope(nearness, first, second), np.minimum(room, 0)), np.maximum(room, 0))
    most, least = (nearness + each.sum(0) for each in (changes.max(1, initial=0), changes.min(1, initial=0)))
    return 1 / (most * NOISE), NOISE / np.maximum(least, nearness / 2)
