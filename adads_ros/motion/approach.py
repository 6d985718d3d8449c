"""Things that come nearer by themselves, found by how they grow."""

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

_STRIDE = 2  # pixels between samples
_BAND = 0.2  # of log depth, which one thing may span
_MOVING = 0.6  # pixels that a thing has moved by itself
_FLOW_ERROR, _SAMPLES_A_WITNESS = 0.15, 16  # in pixels; and how many samples share one error
_STILL_CENTRE = np.ones((13, 13), np.uint8)  # of a thing that comes straight on


def find_approach(camera: Camera, slips: Array, depth: Array, firmness: Array) -> Array:
    """The share by which each pixel's thing has clearly grown.

    `slips` [..., 2] are how far pixels have moved beyond what the camera's motion explains. `depth` is NaN where they
    are unknown. A thing is a patch within one band of depth, all of which has moved by itself or none.
    """
    picked = np.s_[::_STRIDE, ::_STRIDE]
    (u, v), z = np.moveaxis(slips[picked], -1, 0), depth[picked]
    usable = (z > 0) & np.isfinite(u)
    u, v, z = np.where(usable, u, 0), np.where(usable, v, 0), np.where(usable, z, 1)
    moving = cv2.morphologyEx((np.hypot(u, v) > _MOVING).view(np.uint8), cv2.MORPH_CLOSE, _STILL_CENTRE)
    kinds = (2 * np.floor(np.log(z) / _BAND) + moving).astype(np.float32)
    inner = usable & (cv2.morphologyEx(kinds, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) == 0)
    count, things = cv2.connectedComponents(inner.view(np.uint8), connectivity=4)
    labels, weights = things.ravel().astype(np.intp), inner * (firmness[0][picked] + firmness[2][picked]) / 2
    x, y = (axis[picked] * camera.fx for axis in camera.rays)
    total, *sums = (
        np.bincount(labels, (weights * each).ravel(), count)
        for each in (1, x, y, u, v, x * x + y * y, x * u + y * v, u * u + v * v)
    )
    x, y, u, v, squares, products, slipped = (each / (total + 1e-6) for each in sums)
    spread = np.maximum(squares - x * x - y * y, 1e-3)
    growth = (products - x * u - y * v) / spread
    scatter = np.maximum(slipped - u * u - v * v - growth**2 * spread, 0) + _FLOW_ERROR**2
    clear = growth**2 > 4 * scatter * _SAMPLES_A_WITNESS / (spread * total + 1e-6)
    rims = cv2.dilate(things.astype(np.uint16), np.ones((2, 2), np.uint8), anchor=(0, 0))
    things = cv2.resize(np.where(things > 0, things, rims), camera.size, interpolation=cv2.INTER_NEAREST)
    return (growth * clear).astype(np.float32).take(things)
