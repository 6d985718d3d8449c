"""How well one frame's depth outlines lie on its colour edges, after every turn of up to 14 degrees."""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges, depth_edges
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array, resize_nearest, shrunk
from adads_ros.maps.edges import doubled_angle

_STEPS_ACROSS, _STEPS_A_CELL, _REACH_DEG = 144, 4, 14
_LEAST_OUTLINE = 0.4  # its length, as a share of the frame's longer side
_LEAST_RELIEF = 0.012  # a table's standard deviation. Noise in the dark gives less
_BACKGROUND = 11  # steps, over which walls and shelves that merely run the same way agree


@dataclass(frozen=True)
class Correlation:
    """For each quarter of the frame, so that a roll or a wrong focal length shows too. Lengths are in steps."""

    tables: Array
    """[4, shifts down, shifts across]. They sum to 1 if every outline lands on a lone edge of its own direction."""
    centres: Array
    """[4]: where each quarter's outlines are, from the middle of the frame, as complex numbers."""
    layers: Array
    """[2, shifts down, shifts across]: the same sum, divided into the nearer outlines and the farther."""
    nearness: Array
    """[2]: 1 / z of each layer's outlines."""


def table_camera(camera: Camera, cells: Array) -> Camera:
    """The guide's camera at the size at which the two are compared. Its pixel is one step of the tables."""
    scale = min(_STEPS_ACROSS / max(camera.size), _STEPS_A_CELL * cells.shape[1] / camera.width, 1)
    return camera.resized(*(max(round(side * scale), 2) for side in camera.size))


def correlate(guide: Array, cells: Array, camera: Camera) -> Correlation | None:
    """`camera` is a `table_camera`. None for darkness, a bare wall or a sensor that shows too little."""
    if min(camera.size) < 2 * _BACKGROUND:
        return None
    across, down, weight = depth_edges(cells, camera.size, camera.width / cells.shape[1])
    width_steps = max(camera.width / cells.shape[1], 2)
    if weight.sum() < _LEAST_OUTLINE * max(camera.size) * width_steps:
        return None
    weight /= weight.sum()
    directions = doubled_angle(across, down)

    reach = min(round(_REACH_DEG / camera.pixel_deg), max(camera.size) // 3)
    shape = [cv2.getOptimalDFTSize(side + reach) for side in camera.shape]
    shifts = np.arange(-reach, reach + 1)
    colour = spectrum(cv2.merge(colour_edges(shrunk(guide, camera.size))), shape)

    def table(weights: Array) -> Array:
        outlines = spectrum(cv2.merge([each * weights for each in directions]), shape)
        scores = cv2.idft(cv2.mulSpectrums(colour, outlines, 0, conjB=True), flags=cv2.DFT_SCALE)[..., 0]
        scores = scores.take(shifts, axis=0).take(shifts, axis=1)
        return scores - cv2.blur(scores, (_BACKGROUND,) * 2)

    def mean(values: Array, part: Array) -> float:
        return float(np.average(values[part], weights=weight[part] + 1e-9))

    x, y = (each - side // 2 for each, side in zip(cv2.split(camera.pixels), camera.size, strict=True))
    quarters = [rows & columns for rows in (y < 0, y >= 0) for columns in (x < 0, x >= 0)]
    tables = np.stack([table(weight * quarter) for quarter in quarters])
    if tables.sum(0).std() <= _LEAST_RELIEF:
        return None
    centres = np.array([complex(mean(x, quarter), mean(y, quarter)) for quarter in quarters])
    beside = np.ones((2 * round(width_steps) + 1,) * 2, np.uint8)
    nearness = cv2.dilate(np.fmax(1 / resize_nearest(cells, *camera.size), 0), beside)
    is_near = nearness > np.average(nearness, weights=weight)
    near, parts = table(weight * is_near), [part if part.any() else ~part for part in (is_near, ~is_near)]
    return Correlation(
        tables, centres, np.stack([near, tables.sum(0) - near]), np.array([mean(nearness, part) for part in parts])
    )


def spectrum(field: Array, shape: list[int]) -> Array:
    below, beside = shape[0] - field.shape[0], shape[1] - field.shape[1]
    return cv2.dft(cv2.copyMakeBorder(field, 0, below, 0, beside, cv2.BORDER_CONSTANT))
