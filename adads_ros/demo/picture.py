"""Input and results side by side."""

import cv2
import numpy as np

from adads_ros.demo.stills import Answer
from adads_ros.evaluation.baselines import bicubic
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline import previews

_PANEL_WIDTH_PX, _CAPTION_PX, _COLUMNS = 480, 30, 3


def comparison(answer: Answer, truth: Array | None = None) -> Array:
    """Six panels, with depth on one colour scale. Without truth, the overlay takes its place."""
    range_m = previews.depth_range_m(answer.depth)
    rows, columns = answer.measured.shape

    def coloured(depth: Array) -> Array:
        return previews.depth_preview(depth, range_m)

    check = ("ToF edges on colour", answer.overlay) if truth is None else ("truth", coloured(truth))
    panels = [
        ("colour", answer.rgb),
        (f"input, {columns}x{rows}", coloured(answer.measured)),
        ("bicubic", coloured(bicubic(answer.rgb, answer.measured))),
        (f"ours, red {range_m[0]:.2f} m to blue {range_m[1]:.2f} m", coloured(answer.depth)),
        check,
        ("uncertainty, yellow is 10% of depth", previews.uncertainty_preview(answer.uncertainty, answer.depth)),
    ]
    height = min(max(round(_PANEL_WIDTH_PX * answer.rgb.shape[0] / answer.rgb.shape[1]), 1), 4 * _PANEL_WIDTH_PX)
    tiles = [_tile(caption, pixels, height) for caption, pixels in panels]
    return np.vstack([np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)])


def _tile(caption: str, pixels: Array, height: int) -> Array:
    if pixels.shape[1] > _PANEL_WIDTH_PX:
        pixels = cv2.resize(pixels, (_PANEL_WIDTH_PX, height), interpolation=cv2.INTER_AREA)
    margins = ((_CAPTION_PX, 2), (2, 2), (0, 0))
    tile = np.pad(resize_nearest(pixels, _PANEL_WIDTH_PX, height), margins, constant_values=255)
    cv2.putText(tile, caption, (4, _CAPTION_PX - 9), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)
    return tile
