"""Which frames show one view. They repeat each other's errors, so together they are one witness."""

from collections.abc import Sequence

import cv2
import numpy as np

from adads_ros.maps.arrays import Array, fill_holes, local_max, local_min, resize_nearest

_SIZE = 32, 24
_MARGIN = 0.1  # in log brightness and log depth
_LEAST_CHANGE = 0.01  # of the places


def glance(rgb: Array, depth: Array) -> Array:
    """[2, rows, columns]: log brightness, whatever the exposure, and log depth without its lone faults."""
    brightness = np.log(cv2.resize(rgb, _SIZE, interpolation=cv2.INTER_AREA).mean(2, dtype=np.float32) + 10)
    sampled = cv2.medianBlur(resize_nearest(fill_holes(depth)[0], 3 * _SIZE[0], 3 * _SIZE[1]), 3)[1::3, 1::3]
    return np.stack([brightness - np.median(brightness), np.log(sampled)])


def distinct_views(glances: Sequence[Array]) -> Array:
    """For each frame the number of its view, counted in the order in which they first appear.

    A view is new if both cameras see something that has moved by about two degrees since every earlier one.
    """
    values = np.stack(glances)
    lows, highs = (np.array([list(map(extreme, each)) for each in glances]) for extreme in (local_min, local_max))
    lows, highs = lows - _MARGIN, highs + _MARGIN
    firsts, numbers = [0], []
    for index, own in enumerate(values):
        others = values[firsts]
        changed = (own < lows[firsts]) | (own > highs[firsts]) | (others < lows[index]) | (others > highs[index])
        changes = changed.mean((2, 3)).min(1)
        if is_new := changes.min() >= _LEAST_CHANGE:
            firsts.append(index)
        numbers.append(len(firsts) - 1 if is_new else changes.argmin())
    return np.array(numbers)
