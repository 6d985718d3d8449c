"""Pictures for people. All are uint8 RGB, and black where there is no answer."""

import cv2
import numpy as np

from adads_ros.geometry.registration import DepthGrid
from adads_ros.maps.arrays import Array, fill_holes, resize_nearest
from adads_ros.maps.edges import edges

FULL_UNCERTAINTY = 0.1
"""The share of depth at which the uncertainty preview is brightest."""
_EDGE_COLOUR = (0, 255, 0)


def depth_range_m(depth: Array) -> tuple[float, float]:
    """Near and far limits for a colour scale, ignoring outliers."""
    values = depth[np.isfinite(depth)]
    if values.size == 0:
        return 1.0, 2.0
    near, far = np.percentile(values[:: 1 + values.size // 5000], [1, 99])
    return float(near), float(max(far, near * 1.1))


def depth_preview(depth: Array, range_m: tuple[float, float] | None = None) -> Array:
    """Near is red and far is blue, in equal steps of ratio."""
    near, far = range_m or depth_range_m(depth)
    return colourise(np.log(far / depth) / float(np.log(far / near)), cv2.COLORMAP_TURBO)


def uncertainty_preview(uncertainty: Array, depth: Array) -> Array:
    """Purple is certain and yellow is `FULL_UNCERTAINTY` of the depth, on a scale that never changes."""
    return colourise(np.sqrt(uncertainty / depth / FULL_UNCERTAINTY), cv2.COLORMAP_VIRIDIS)


def colourise(shares: Array, colour_map: int) -> Array:
    """Values from 0 to 1 in one of OpenCV's colour maps, and NaN in black."""
    palette = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], colour_map)[0, :, ::-1].copy()
    palette[0] = 0
    return palette.take(np.where(np.isnan(shares), 0, np.clip(shares, 0, 1) * 254 + 1).astype(np.uint8), axis=0)


def overlay(rgb: Array, grid: DepthGrid) -> Array:
    """The measured depth's edges in green on the colour image, which is dimmed where nothing was measured."""
    size = grid.window.size
    picture = rgb // 2
    inside = picture[grid.window.slices]
    np.copyto(inside, rgb[grid.window.slices], where=resize_nearest(np.isfinite(grid.depth), *size)[..., None])
    # An occlusion shadow belongs to the background, so the edge is drawn where the near surface ends.
    filled, hole_distance_px = fill_holes(grid.depth)
    behind = np.where(np.isnan(grid.depth), cv2.dilate(np.fmax(filled, 0), np.ones((7, 7), np.uint8)), grid.depth)
    inside[edges(resize_nearest(behind, *size)) & resize_nearest(hole_distance_px < 2, *size)] = _EDGE_COLOUR
    return picture
