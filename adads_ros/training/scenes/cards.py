"""Plain cards before a plain wall, as a simulator or a bare room shows them: no texture, and steps of any height."""

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.training.scenes.shapes import log_uniform


def cards(size: tuple[int, int], rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """uint8 RGB and float32 depth, of these rows and columns."""
    y, x = np.indices(size, np.float32) / max(size) - 0.5

    def card_at(distance: float) -> np.ndarray:
        return plane(size, distance, rng.uniform(-0.4, 0.4, 2) * (rng.random() < 0.5))

    wall_m, wall_colour = log_uniform(rng, 1, 8), rng.integers(0, 256, 3)
    rgb, depth = np.full((*size, 3), wall_colour, np.uint8), card_at(wall_m)
    highest_step = 4 if rng.random() < 0.7 else 150  # from 0.2 m to 30 m
    with_floor = rng.random() < 0.4
    if with_floor:  # at a grazing angle, as a low robot sees it: as steep as a step, and yet smooth
        roll = rng.normal(0, 0.1) if rng.random() < 0.5 else 0
        nearness = (y + roll * x - rng.uniform(-0.5, 0.1)) * (log_uniform(rng, 3, 20) / wall_m)
        seen = nearness * depth > 1
        rgb[seen], depth[seen] = rng.integers(0, 256, 3), 1 / nearness[seen]
    for _ in range(rng.integers(0 if with_floor else 1, 4)):
        outline = card_outline(size, rng, widths=(0.08, 2))
        card = card_at(wall_m / log_uniform(rng, 1.15, highest_step))
        seen = outline & (card < depth)
        rgb[seen], depth[seen] = wall_colour if rng.random() < 0.06 else rng.integers(0, 256, 3), card[seen]
    return rgb, depth


def plane(size: tuple[int, int], distance: float, slant: np.ndarray) -> np.ndarray:
    """`slant` is the share by which its nearness changes across and down the longer side."""
    y, x = np.indices(size, np.float32) / max(size) - 0.5
    return (distance / (1 + slant[0] * x + slant[1] * y)).astype(np.float32)


def card_outline(size: tuple[int, ...], rng: Generator, widths: tuple[float, float]) -> np.ndarray:
    """A long rectangle or ellipse, whose width is between these shares of the image's."""
    sides = [max(size) * log_uniform(rng, *limits) for limits in (widths, (0.4, 2))]
    turn = 90 * rng.integers(2) if rng.random() < 0.55 else rng.uniform(0, 180)
    box = (rng.uniform(0, size[1]), rng.uniform(0, size[0])), sides, float(turn)
    outline = np.zeros(size, np.uint8)
    if rng.random() < 0.2:
        cv2.ellipse(outline, box, (1,), cv2.FILLED)
    else:
        cv2.fillConvexPoly(outline, cv2.boxPoints(box).astype(np.int32), (1,))
    return outline > 0
