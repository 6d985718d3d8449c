"""How well one frame's depth outlines lie on its colour edges, after every turn of up to 14 degrees."""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges, depth_edges
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array, resize_nearest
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
    """[4, 2]: where each quarter's outlines are, from the middle of the frame."""
    layers: Array
    """[2, shifts down, shifts across]: the same sum, divided into the nearer outlines and the farther."""
    nearness: Array
    """[2]: 1 / z of each layer's outlines."""


def table_camera(camera: Camera, cells: Array) -> Camera:
    """The guide's camera at the size at which the two are compared. Its pixel is one step of the tables."""
    scale = min(_STEPS_ACROSS / max(camera.size), _STEPS_A_CELL * cells.shape[1] / camera.width, 1)
    return camera.resized(*(max(round(side * scale), 2) for side in camera.size))


def shrunk(guide: Array, camera: Camera) -> Array:
    return cv2.resize(
        cv2.resize(guide, (3 * camera.width, 3 * camera.height)), camera.size, interpolation=cv2.INTER_AREA
    )


def correlate(guide: Array, cells: Array, camera: Camera) -> Correlation | None:
    """`guide` has the size of `camera`. None for darkness, a bare wall or a sensor that shows too little."""
    if min(camera.size) < 2 * _BACKGROUND:
        return None
    across, down, weight = depth_edges(cells, camera.size, camera.width / cells.shape[1])
    width_steps = max(camera.width / cells.shape[1], 2)
    if weight.sum() < _LEAST_OUTLINE * max(camera.size) * width_steps:
        return None
    outlines = np.dstack(doubled_angle(across, down)) * (weight / weight.sum())[..., None]

    reach = min(round(_REACH_DEG / camera.pixel_deg), max(camera.size) // 3)
    shape = [cv2.getOptimalDFTSize(side + reach) for side in camera.shape]
    spectrum = _spectrum(np.dstack(colour_edges(guide)), shape)

    def table(shares: Array) -> Array:
        product = cv2.mulSpectrums(spectrum, _spectrum(outlines * shares[..., None], shape), 0, conjB=True)
        scores = np.roll(cv2.idft(product, flags=cv2.DFT_SCALE)[..., 0], (reach, reach), (0, 1))
        scores = scores[: 2 * reach + 1, : 2 * reach + 1]
        return scores - cv2.blur(scores, (_BACKGROUND,) * 2)

    def mean(values: Array, part: Array) -> Array:
        return np.average(values[part], axis=0, weights=weight[part] + 1e-6)

    is_right, is_low = np.moveaxis(camera.pixels >= np.array(camera.size) // 2, 2, 0)
    quarters = [(is_low == low) & (is_right == right) for low in (False, True) for right in (False, True)]
    tables = np.stack([table(quarter) for quarter in quarters])
    if tables.sum(0).std() <= _LEAST_RELIEF:
        return None
    centres = np.stack([mean(camera.pixels, quarter) for quarter in quarters]) - np.divide(camera.size, 2)
    beside = np.ones((2 * round(width_steps) + 1,) * 2, np.uint8)
    nearness = cv2.dilate(np.fmax(1 / resize_nearest(cells, *camera.size), 0), beside)
    is_near = nearness > np.average(nearness, weights=weight)
    near, parts = table(is_near), [part if part.any() else ~part for part in (is_near, ~is_near)]
    return Correlation(
        tables, centres, np.stack([near, tables.sum(0) - near]), np.array([mean(nearness, part) for part in parts])
    )


def _spectrum(field: Array, shape: list[int]) -> Array:
    padded = np.zeros((*shape, 2), np.float32)
    padded[: field.shape[0], : field.shape[1]] = field
    return cv2.dft(padded)
