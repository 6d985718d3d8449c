"""ToF depth as the colour camera would have measured it, on a grid of the sensor's own density.

Throwing samples forward leaves cracks, and looking them up backward needs the depth that is sought.
So samples are thrown forward only to propose depths for each cell, and the cell then looks itself up
in the ToF image, nearest proposal first. A cell where no proposal holds lies in an occlusion shadow.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array, fill_holes, local_max, local_min
from adads_ros.sensor.camera import Camera, Window, pixel_rays
from adads_ros.sensor.rig import Rig

_SAME_SURFACE = 1.05
_PARALLAX_TOLERANCE_CELLS = 0.6
_NAN = np.float32(np.nan)


@dataclass(frozen=True)
class DepthGrid:
    """The model's depth input: z in the colour camera's frame, with the field of view of `window`."""

    depth: Array
    window: Window
    rig: Rig | None = None
    """None if the ToF sees exactly what the colour camera sees."""

    @property
    def filled(self) -> Array:
        """`depth` with each hole given its nearest measurement."""
        return self._filling[0]

    @property
    def hole_distance_px(self) -> Array:
        """How many cells each cell is from a measurement."""
        return self._filling[1]

    @cached_property
    def _filling(self) -> tuple[Array, Array]:
        return fill_holes(self.depth)


def register(depth: Array, rig: Rig) -> DepthGrid:
    """Move `depth`, z in metres in the ToF camera, into the rectified colour camera."""
    columns, rows, z = rig.to_colour(_without_strays(depth, rig))
    window = rig.window(columns, rows)
    width, height = max(round(window.width / rig.pitch_px[0]), 1), max(round(window.height / rig.pitch_px[1]), 1)
    cells = rig.colour.cropped(window).resized(width, height)
    thrown = _throw(
        (columns - (window.left - 0.5)) * (width / window.width),
        (rows - (window.top - 0.5)) * (height / window.height),
        z,
        cells,
    )
    if np.isinf(thrown).all():
        raise AdadsError("no valid depth lies within the colour camera's view")
    grid = _look_up(thrown, z, cells, rig)
    # Resampling can step over a lone sample, and that sample may be an obstacle.
    missed = thrown * _SAME_SURFACE < local_min(np.fmin(grid, np.float32(np.inf)))
    return DepthGrid(np.where(missed, thrown, grid), window, rig)


def _without_strays(depth: Array, rig: Rig) -> Array:
    """Blank the pixels that mix the two sides of a step, where parallax would part them from its edge as a ghost.

    A slope has pixels between their neighbours too, but it goes on beyond them.
    """
    parallax_px_m = rig.baseline_m * max(rig.tof.fx, rig.tof.fy)
    if not parallax_px_m:
        return depth
    inverse = np.pad(1 / depth, 2, constant_values=np.nan)
    least_gap = _PARALLAX_TOLERANCE_CELLS / parallax_px_m
    suspects = np.flatnonzero(local_max(np.fmax(inverse, 0)) - inverse > least_gap)
    kept = np.pad(depth, 2)
    for step in (1, inverse.shape[1]):
        a, b, own, d, e = (inverse.take(suspects + offset * step) for offset in range(-2, 3))
        between = (np.maximum(b, d) - own > least_gap) & (own > np.minimum(b, d) * _SAME_SURFACE)
        kept.put(suspects[between & (np.abs(b - d) > 2 * (np.abs(a - b) + np.abs(d - e)))], _NAN)
    return kept[2:-2, 2:-2]


def _throw(columns: Array, rows: Array, z: Array, cells: Camera) -> Array:
    """The nearest sample that falls in each cell, or Inf. Coordinates count from the grid's outer corner."""
    inside = (columns >= 0) & (columns < cells.width) & (rows >= 0) & (rows < cells.height)
    nearest = np.full(cells.height * cells.width, np.inf, np.float32)
    np.minimum.at(nearest, rows[inside].astype(np.intp) * cells.width + columns[inside].astype(np.intp), z[inside])
    return nearest.reshape(cells.height, cells.width)


def _look_up(thrown: Array, z: Array, cells: Camera, rig: Rig) -> Array:
    x, y = pixel_rays(cells)
    sampler = _Sampler(z)
    parallax_cells_m = rig.baseline_m * max(cells.fx, cells.fy)

    def attempt(x: Array, y: Array, proposal: Array) -> tuple[Array, Array]:
        found, in_view = sampler.at(*rig.to_tof(x, y, proposal))
        holds = np.abs(1 / found - 1 / proposal) * parallax_cells_m < _PARALLAX_TOLERANCE_CELLS
        # A hole in a near surface stays a hole, or the background would show through it.
        return np.where(holds, found, _NAN), holds | (in_view & np.isnan(found))

    grid, settled = attempt(x, y, local_min(thrown))
    for proposal in (thrown, local_max(np.where(np.isinf(thrown), 0, thrown))):
        retry = ~settled & (proposal > 0) & np.isfinite(proposal)
        grid[retry], settled[retry] = attempt(x[retry], y[retry], proposal[retry])
    return grid


class _Sampler:
    """Reads an image between its pixels: bilinear within a surface, and the nearest pixel at edges and holes."""

    def __init__(self, z: Array) -> None:
        self._height, self._width = z.shape
        self._inverse = cv2.copyMakeBorder(1 / z, 1, 1, 1, 1, cv2.BORDER_REPLICATE).ravel()  # linear on a plane

    def at(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """The values, and whether each place is in the image at all."""
        in_view = (columns >= -0.5) & (columns < self._width - 0.5) & (rows >= -0.5) & (rows < self._height - 0.5)
        columns, rows = np.where(in_view, columns + 1, 0), np.where(in_view, rows + 1, 0)
        left, top, stride = np.floor(columns), np.floor(rows), self._width + 2
        across, down = columns - left, rows - top
        index = top.astype(np.intp) * stride + left.astype(np.intp)
        a, b, c, d = (self._inverse[offset:].take(index) for offset in (0, 1, stride, stride + 1))
        upper = a + (b - a) * across
        blended = upper + (c + (d - c) * across - upper) * down
        least, most = np.minimum(np.minimum(a, b), np.minimum(c, d)), np.maximum(np.maximum(a, b), np.maximum(c, d))
        nearest = self._inverse.take(index + (across >= 0.5) + stride * (down >= 0.5))
        return np.where(in_view, 1 / np.where(most < least * _SAME_SURFACE, blended, nearest), _NAN), in_view
