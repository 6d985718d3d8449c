"""An unorganised cloud as a ToF's grid of cells."""

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

_OFF_GRID, _MAX_FOCAL_ERROR, _LEAST_LINES = 0.05, 0.3, 0.25  # in cells; and shares of the given focal length and size


class Gridder:
    """Puts an unorganised cloud back into the cells that it was made from."""

    def __init__(self) -> None:
        self._given: Camera | None = None
        self._exact: Camera | None = None

    def __call__(self, points: Array, given: Camera) -> tuple[Array, Camera]:
        """z with NaN in empty cells, and its camera: the `given` one, or the exact one that the points' rays show."""
        x, y, z = points[np.isfinite(points).all(1) & points.any(1)].astype(np.float64).T
        ahead = z > 0
        rays = x[ahead] / z[ahead], y[ahead] / z[ahead]
        if given != self._given or self._exact is None:
            self._given, self._exact = given, _on_lattice(given, *rays)
        camera = self._exact or given
        columns, rows = camera.project(*rays)
        seen = camera.margin_px(columns, rows) > 0
        if np.count_nonzero(seen) < len(z) / 2:
            raise AdadsError(
                "most of the ToF cloud is outside its field of view: it must be in the optical frame, z forward, "
                "and from a camera, not from a spinning LiDAR"
            )
        cells = np.rint(rows[seen]).astype(np.intp) * camera.width + np.rint(columns[seen]).astype(np.intp)
        depth, z = np.full(camera.shape, np.nan, np.float32), z[ahead][seen]
        nearest_last = np.argsort(-z)
        depth.put(cells[nearest_last], z[nearest_last])
        return depth, camera


def _on_lattice(given: Camera, x: Array, y: Array) -> Camera | None:
    """A driver makes its points by a pinhole of its own. Any other grid would have empty lines, and doubled ones."""
    found = []
    for rays, focal, centre, side in ((x, given.fx, given.cx, given.width), (y, given.fy, given.cy, given.height)):
        ordered = np.sort(rays)
        lines = ordered[np.diff(ordered, prepend=-np.inf) * focal > _OFF_GRID]
        if len(lines) < max(_LEAST_LINES * side, 3):
            return None
        steps = np.rint(np.diff(lines, prepend=lines[0]) / np.median(np.diff(lines))).cumsum()
        own_focal, first = np.polyfit(lines, steps, 1)
        misses = (rays * own_focal + first + 0.5) % 1 - 0.5
        if abs(own_focal / focal - 1) > _MAX_FOCAL_ERROR or np.abs(misses).max() > _OFF_GRID:
            return None
        offset = np.clip(np.ceil(centre - first - 0.45), 0, max(side - 1 - steps[-1], 0))  # drivers round the middle up
        found.append((float(own_focal), float(first + offset)))
    (fx, cx), (fy, cy) = found
    return Camera(*given.size, fx, fy, cx, cy)
