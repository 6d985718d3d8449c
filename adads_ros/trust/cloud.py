"""What a robot may act on. docs/node.md states the contract that these functions hold."""

import numpy as np

from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.registration import Registration
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.edges import STEP
from adads_ros.trust.surfaces import Surfaces, any_around

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("b", "u1"), ("g", "u1"), ("r", "u1"), ("a", "u1")])
"""The last four bytes are PCL's packed `rgb`."""

_UNSEEN_GREY = 128


def on_a_surface(tof_depth: Array, source: Array, surfaces: Surfaces, registration: Registration) -> Array:
    """Nothing is invented: which estimates, from these places on the guide, a reading beside them vouches for."""
    rig = registration.rig
    columns, rows = (
        ((np.arange(pixels) + 0.5) * (cells / pixels) + start).astype(np.intp) // surfaces.group
        for cells, pixels, start in zip(rig.cells.size, rig.guide.size, (rig.cells.left, rig.cells.top), strict=True)
    )
    groups = (rows[:, None] * surfaces.nearest.shape[1]).astype(np.int32) + columns.astype(np.int32)
    vouched = any_around(surfaces.nearest, surfaces.farthest, groups.take(source).ravel(), tof_depth.ravel())
    return vouched.reshape(tof_depth.shape)


def make_cloud(trusted: Array, stride: int, view: ColourView, readings: Array, pitch_px: float) -> Array:
    """Nothing measured is lost: the estimates `trusted`, at `every(stride)`, and each reading that has none near it."""
    camera, picked = view.camera, every(stride, view.camera.shape)
    rows, columns = (np.arange(size, dtype=np.float32)[axis] for size, axis in zip(camera.shape, picked, strict=True))
    x, y = camera.unproject(columns[None], rows[:, None])
    kept = np.flatnonzero(trusted > 0)
    colours = _packed(view.rgb.reshape(-1, 3).take(camera.indices[picked].take(kept), axis=0))
    estimates = np.stack([(x * trusted).take(kept), (y * trusted).take(kept), trusted.take(kept), colours])

    x, y, z = readings
    ahead = np.where(z > 0, z, np.float32(np.nan))
    columns, rows = (np.fmax(axis, warp.NOWHERE_PX) for axis in camera.project(x / ahead, y / ahead))
    pixels = warp.nearest_pixels(camera.indices, columns, rows)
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


def reading_points(surfaces: Surfaces, registration: Registration) -> Array:
    """[3, N]: the surfaces' points, in the colour camera's frame."""
    rig, cells, z = registration.rig, surfaces.cells, surfaces.depth
    x, y = (axis.take(cells) for axis in rig.tof.rays)
    if registration.displacement is not None:
        across, down = warp.between_nodes(registration.displacement, warp.coordinates(*rig.guide.project(x, y))).T
        x, y = x + across / rig.guide.fx, y + down / rig.guide.fy
    points = np.stack([a * x * z + b * y * z + c * z + shift for a, b, c, shift in rig.pose[:3].tolist()])
    return points[:, np.isfinite(points[0])]  # a lens may have no ray for its corners


def _packed(rgb: Array) -> Array:
    """Colours [N, 3], each as the float32 that has the bytes of a `POINT`'s."""
    packed = np.full((len(rgb), 4), 255, np.uint8)
    for channel in range(3):
        packed[:, 2 - channel] = rgb[:, channel]
    return packed.view(np.float32)[:, 0]
