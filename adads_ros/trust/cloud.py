"""What a robot may act on. docs/contract.md states the contract that these functions hold."""

import numpy as np

from adads_ros.geometry.rectification import ColourView
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.edges import STEP
from adads_ros.trust.surfaces import any_around

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("b", "u1"), ("g", "u1"), ("r", "u1"), ("a", "u1")])
"""The last four bytes are PCL's packed `rgb`."""

_UNSEEN_GREY = 128


def make_cloud(filtered: Array, stride: int, view: ColourView, readings: Array, pitch_px: float) -> Array:
    """Nothing measured is lost: `filtered` at every `stride`, and each reading that has no such point near it."""
    camera = view.camera
    picked = tuple(slice(min(stride // 2, size - 1), None, stride) for size in camera.shape)
    rows, columns = (np.arange(size, dtype=np.float32)[axis] for size, axis in zip(camera.shape, picked, strict=True))
    (x, y), z = camera.unproject(columns[None], rows[:, None]), np.ascontiguousarray(filtered[picked])
    estimates = _points((x * z, y * z, z), view.rgb[picked]).take(np.flatnonzero(z > 0))

    pixels = warp.nearest_pixels(camera.indices, *camera.project_points(readings))
    rows, columns = (
        np.clip(at // stride, 0, n - 1) for at, n in zip(np.divmod(pixels, camera.width), z.shape, strict=True)
    )
    reach = max(round(pitch_px / stride / 2), 1)  # half a cell
    missing = (pixels < 0) | ~any_around(z / STEP, z * STEP, rows, columns, readings[2], reach)
    rgb = np.where(pixels[missing, None] < 0, np.uint8(_UNSEEN_GREY), view.rgb.reshape(-1, 3)[pixels[missing]])
    return np.concatenate([estimates, _points(readings[:, missing], rgb)]).view(POINT)


def _points(xyz: Array | tuple[Array, ...], rgb: Array) -> Array:
    points = np.empty(rgb.shape[:-1], POINT)
    for name, values in zip("xyzrgba", (*xyz, *np.moveaxis(rgb, -1, 0), 255), strict=True):
        points[name] = values
    return points.ravel().view("V16")  # NumPy copies these many times faster than it does fields
