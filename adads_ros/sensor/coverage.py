"""Where an estimate rests on a measurement. Elsewhere there is no answer."""

import cv2
import numpy as np

from adads_ros.sensor.arrays import Array, local_max, local_min, resize_nearest
from adads_ros.sensor.registration import DepthGrid
from adads_ros.sensor.rig import Rig

_MAX_FILL_SHARE = 0.06  # three pixels of an 8x8 ranger would be most of its view
_DOUBT_PER_CELL = 0.02
_LATTICE_PX = 6
_VIEW_MARGIN_PX = 1.0


def answerable(grid: DepthGrid, fill_px: float) -> Array:
    """For each pixel of the grid's window: is it in the ToF's view, and within `fill_px` cells of a measurement?"""
    reach = min(fill_px, max(1.5, _MAX_FILL_SHARE * max(grid.depth.shape)))
    covered = resize_nearest(grid.hole_distance_px <= reach, grid.window.width, grid.window.height)
    return covered if grid.rig is None else covered & _in_view(grid, grid.rig)


def least_relative_uncertainty(grid: DepthGrid) -> Array:
    """A floor under the model's uncertainty that rises into each hole, as a share of depth."""
    return cv2.resize(grid.hole_distance_px * _DOUBT_PER_CELL, (grid.window.width, grid.window.height))


def _in_view(grid: DepthGrid, rig: Rig) -> Array:
    """The view's outline moves with depth, so test the nearest and the farthest surface around each place.

    The distance to the outline is smooth, which lets a coarse lattice place it to within a pixel.
    """
    window = grid.window
    width, height = 2 + window.width // _LATTICE_PX, 2 + window.height // _LATTICE_PX
    columns = np.linspace(0, window.width - 1, width, dtype=np.float32)
    rows = np.linspace(0, window.height - 1, height, dtype=np.float32)
    x, y = rig.colour.cropped(window).unproject(columns[None], rows[:, None])
    margins = [
        rig.tof.margin_px(*rig.to_tof(x, y, resize_nearest(extreme(grid.filled), width, height)))
        for extreme in (local_min, local_max)
    ]
    margin = np.fmax(np.minimum(*margins), np.float32(-1e3))
    from_lattice = np.array([[columns[1], 0, 0], [0, rows[1], 0]], np.float64)
    margin = cv2.warpAffine(margin, from_lattice, (window.width, window.height), borderMode=cv2.BORDER_REPLICATE)
    # Without parallax the outline is exact, and needs no margin.
    return margin * min(rig.pitch_px) > (_VIEW_MARGIN_PX if rig.baseline_m else 0)
