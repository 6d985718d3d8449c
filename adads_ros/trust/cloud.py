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


def make_cloud(trusted: Array, stride: int, view: ColourView, readings: Array, pitch_px: float) -> Array:
    """Nothing measured is lost: the estimates `trusted`, at `every(stride)`, and each reading that has none near it."""
    camera, picked = view.camera, every(stride, view.camera.shape)
    rows, columns = (np.arange(size, dtype=np.float32)[axis] for size, axis in zip(camera.shape, picked, strict=True))
    x, y = camera.unproject(columns[None], rows[:, None])
    kept = np.flatnonzero(trusted > 0)
    colours = _packed(view.rgb.reshape(-1, 3).take(camera.indices[picked].take(kept), axis=0))
    estimates = np.stack([(x * trusted).take(kept), (y * trusted).take(kept), trusted.take(kept), colours])

    z, pixels = readings[2], warp.nearest_pixels(camera.indices, *camera.project_points(readings))
    seen, (rows, columns) = pixels >= 0, np.divmod(pixels, camera.width)
    nearest = np.minimum(rows // stride, len(trusted) - 1) * len(trusted.T) + np.minimum(
        columns // stride, len(trusted.T) - 1
    )
    reach = max(round(pitch_px / stride / 2), 1)  # half a cell
    missing = np.flatnonzero(~(seen & any_around(trusted / STEP, trusted * STEP, nearest, z, reach)))
    rgb = np.where(seen[missing, None], view.rgb.reshape(-1, 3)[pixels[missing]], np.uint8(_UNSEEN_GREY))
    points = np.concatenate([estimates, np.vstack([readings[:, missing], _packed(rgb)])], axis=1)
    return np.ascontiguousarray(points.T).view(POINT)[:, 0]


def every(stride: int, shape: tuple[int, int]) -> tuple[slice, ...]:
    """The pixels of an image that give points."""
    return tuple(slice(min(stride // 2, size - 1), None, stride) for size in shape)


def _packed(rgb: Array) -> Array:
    """Colours [N, 3], each as the float32 that has the bytes of a `POINT`'s."""
    packed = np.full((len(rgb), 4), 255, np.uint8)
    for channel in range(3):
        packed[:, 2 - channel] = rgb[:, channel]
    return packed.view(np.float32)[:, 0]
