"""How well the ToF's depth edges lie on the colour's edges, after each of a table of small shifts.

Directions are doubled angles, so it does not matter which side of an edge is brighter.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, fill_holes
from adads_ros.maps.edges import STEP, doubled_angle, steepness

REACH = 7
"""Of the table, in steps. A step is two pixels, or a 400th of the diagonal if that is more."""
_LEAST_STEP_PX, _DIAGONAL_STEPS = 2, 400
_MAX_CELL_STEPS = 12  # a coarser cell cannot place an edge within the reach
_MAX_POINTS, _LEAST_WEIGHT = 1600, 0.1
_FAINT_COLOUR = 12.0  # a Sobel response that a camera's noise gives
_SLOPE_MARGIN = 1.3  # interpolation rings where a floor meets a wall
_TILE_STEPS, _TILE_CELLS = 16, 3  # a tile's side is the larger


@dataclass(frozen=True)
class Outlines:
    """N points on the ToF's depth edges, in the order of their tiles. The points of one tile are one witness."""

    scores: Array
    """[N, shifts down, shifts across]. A point's weight, if it lands on a lone colour edge of its own direction."""
    weights: Array
    points: Array
    """[N, 2], as shares of the frame's width and height."""
    normals: Array
    """[N, 2], pointing from near to far."""
    tiles: Array
    """[N, 2]: the column and row of each point's tile."""
    step_px: Array
    """Across and down."""

    def after(self, shifts: Array) -> Array:
        """[..., N]: each point's score after shifts [..., N, 2] of its own, in steps."""
        count, side = self.scores.shape[:2]
        columns, rows = np.moveaxis((shifts + REACH).clip(0, side - 1), -1, 0)
        at = warp.coordinates(columns, rows + side * np.arange(count))
        return warp.sample(self.scores.reshape(-1, side), at.reshape(-1, count, 2)).reshape(columns.shape)

    def by_tile(self, values: Array) -> Array:
        """The sums of `values` [N, ...] over each tile that has points."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.tiles, axis=0, prepend=-1).any(1)))


def find_outlines(guide: Array, cells: Array) -> Outlines | None:
    """For a colour image and depth with one view. None if the ToF is too coarse, or shows no edge."""
    height, width = guide.shape[:2]
    step_px = max(_LEAST_STEP_PX, np.hypot(width, height) / _DIAGONAL_STEPS)
    size = round(width / step_px / 2), round(height / step_px / 2)  # depth is read at every other step
    cell_steps = max(width / cells.shape[1], height / cells.shape[0]) / step_px
    if cell_steps > _MAX_CELL_STEPS or min(size) < _TILE_STEPS:
        return None
    across, down, weight = depth_edges(cells, size, cell_steps / 2)
    found = np.flatnonzero(weight > _LEAST_WEIGHT)
    if len(found) < _TILE_STEPS:
        return None
    found = np.random.default_rng(0).permutation(found)[:_MAX_POINTS]
    pixels = np.stack(np.divmod(found, size[0])[::-1], axis=1)
    tiles = (2 * pixels // max(_TILE_STEPS, _TILE_CELLS * cell_steps)).astype(np.intp)
    found, pixels, tiles = (each[np.lexsort(tiles.T)] for each in (found, pixels, tiles))

    small = cv2.resize(
        guide, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_AREA if step_px == 2 else cv2.INTER_LINEAR
    )
    fields = (cv2.blur(field, (4, 4), anchor=(1, 1)) for field in colour_edges(small))  # now centred as the depth is
    x, y, weights = across.take(found), down.take(found), weight.take(found)
    scores, sines = (
        sliding_window_view(np.pad(field, REACH), (2 * REACH + 1,) * 2)[2 * pixels[:, 1], 2 * pixels[:, 0]]
        for field in fields
    )
    cosine, sine = doubled_angle(x, y)
    scores *= (cosine * weights)[:, None, None]
    sines *= (sine * weights)[:, None, None]
    scores += sines
    points, steps_px = (pixels + 0.5) / size, np.divide((width, height), size) / 2
    normals = np.stack([x, y], 1) / np.hypot(x, y)[:, None]
    return Outlines(scores, weights, points.astype(np.float32), normals, tiles, steps_px.astype(np.float32))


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
    slope = steepness(nearness, side, border=side // 4 + 1)[1] / nearness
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
