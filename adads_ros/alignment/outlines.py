"""How well the ToF's depth edges lie on the colour's edges, after each of a table of small shifts.

Directions are doubled angles, so it does not matter which side of an edge is brighter.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, fill_holes, padded, shrunk
from adads_ros.maps.edges import STEP, doubled_angle, steepness

REACH = 4
"""Of the table, in steps. A step is four pixels, or a 200th of the diagonal if that is more."""
_LEAST_STEP_PX, _DIAGONAL_STEPS = 4, 200
_MAX_CELL_STEPS = 6  # a coarser cell cannot place an edge within the reach
_MAX_POINTS, _LEAST_WEIGHT = 1600, 0.1
_FAINT_COLOUR = 12.0  # a Sobel response that a camera's noise gives
_SLOPE_MARGIN = 1.3  # interpolation rings where a floor meets a wall
_TILE_STEPS, _TILE_CELLS = 8, 3  # a tile's side is the larger


@dataclass(frozen=True)
class Tiles:
    """The T squares of a frame that have depth edges. Each is one witness."""

    tables: Array
    """[T, shifts down, shifts across]: the sums of their points' scores."""
    weights: Array
    centres: Array
    """[T, 2], as shares of the frame's width and height."""
    is_odd: Array
    """They alternate as a chessboard's do."""

    def after(self, shifts: Array) -> Array:
        """Each one's score after a shift [T, 2] of its own."""
        side = 2 * REACH + 1
        columns, rows = (shifts + REACH).clip(1, side - 2).T
        at = warp.coordinates(columns, rows + side * np.arange(len(rows)))
        return warp.sample(self.tables.reshape(-1, side), at[None], cv2.INTER_CUBIC)[0]


@dataclass(frozen=True)
class Outlines:
    """N points on the ToF's depth edges, tile by tile. Each scores by the colour edge of its own direction under it."""

    colour: Array
    """[rows, columns, 2]: `colour_edges`, with a pixel for each step."""
    points: Array
    """[N, 2]: their columns and rows there."""
    normals: Array
    """[N, 2], pointing from near to far."""
    weights: Array
    in_tile: Array
    """[N, 2]: the column and row of each one's tile."""

    def score(self, shifts: Array) -> Array:
        """[K]: that of all the points, after each of K sets of shifts [K, N, 2]."""
        return np.einsum("knc,nc->k", warp.sample(self.colour, self.points + shifts), self._directions)

    def tiles(self) -> Tiles:
        columns, rows = self.points.T.astype(np.intp)
        firsts = np.flatnonzero(np.diff(self.in_tile @ (1, self.colour.shape[1]), prepend=-1))
        colour = padded(self.colour, REACH, 0).view(np.complex64)[..., 0]
        scores = sliding_window_view(colour, (2 * REACH + 1,) * 2)[rows, columns]
        scores *= self._directions.view(np.complex64).conj()[..., None]  # the real part is the dot product
        tables, weights, shares = (np.add.reduceat(each, firsts) for each in (scores.real, self.weights, self.shares))
        is_odd = self.in_tile[firsts].sum(1) % 2 == 1
        return Tiles(tables, weights, shares / np.diff(firsts, append=len(rows)).astype(np.float32)[:, None], is_odd)

    @property
    def shares(self) -> Array:
        """The points, as shares of the frame's width and height."""
        return (self.points + 0.5) / np.array(self.colour.shape[1::-1], np.float32)

    @cached_property
    def _directions(self) -> Array:
        return np.stack(doubled_angle(*self.normals.T), 1) * self.weights[:, None]


def find_outlines(guide: Array, cells: Array) -> Outlines | None:
    """For a colour image and depth with one view. None if the ToF is too coarse, or shows no edge."""
    height, width = guide.shape[:2]
    step_px = max(_LEAST_STEP_PX, math.hypot(width, height) / _DIAGONAL_STEPS)
    size = round(width / step_px), round(height / step_px)
    cell_steps = max(width / cells.shape[1], height / cells.shape[0]) / step_px
    if cell_steps > _MAX_CELL_STEPS or min(size) < 2 * _TILE_STEPS:
        return None
    across, down, weight = depth_edges(cells, size, cell_steps)
    found = np.flatnonzero(weight > _LEAST_WEIGHT)
    if not found.size:
        return None
    found = np.random.default_rng(0).permutation(found)[:_MAX_POINTS]
    pixels = np.stack([found % size[0], found // size[0]], 1)
    in_tile = pixels // round(max(_TILE_STEPS, _TILE_CELLS * cell_steps))
    order = np.argsort(in_tile @ (1, size[0]))
    x, y, weights = (each.take(found[order]) for each in (across, down, weight))
    colour, normals = cv2.merge(colour_edges(shrunk(guide, size))), np.stack([x, y], 1) / np.hypot(x, y)[:, None]
    return Outlines(colour, pixels[order].astype(np.float32), normals, weights, in_tile[order])


def depth_edges(cells: Array, size: tuple[int, int], cell_px: float) -> tuple[Array, Array, Array]:
    """The gradient of log depth at this size, without the slope of surfaces, and a weight from 0 to 1."""
    if cell_px < 0.5:
        cells = cv2.resize(cells, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST_EXACT)
        cell_px = 0.5
    # A hole beside a step is most often a shadow on the background, so the near side ends with its readings.
    holes = np.isnan(cells)
    around = np.ones((2 * max(round(2 / cell_px), 1) + 1,) * 2, np.uint8)
    behind = cv2.morphologyEx(
        np.fmin(cells, np.float32(np.inf)), cv2.MORPH_OPEN, around, borderType=cv2.BORDER_REPLICATE
    )
    wide = np.isinf(behind)
    filled = fill_holes(np.where(holes & ~wide, behind, cells))[0]
    kernel = cv2.INTER_AREA if cell_px < 1 else cv2.INTER_CUBIC
    log_depth = cv2.resize(np.log(filled), size, interpolation=kernel)
    width = max(cell_px, 1.5)
    detail = cv2.GaussianBlur(log_depth, (0, 0), 0.6, borderType=cv2.BORDER_REPLICATE)
    across, down = (cv2.Sobel(detail, cv2.CV_32F, *axis, scale=width / 8) for axis in ((1, 0), (0, 1)))
    side, nearness = 2 * round(2 * width) + 1, np.exp(-detail)
    slope = steepness(nearness, side, border=side // 4 + 1) / nearness
    jump = np.maximum(cv2.magnitude(across, down) - _SLOPE_MARGIN * width * slope, 0)
    # A high step is wide at its foot, so each is measured against its own crest.
    crest = np.maximum(cv2.dilate(jump, np.ones((side // 2 | 1,) * 2, np.uint8)), STEP - 1)
    missing = cv2.resize(cv2.blur(holes.astype(np.float32), (3, 3)) + cv2.dilate(wide.view(np.uint8), around), size)
    measured = np.clip(2 - 3 * missing, 0, 1)
    return across, down, (jump / crest) ** 2 * measured


def colour_edges(small: Array) -> tuple[Array, Array]:
    """The cosine and the sine of twice the gradient's angle, each times its strength against the local contrast."""
    across, down = (cv2.Sobel(small, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    mean = np.full((1, 3), 1 / 3)
    xx, yy, xy = (cv2.transform(a * b, mean) for a, b in ((across, across), (down, down), (across, down)))
    energy = xx + yy
    contrast = (energy + cv2.blur(energy, (9, 9))) / 2 + _FAINT_COLOUR**2
    return (xx - yy) / contrast, 2 * xy / contrast
