"""Rough poses, from a guess that may be far out. A correlation tries every pan and tilt at once."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from adads_ros.extrinsics.geometry import SHIFT, TURN, pixels_and_normals
from adads_ros.extrinsics.views import LEVELS, View
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array

MAX_TURN_DEG = 14
_ROLLS_DEG = (0, -4, 4, -8, 8)
_SHIFTS_M = (0, -0.07, 0.07)
_MAX_VIEWS, _PLACE_DEG = 20, 1.3


def rough_values(
    views: Sequence[View], guess: Array, rotation: Array, colour: Camera, count: int
) -> list[tuple[float, Array]]:
    """The best few, each with its score."""
    views = views[:: -(-len(views) // _MAX_VIEWS)]
    level = int(np.clip(round(np.log2(_PLACE_DEG / colour.pixel_deg)) - 1, 0, LEVELS - 1))
    height, width = views[0].edges[level].shape[:2]
    small = colour.resized(width, height)
    reach = round(MAX_TURN_DEG / small.pixel_deg)
    shape = [cv2.getOptimalDFTSize(side + 2 * reach) for side in (height, width)]
    spectra = [_spectrum(view.edges[level], shape) for view in views]
    found = []
    for roll_deg, x_m, y_m in product(_ROLLS_DEG, _SHIFTS_M, _SHIFTS_M):
        values = guess.copy()
        values[TURN][2] += np.radians(roll_deg)
        values[SHIFT][:2] += x_m, y_m
        total = sum(
            cv2.mulSpectrums(
                spectrum, cv2.dft(_drawn(view.points, values, rotation, small, shape, reach)), 0, conjB=True
            )
            for view, spectrum in zip(views, spectra, strict=True)
        )
        table = np.roll(cv2.idft(np.asarray(total))[..., 0], (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        table = cv2.subtract(table, cv2.blur(table, (9, 9)))  # walls and shelves that merely run the same way
        down, across = np.subtract(np.unravel_index(table.argmax(), table.shape), reach)
        values[TURN][:2] += -np.arctan(down / small.fy), np.arctan(across / small.fx)
        found.append((float(table.max()), values))
    return sorted(found, key=lambda each: -each[0])[:count]


def _spectrum(edges: Array, shape: list[int]) -> Array:
    padded = np.zeros((*shape, 2), np.float32)
    padded[: edges.shape[0], : edges.shape[1]] = cv2.GaussianBlur(edges, (0, 0), 0.6)
    return cv2.dft(padded)


def _drawn(points: Array, values: Array, rotation: Array, camera: Camera, shape: list[int], reach: int) -> Array:
    """The doubled angles of the outlines, wrapped around where they lie just outside the image."""
    pixels, normals = pixels_and_normals(points, values, rotation, camera)
    near = warp.is_inside(pixels.astype(np.float32), *camera.size, -reach)
    (columns, rows), (x, y) = np.rint(pixels[near]).astype(np.intp).T, normals[near].T
    index = rows % shape[0] * shape[1] + columns % shape[1]
    fields = [np.bincount(index, points[5, near] * part, shape[0] * shape[1]) for part in (x * x - y * y, 2 * x * y)]
    return np.stack(fields, axis=1).reshape(*shape, 2).astype(np.float32)
