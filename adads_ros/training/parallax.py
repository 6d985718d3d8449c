"""What registration leaves of a ToF beside the colour camera: ragged outlines, and shadows on one side of things."""

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.sensor.arrays import local_max, local_min
from adads_ros.training.scenes.shapes import log_uniform

_SAME_SURFACE = 1.05


def registered(truth: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """A reading of `truth` on a grid of `cells`, with 0 where nothing was measured."""
    low = _through_another_lattice(truth, cells, rng)
    holes = shadows(low, rng)
    if rng.random() < 0.5:  # mixed pixels that parallax would have parted from their edge
        holes |= (low > 1.1 * local_min(low)) & (1.3 * low < local_max(low))
    if rng.random() < 0.55:  # a simulator has no noise
        low = low * (1 + rng.standard_normal(cells, np.float32) * log_uniform(rng, 0.001, 0.015))
        holes |= rng.random(cells) < log_uniform(rng, 0.001, 0.05)
    return np.where(holes & ~holes.all(), 0, low).astype(np.float32)


def _through_another_lattice(truth: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """At an edge, a cell takes the nearest of the sensor's own pixels, which are shifted and rolled against it."""
    pitch = np.divide(truth.shape, cells)
    read = truth
    if rng.random() < 0.6:
        footprint = tuple(int(side) | 1 for side in pitch[::-1])
        read = cv2.blur(1 / truth, footprint) / cv2.blur(truth**-2, footprint)
    y, x = np.indices(cells)
    roll = np.exp(1j * (rng.normal(0, 0.03) if rng.random() < 0.5 else rng.uniform(0, np.pi))) * rng.uniform(0.95, 1.05)
    shift = complex(*rng.random(2))
    nearest = (np.round((x + 1j * y) * roll + shift) - shift) / roll

    def at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        down, across = ((np.array([rows, columns]) + 0.5) * pitch[:, None, None] - 0.5).astype(np.float32)
        return cv2.remap(read, across, down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    centred, taken = at(y, x), at(nearest.imag, nearest.real)
    return np.where(np.maximum(taken / centred, centred / taken) > _SAME_SURFACE, taken, centred)


def shadows(low: np.ndarray, rng: Generator) -> np.ndarray:
    """The cells that something nearer hides from the ToF."""
    inverse, widest = 1 / low, min(rng.uniform(0.3, 6), min(low.shape) / 3)
    parallax = widest / max(np.ptp(inverse), 0.4 * inverse.mean())
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.3)
    hidden = np.zeros(low.shape, bool)
    for step in range(1, int(widest + 1.5)):
        move = np.array([[1, 0, step * np.cos(angle)], [0, 1, step * np.sin(angle)]])
        nearer = cv2.warpAffine(inverse, move, low.shape[::-1], flags=cv2.INTER_NEAREST)
        hidden |= (nearer - inverse) * parallax > step - 0.5
    return hidden
