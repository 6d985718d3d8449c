"""What a depth edge is, for every part of the package that asks."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, fill_holes, local_max, local_min, padded

STEP = 1.05
"""Neighbouring depths that differ by more than this factor lie on two surfaces."""


def is_step(one: Array, other: Array) -> Array:
    """False wherever either is NaN."""
    return np.maximum(one, other) > STEP * np.minimum(one, other)


def edges(depth: Array) -> Array:
    """The pixels on either side of a step. A hole counts as its nearest measurement."""
    if np.isnan(depth).all():
        return np.zeros(depth.shape, bool)
    filled, _ = fill_holes(depth)
    return is_step(local_min(filled), local_max(filled))


def steepness(nearness: Array, side: int, border: int = 0) -> Array:
    """The size of inverse depth's gradient, as far as that is a plane's and so holds over `side` pixels.

    A plane is carried on through a `border` in which interpolation has flattened it.
    """
    gradient = cv2.magnitude(*(cv2.Sobel(nearness, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))
    inner = padded(gradient[border : -border or None, border : -border or None], border)
    return cv2.morphologyEx(inner, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))


def doubled_angle(across: Array, down: Array) -> tuple[Array, Array]:
    """The cosine and the sine of twice a vector's angle: an edge's direction, whichever of its sides is higher."""
    squared = across * across + down * down + np.float32(1e-12)
    return (across * across - down * down) / squared, 2 * across * down / squared
