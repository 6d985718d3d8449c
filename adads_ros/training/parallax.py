"""Scenes as a rig sees them, with a ToF beside the colour camera. The pipeline's own registration does the work."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.registration import Registration
from adads_ros.geometry.rig import Rig
from adads_ros.maps.arrays import fill_holes, resize_nearest
from adads_ros.training.scenes.shapes import log_uniform

_VIEW_DEG = 25  # of a crop


class RandomRig:
    """Cameras with one field of view, which are apart by a random baseline and slightly rolled."""

    def __init__(self, truth: np.ndarray, rng: Generator) -> None:
        self._truth, self._camera = truth, Camera.from_fov(truth.shape[1], truth.shape[0], _VIEW_DEG)
        nearness = 1 / truth
        # Only differences of parallax matter, so the scene's farthest surface is put at infinity.
        self._offset = float(nearness.min()) * 0.99
        baseline = log_uniform(rng, 2, 24) / self._camera.fx / max(float(np.ptp(nearness)), 0.4 * self._offset)
        towards, roll = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.3), rng.normal(0, 0.03)
        self._pose = np.eye(4)
        self._pose[:3, :3] = cv2.Rodrigues(np.array([0, 0, roll]))[0]
        self._pose[:2, 3] = baseline * np.cos(towards), baseline * np.sin(towards)

    def as_the_pipeline_shows_it(
        self, rgb: np.ndarray, sense: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The guide, the cells that `sense` makes of the ToF's view, and the truth, which moves with the colour."""
        cells = sense(self._tof_view())
        registration = self._registration(self._pose, cells)
        return registration.to_guide(rgb), cells, registration.to_guide(self._truth)

    def as_a_driver_registers_it(self, sense: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Cells in the colour camera's view, with ragged outlines, and 0 in the shadows on one side of things."""
        cells = sense(self._tof_view())
        depth = self._reprojected(self._pose, cells)
        return cells if np.isnan(depth).all() else np.nan_to_num(resize_nearest(depth, *cells.shape[::-1]))

    def _tof_view(self) -> np.ndarray:
        """What only the ToF can see takes the depth of the background beside it."""
        seen = self._registration(np.linalg.inv(self._pose), self._truth).to_colour(self._relative(self._truth))
        return self._absolute(fill_holes(np.where(seen.outside, np.float32(np.nan), seen.depth))[0])

    def _reprojected(self, pose: np.ndarray, cells: np.ndarray) -> np.ndarray:
        registration = self._registration(pose, cells)
        blocks = resize_nearest(registration.cells, *self._camera.size)
        seen = registration.to_colour(fill_holes(blocks)[0])
        return self._absolute(np.where(seen.shadowed | seen.outside, np.float32(np.nan), seen.depth))

    def _registration(self, pose: np.ndarray, depth: np.ndarray) -> Registration:
        rig = Rig(self._camera, self._camera, pose, Rig(self._camera, self._camera, np.eye(4)))
        return Registration(rig, self._relative(np.where(depth > 0, depth, np.float32(np.nan))))

    def _relative(self, depth: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(1 / depth - self._offset, self._offset / 200)

    def _absolute(self, depth: np.ndarray) -> np.ndarray:
        return 1 / (1 / depth + self._offset)
