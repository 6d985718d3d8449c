"""Rooms as a low robot sees them: a floor that runs away, a few things on it, and more along a distant wall."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from adads_ros.training.scenes import shapes
from adads_ros.training.scenes.render import Photograph, Scene
from adads_ros.training.scenes.shapes import Shape, log_uniform
from adads_ros.training.scenes.textures import Tiles

_STANDING = (shapes.box, shapes.box, shapes.furniture, shapes.furniture, shapes.sheet, shapes.vessel, shapes.figure)


def from_the_floor(rng: Generator, tiles: Tiles, size: tuple[int, int]) -> Photograph:
    """The far wall is at about 1, and stands for 3 to 12 m."""
    room = _Room(rng, tiles, size)
    room.build()
    for _ in range(rng.integers(0, 4)):
        room.lay_mat()
    for _ in range(rng.integers(0, 14)):
        room.stand(rng.uniform(0.55, 0.95), log_uniform(rng, 0.04, 0.2), spread=1.1)
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 3, 4, 6])):
        z = log_uniform(rng, 0.1, 0.5)
        room.stand(z, z * room.half_view * log_uniform(rng, 0.2, 1.1), spread=0.8)
    return room.scene.photograph()


class _Room:
    """Places are in a level frame at the camera: x right, y down and z ahead."""

    def __init__(self, rng: Generator, tiles: Tiles, size: tuple[int, int]) -> None:
        self.rng, self.half_view = rng, float(np.tan(np.radians(rng.uniform(20, 34))))
        self.scene = Scene(rng, tiles, size, size[1] / self.half_view)
        self.height = log_uniform(rng, 0.02, 0.2)
        pitch = rng.normal(0, 0.07) if rng.random() < 0.75 else rng.uniform(0.1, 0.5)
        self.level = Rotation.from_euler("xz", [pitch, rng.normal(0, 0.04)]).as_matrix().T  # rows are its axes
        self.walls = _about_vertical(rng.uniform(-0.7, 0.7))

    def build(self) -> None:
        rng, scene, walls = self.rng, self.scene, self.walls @ self.level
        scene.add_plane(np.eye(3), 2.5)  # closes the view whatever the walls do
        scene.add_plane(walls, 1.0)
        scene.add_plane(walls[[0, 2, 1]], self.height, seen_from=6 * self.height)
        if rng.random() < 0.4:
            scene.add_plane(-walls[[0, 2, 1]], rng.uniform(0.15, 0.5))
        for side in (-1, 1):
            if rng.random() < 0.3:
                distance = log_uniform(rng, 0.06, 0.7)
                scene.add_plane(side * walls[[1, 2, 0]], distance, seen_from=2 * distance)

    def lay_mat(self) -> None:
        """A rug or a strip of tape: an outline in the colour, and none in the depth."""
        rng, z = self.rng, self.height * log_uniform(self.rng, 2, 9)
        across, along = np.mgrid[-1:1:8j, -1:1:8j] * np.array([log_uniform(rng, 0.02, 1), 0.7])[:, None, None] * z / 2
        mat = np.dstack([across, 0 * across, along]) @ _about_vertical(rng.normal(0, 0.8))
        centre = [rng.normal(0, 0.5) * z * self.half_view, self.height * rng.uniform(0.98, 0.995), z]
        self.scene.add_parts([[(mat + centre) @ self.level]], z)

    def stand(self, z: float, radius: float, spread: float) -> None:
        """Most things rest on the floor. The others hang, or stand on something that is not drawn."""
        rng = self.rng
        shape: Shape = _STANDING[rng.integers(len(_STANDING))] if rng.random() < 0.55 else shapes.any_shape(rng)
        facing = self.walls if rng.random() < 0.3 else _about_vertical(rng.normal(0, 0.5))
        pose = np.diag([1, log_uniform(rng, 0.7, 1.6), rng.choice([1, 1, 0.1])]) @ facing * radius
        parts = [[surface @ pose for surface in part] for part in shape(rng)]
        points = np.concatenate([surface.reshape(-1, 3) for part in parts for surface in part])
        lift = 0 if rng.random() < 0.85 else rng.uniform(0, 1) * z * self.half_view
        y = self.height - points[:, 1].max() - lift
        centre = [rng.uniform(-spread, spread) * z * self.half_view, y, z - points[:, 2].min()]
        cut = shape is shapes.sheet and rng.random() < 0.15
        self.scene.add_parts([[(surface + centre) @ self.level for surface in part] for part in parts], z, cut)


def _about_vertical(angle: float) -> np.ndarray:
    return Rotation.from_euler("y", angle).as_matrix()
