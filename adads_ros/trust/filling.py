"""How far to believe depth where the ToF had no return: by the angle to a measurement, and by what the colour shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, fill_holes, local_max, resize_nearest
from adads_ros.maps.edges import STEP
from adads_ros.trust.hole_shapes import PATCH_DEG, in_lines, in_squares, swept, without_dropouts

_BIN_DEG = 0.6  # holes are judged in bins of this side
_BLACK, _BLACK_LEVEL, _BLOWN_LEVEL = 0.2, 30, 250  # a share of the frame's usual brightness, and grey levels
_ALONE_BINS = 5  # how far a thin hole must run clear of steps to be a thing of its own
_NEAREST_M = 0.4  # how near a black thing is looked for
_SURROUNDINGS_DEG, _SURROUNDINGS_CELLS = 3.0, 2.5  # the radius is the larger
_BORDER_WEIGHT = 0.1  # a cell beside a hole may be mostly filled by the thing that returns nothing
_USUAL_SPREADS, _LEAST_CONTRAST = 1.5, 25.0  # a colour farther than both together from its surroundings' is strange


@dataclass(frozen=True)
class Filling:
    """Maps with the guide's view. The first three have a fraction of its size, and the others the ToF's cells."""

    distance_deg: Array
    """From the nearest cell that has a reading."""
    strange: Array
    """Where the colour image shows, or could hide, a thing that gave no reading: a black post, or a doorway."""
    black_beside: Array
    """The part of that outside the holes, where parallax may put a black thing."""
    holes: Array
    things: Array
    """Holes that are no dropouts."""
    by_too_near: Array
    """Holes that lie closer to a cell that is too near than to any reading."""


def judge_holes(guide: Array, cells: Array, pixel_deg: float, parallax_px_m: Array | None) -> Filling:
    """A hole is a cell that has no reading or is too near. `pixel_deg` is the guide's.

    `parallax_px_m` is how far a point moves on the guide, across and down, for each unit of nearness.
    """
    holes = ~(cells > 0)
    height, width = guide.shape[:2]
    bin_px = max(_BIN_DEG / pixel_deg, 2)
    size = max(round(width / bin_px), 1), max(round(height / bin_px), 1)
    bin_deg, cell_bins = pixel_deg * width / size[0], size[0] / holes.shape[1]
    hole = 1 - _any_in_bin(~holes, size)
    distance_deg = np.minimum(cv2.distanceTransform(hole, cv2.DIST_L2, 3), sum(size)) * np.float32(bin_deg)
    samples = cv2.resize(guide, (2 * size[0], 2 * size[1]))
    radius = round(max(_SURROUNDINGS_DEG / bin_deg, _SURROUNDINGS_CELLS * cell_bins))
    colour = cv2.resize(samples, size, interpolation=cv2.INTER_AREA)
    strange = _strange(colour, hole, max(round(cell_bins), 1), min(radius, max(size)))

    cell_deg = bin_deg * cell_bins
    solid = without_dropouts(holes, cell_deg)
    silent = hiding = _any_in_bin(solid, size)
    if parallax_px_m is not None and solid.any():
        # A thing with no distance has an unknown parallax, so the guide may show it beside its hole.
        hiding = silent | swept(_off_outlines(silent, holes, cells, cell_deg), parallax_px_m / bin_px / _NEAREST_M)
    black = hiding & _may_be_black(samples, hole)
    by_too_near = np.zeros_like(holes)
    if (too_near := cells == -np.inf).any():
        by_too_near = fill_holes(np.where(holes & ~too_near, np.nan, too_near).astype(np.float32))[0] > 0
    strange, black_beside = (local_max(each).view(bool) for each in (strange | black, black & ~silent))
    return Filling(distance_deg, strange, black_beside, holes, solid, by_too_near)


def _any_in_bin(cells: Array, size: tuple[int, int]) -> Array:
    """1 where a bin has any of these cells."""
    around = np.ones((2 * int(cells.shape[1] / size[0] / 2) + 1,) * 2, np.uint8)
    return cv2.resize(cv2.dilate(cells.view(np.uint8), around), size, interpolation=cv2.INTER_NEAREST_EXACT)


def _off_outlines(bins: Array, holes: Array, cells: Array, cell_deg: float) -> Array:
    """Without the thin holes along a step in depth, where dense sensors discard their mixed pixels."""
    size = bins.shape[::-1]
    wide = _any_in_bin(in_squares(holes, max(round(PATCH_DEG / cell_deg), 1)), size)
    nearness = fill_holes(1 / resize_nearest(cells, *size))[0]
    bend = np.abs(nearness - cv2.blur(nearness, (3, 3)))  # 0 on a plane, however steep, and a third of a step
    by_step = local_max((3 * bend > (STEP - 1) * nearness).view(np.uint8))
    alone = in_lines(bins > by_step, _ALONE_BINS).view(np.uint8)
    return bins & (wide | cv2.dilate(alone, np.ones((5, 5), np.uint8)))  # a cable goes on across a step


def _may_be_black(samples: Array, hole: Array) -> Array:
    """Where the colour does not rule out a black thing: nowhere in the dark, or in a frame that is blown out."""
    grey = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)
    darkest = np.minimum.reduce([grey[row::2, column::2] for row in (0, 1) for column in (0, 1)])
    usual = cv2.mean(darkest, 1 - hole)[0]  # of what was measured, since the thing may fill most of the view
    return (darkest < max(_BLACK * usual, _BLACK_LEVEL)) | (usual > _BLOWN_LEVEL)


def _strange(colour: Array, hole: Array, cell: int, radius: int) -> Array:
    """`cell` and `radius` are in bins."""
    beside = cv2.dilate(hole, np.ones((2 * cell + 1,) * 2, np.uint8))
    index = np.flatnonzero(beside)
    values = colour.astype(np.float32)
    values = np.dstack([values, cv2.transform(values * values, np.ones((1, 3)))])

    def mean_within(reach: int, weight: Array) -> Array:
        side = (2 * reach + 1,) * 2
        total, count = (cv2.blur(each, side) for each in (values * weight[..., None], weight))
        return total.reshape(-1, 4).take(index, axis=0).T / (count.take(index) + 1e-6)

    inside = mean_within(cell, hole.astype(np.float32))[:3]
    around = mean_within(radius, np.where(beside, np.float32(_BORDER_WEIGHT) * (1 - hole), np.float32(1)))
    usual, own = around[:3], values.reshape(-1, 4).take(index, axis=0).T[:3]
    spread = np.sqrt(np.maximum(around[3] - (usual * usual).sum(0), 0))
    stands_out = np.linalg.norm(inside - usual, axis=0) > _USUAL_SPREADS * spread + _LEAST_CONTRAST
    strange = np.zeros(hole.shape, np.uint8)
    strange.put(index, stands_out & (((own - inside) ** 2).sum(0) < ((own - usual) ** 2).sum(0)))
    return strange
