"""The point cloud that a robot plans with: no points in mid-air, and no measured obstacle left out."""

import cv2
import numpy as np

from adads_ros.sensor.arrays import Array, local_max, local_min
from adads_ros.sensor.camera import Camera, pixel_rays
from adads_ros.sensor.rectification import ColourView
from adads_ros.sensor.registration import DepthGrid
from adads_ros.settings import CloudSettings

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("b", "u1"), ("g", "u1"), ("r", "u1"), ("a", "u1")])
"""The last four bytes are PCL's packed `rgb`."""

_ON_SURFACE = 1.03
_STEP = 1.1
_KINK = 0.1


def make_cloud(depth: Array, uncertainty: Array, view: ColourView, grid: DepthGrid, settings: CloudSettings) -> Array:
    """Trustworthy points of the estimate, and the sensor's own wherever those leave a measurement unrepresented."""
    window, stride = grid.window, settings.stride
    camera = view.camera.cropped(window)
    depth, uncertainty, rgb = depth[window.slices], uncertainty[window.slices], view.rgb[window.slices]
    cell_rows, cell_columns = grid.depth.shape
    gap_from, gap_to = _gaps(grid.filled)

    rows, columns = _lattice(window.height, stride), _lattice(window.width, stride)
    cells = _cell_of(rows, window.height, cell_rows), _cell_of(columns, window.width, cell_columns)
    z = _pick(depth, rows, columns)
    kept = _pick(uncertainty, rows, columns) <= settings.max_relative_uncertainty * z
    kept &= (z <= _pick(gap_from, *cells)) | (z >= _pick(gap_to, *cells))
    x, y = camera.unproject(columns[None].astype(np.float32), rows[:, None].astype(np.float32))
    estimated = _points(x, y, z, _pick(rgb, rows, columns), kept)

    # Thin things are the least certain, the model may smooth them away, and the stride may step over them.
    rows = _cell_of(np.arange(cell_rows), cell_rows, window.height)
    columns = _cell_of(np.arange(cell_columns), cell_columns, window.width)
    nearest_kept = _nearest_around(np.where(kept, z, np.float32(np.inf)), camera, grid, stride)
    centres = np.minimum(rows // stride, len(z) - 1), np.minimum(columns // stride, len(z.T) - 1)
    nearest_kept = _pick(nearest_kept, *centres)
    missing = grid.depth * _ON_SURFACE < nearest_kept
    missing |= (gap_to > 0) & (grid.depth <= gap_from) & (grid.depth > nearest_kept * _ON_SURFACE)  # or overshoot them
    missing |= (gap_to == 0) & ~_pick(kept, *centres)  # a distant floor is doubted too, and is needed for clearing
    missing &= (grid.depth <= gap_from) | (grid.depth >= gap_to)
    if not missing.any():
        return estimated
    x, y = pixel_rays(camera.resized(cell_columns, cell_rows))
    return np.concatenate([estimated, _points(x, y, grid.depth, _pick(rgb, rows, columns), missing)])


def _gaps(measured: Array) -> tuple[Array, Array]:
    """For each cell, the depths between which there is only air. The second is 0 where there is no step.

    A floor seen at a grazing angle changes depth as fast as a step does, but its inverse depth has no kink.
    Where it meets a wall there is one, but a hollow one, whereas the near side of a step bulges out.
    """
    near, far = local_min(measured), local_max(measured)
    inverse = np.pad(1 / measured, 1, mode="reflect", reflect_type="odd")
    bulge = (inverse - cv2.blur(inverse, (3, 3)))[1:-1, 1:-1]
    # A mixed pixel can lie between the bulge and the far surface, so it is sought two cells away.
    kink = local_max(np.minimum(np.abs(bulge), local_max(bulge)))
    step = (far > near * _STEP) & (kink > _KINK * (1 / near - 1 / far))
    return near * _ON_SURFACE, far * step / _ON_SURFACE


def _nearest_around(z: Array, camera: Camera, grid: DepthGrid, stride: int) -> Array:
    """The least of the lattice's `z` within about half a cell."""
    down, across = (
        2 * int(np.ceil(pixels / cells / stride / 2)) + 1
        for pixels, cells in zip((camera.height, camera.width), grid.depth.shape, strict=True)
    )
    return cv2.erode(z, np.ones((down, across), np.uint8), borderType=cv2.BORDER_REPLICATE)


def _lattice(size: int, stride: int) -> Array:
    return np.arange(min(stride // 2, size - 1), size, stride)


def _cell_of(indices: Array, size: int, other_size: int) -> Array:
    """Where the centres of these pixels fall when the same view has another size."""
    return ((indices + 0.5) * (other_size / size)).astype(np.intp)


def _pick(image: Array, rows: Array, columns: Array) -> Array:
    return image.take(rows, axis=0).take(columns, axis=1)


def _points(x: Array, y: Array, z: Array, rgb: Array, kept: Array) -> Array:
    packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA).view(np.float32)[..., 0]
    return np.stack([x * z, y * z, z, packed], axis=-1).view(POINT)[..., 0][kept]
