"""How well one frame's depth outlines lie on its colour edges, after every turn of up to 14 degrees."""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import colour_edges, depth_edges, directions
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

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
    outlines = np.dstack(directions(across, down)) * (weight / weight.sum())[..., None]

    reach = min(round(_REACH_DEG / camera.pixel_deg), max(camera.size) // 3)
    shape = [cv2.getOptimalDFTSize(side + reach) for side in camera.shape]
    spectrum, tables, centres = (
        _spectrum(np.dstack(colour_edges(guide)), shape, np.s_[: camera.height, : camera.width]),
        [],
        [],
    )
    rows, columns = ((slice(0, side // 2), slice(side // 2, side)) for side in camera.shape)
    for quarter in ((row, column) for row in rows for column in columns):
        product = cv2.idft(
            cv2.mulSpectrums(spectrum, _spectrum(outlines, shape, quarter), 0, conjB=True), flags=cv2.DFT_SCALE
        )
        table = np.roll(product[..., 0], (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        tables.append(table - cv2.blur(table, (_BACKGROUND,) * 2))
        own = weight[quarter][..., None] + 1e-6
        centres.append((camera.pixels[quarter] * own).sum((0, 1)) / own.sum() - np.divide(camera.size, 2))
    return Correlation(np.stack(tables), np.stack(centres)) if np.sum(tables, 0).std() > _LEAST_RELIEF else None


def _spectrum(field: Array, shape: list[int], part: tuple[slice, slice]) -> Array:
    padded = np.zeros((*shape, 2), np.float32)
    padded[part] = field[part]
    return cv2.dft(padded)
