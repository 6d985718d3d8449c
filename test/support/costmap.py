"""What a Nav2 costmap layer makes of clouds, by the rules in its source. The map's corner is the world's origin."""

from pathlib import Path

import numpy as np
import yaml

SHIPPED = Path(__file__).parents[2] / "config" / "nav2" / "local_costmap.yaml"
COSTMAP = yaml.safe_load(SHIPPED.read_text(encoding="utf-8"))["local_costmap"]["local_costmap"]["ros__parameters"]
LAYER, CELL_M = COSTMAP[COSTMAP["plugins"][0]], COSTMAP["resolution"]
_SOURCE = {"marking": True, "clearing": False, "min_obstacle_height": 0.0, "max_obstacle_height": 0.0}
_RANGES = {"obstacle_max_range": 2.5, "raytrace_max_range": 3.0}


class Layer:
    """A VoxelLayer, or an ObstacleLayer, which has one voxel in each cell."""

    def __init__(self, parameters=LAYER, cells=(160, 160)):
        self._flat = parameters["plugin"] == "nav2_costmap_2d::ObstacleLayer"
        assert self._flat or parameters["plugin"] == "nav2_costmap_2d::VoxelLayer"
        self._sources = [_SOURCE | _RANGES | parameters[name] for name in parameters["observation_sources"].split()]
        layers, height_m = (1, 100) if self._flat else (parameters["z_voxels"], parameters["z_resolution"])
        assert layers <= 16
        self._origin = np.array([0, 0, -50 if self._flat else parameters["origin_z"]])
        self._size = np.array([CELL_M, CELL_M, height_m])
        self._highest_m, self._marks_allowed = parameters["max_obstacle_height"], parameters.get("mark_threshold", 0)
        self.voxels = np.zeros((*cells, layers), bool)

    @property
    def lethal(self):
        return self.voxels.sum(axis=2) > self._marks_allowed

    def update(self, sensor, clouds):
        """From each topic's points, in the map's frame. Every source clears before any marks."""
        seen = []
        for source in self._sources:
            points, low, high = clouds[source["topic"]], source["min_obstacle_height"], source["max_obstacle_height"]
            seen.append((source, points[(points[:, 2] >= low) & (points[:, 2] <= high)]))
        for source, cloud in seen:
            if source["clearing"] and self._inside(self._voxel(sensor[None])).all():
                self._clear(sensor, cloud, source["raytrace_max_range"])
        for source, cloud in seen:
            near = np.linalg.norm(cloud - sensor, axis=1) < source["obstacle_max_range"]
            marks = self._voxel(cloud[near & (cloud[:, 2] <= self._highest_m) & source["marking"]])
            self.voxels[tuple(marks[self._inside(marks)].T)] = True

    def _clear(self, sensor, cloud, range_m):
        """A ray stops two cells short, or at the edge of the grid, and is drawn by Bresenham's method."""
        rays = cloud - sensor
        if not self._flat:
            rays *= (1 - 2 * CELL_M / np.linalg.norm(rays, axis=1, keepdims=True)).clip(0)
        floor, ceiling = self._origin[2] + np.array([1e-5, self._size[2] * (self.voxels.shape[2] - 0.5) - 0.01])
        rays *= (((sensor[2] + rays[:, 2]).clip(floor, ceiling) - sensor[2] + 1e-12) / (rays[:, 2] + 1e-12))[:, None]
        rays *= (COSTMAP["width"] / 2 / np.abs(rays[:, :2]).max(axis=1, keepdims=True).clip(1e-9)).clip(max=1)
        start = self._voxel(sensor)
        spans, firsts = np.unique(self._voxel(sensor + rays) - start, axis=0, return_index=True)
        longest = np.abs(spans).max(axis=1, keepdims=True).clip(1)
        shares = (range_m / CELL_M / np.linalg.norm(rays[firsts] / self._size, axis=1).clip(1e-9)).clip(max=1)
        lasts = (shares * longest[:, 0]).astype(int)
        for step in range(lasts.max(initial=0) + 1):
            at = (start + np.sign(spans) * ((longest // 2 + step * np.abs(spans)) // longest))[step <= lasts]
            self.voxels[tuple(at[self._inside(at)].T)] = False

    def _voxel(self, points):
        return np.floor((points - self._origin) / self._size).astype(int)

    def _inside(self, voxels):
        return ((voxels >= 0) & (voxels < self.voxels.shape)).all(axis=1)
