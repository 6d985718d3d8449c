"""Furnish a random room, light it and photograph it."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from adads_ros.training.scenes import raster, shapes
from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.scenes.textures import Tiles, colour

HEIGHT, WIDTH = 320, 384
_SOLID = np.zeros((0, 0), np.float32)


class Photograph(NamedTuple):
    rgb: np.ndarray  # uint8
    depth: np.ndarray  # float32, in units of about the distance to the back wall
    albedo: np.ndarray  # the mean of the three colours', from 0 to 1
    material: np.ndarray  # a number for each


def render(rng: Generator, tiles: Tiles) -> tuple[np.ndarray, np.ndarray]:
    """Return uint8 RGB and float32 depth, HEIGHT x WIDTH."""
    return cluttered(rng, tiles, (HEIGHT, WIDTH))[:2]


def cluttered(rng: Generator, tiles: Tiles, size: tuple[int, int], most_things: int = 75) -> Photograph:
    """Things at every distance before a wall, as on a desk or a shelf."""
    width = size[1]
    scene = Scene(rng, tiles, size, width * log_uniform(rng, 1.3, 5))
    scene.build_room()
    count = int(log_uniform(rng, most_things / 5.4, most_things)) if rng.random() < 0.9 else int(rng.integers(5))
    largest = rng.uniform(0.3, 0.7) * width
    for radius_px in sorted((log_uniform(rng, width / 12, largest) for _ in range(count)), reverse=True):
        scene.add_object(2 * radius_px * rng.uniform(0.5, 1))
    return scene.photograph()


class Scene:
    """Draws at twice the final size, so that edge pixels mix colours as a camera's do. `focal` is in those pixels."""

    def __init__(self, rng: Generator, tiles: Tiles, size: tuple[int, int], focal: float) -> None:
        self.rng, self.tiles, self.focal = rng, tiles, focal
        self.height, self.width = size
        self.buffer = np.zeros((2 * self.height, 2 * self.width, 4), np.float32)
        self.shadow = np.zeros((4 * self.width // 3,) * 2 + (4,), np.float32)
        # The key lamp, the fill lamp, and the key lamp's width in shadow pixels.
        usual = np.array([[0, -0.25, -0.3], [0, -0.7, 0], [4, 0, 0]])
        self.lamps = rng.normal(usual, np.array([[0.3, 0.2, 0.1], [1, 1, 0.4], [3, 0, 0]]))
        angles = rng.uniform(-0.8, 0.8), rng.uniform(-0.1, 0.7), rng.normal(0, 0.06)
        self.room = Rotation.from_euler("yxz", angles).as_matrix().T  # rows are the room's axes
        # Few colours, so that many depth edges have little contrast.
        self.palette = [colour(rng) for _ in range(rng.integers(3, 20))]
        self.busy = rng.uniform(0.2, 0.9)
        self.standoff = log_uniform(rng, 0.08, 0.45)
        self.materials: list[list[float]] = []

    def build_room(self) -> None:
        rng = self.rng
        self.add_plane(shapes.turn(rng, 0.1), 2.5)  # closes the view whatever the walls do
        self.add_plane(self.room, self.room[2, 2])
        if rng.random() < 0.75:
            self.add_plane(self.room[[0, 2, 1]], max(self.room[1, 2], 0) * 0.8 + rng.uniform(0.1, 0.25))
        if rng.random() < 0.5:
            side = self.room[[1, 2, 0]] * np.sign(self.room[0, 2])
            self.add_plane(side, side[2, 2] + rng.uniform(0.1, 0.3))

    def add_object(self, radius_px: float) -> None:
        """Stand an object against, or in front of, whatever is already seen at a random pixel."""
        rng = self.rng
        y, x = rng.integers(2 * self.height), rng.integers(2 * self.width)
        behind = 1 / self.buffer[y, x, 0]
        z = max(behind * np.exp(-rng.exponential(self.standoff / 2) - 0.3 * radius_px / self.focal), 0.22)
        radius = z * min(radius_px / self.focal, 0.4)
        centre = np.array([(x - self.width) / self.focal, (y - self.height) / self.focal, 1]) * z
        yaw = Rotation.from_euler("y", rng.choice([0, rng.normal(0, 0.8)])).as_matrix()
        pose = shapes.turn(rng, rng.choice([0, 0.2, 3], p=(0.6, 0.2, 0.2))) @ yaw @ self.room * radius
        shape = shapes.any_shape(rng)
        cut = rng.random() < (0.35 if shape is shapes.sheet else 0.05 if shape in (shapes.box, shapes.vessel) else 0)
        self.add_parts([[surface @ pose + centre for surface in part] for part in shape(rng)], z, cut)

    def add_parts(self, parts: list[shapes.Part], z: float, cut: bool = False) -> None:
        """One thing at about this distance, in the camera's frame. A `cut` one has holes."""
        rng = self.rng
        stencil = self.tiles.stencil[rng.integers(len(self.tiles.stencil))] if cut else _SOLID
        variety = rng.choice([0, 0.4, 1])
        material, texels = self._add_material(), self._texels_per_metre(z)
        for part in parts:
            if rng.random() < variety:
                material = self._add_material()
            for points in part:
                raster.draw_surface(self.buffer, self.focal, points, material, texels, stencil)
                raster.draw_surface(
                    self.shadow, len(self.shadow) / 2, points - self.lamps[0], material, texels, stencil
                )

    def photograph(self) -> Photograph:
        rng, materials = self.rng, np.array(self.materials, np.float32)
        albedo, fine_depth = raster.dress(self.buffer, materials, self.tiles.paint, self.tiles.relief)
        light = raster.illuminate(self.buffer, fine_depth, self.focal, materials, self.lamps, self.shadow)
        depth = _pick_depth(fine_depth, rng)
        key, fill, ambient = rng.dirichlet([2, 2, 1.2])
        tints = np.exp(rng.normal(0, 0.08, (2, 3)))
        diffuse = cv2.transform(light, np.stack([key * tints[0], fill * tints[1], np.zeros(3)], 1)) + float(ambient)
        radiance = cv2.resize(
            albedo * diffuse + light[..., 2:] * float(key), (self.width, self.height), interpolation=cv2.INTER_AREA
        )
        radiance *= _ambient_occlusion(depth, self.focal / 2, rng)[..., None]
        radiance *= rng.uniform(0.6, 1.1) / (np.quantile(radiance[::8, ::8], 0.98) + 1e-3)
        rgb = (np.sqrt(radiance.clip(0, 1)) * 255 + 0.5).astype(np.uint8)
        grey = cv2.transform(albedo[::2, ::2], np.full((1, 3), 1 / 3))
        return Photograph(rgb, depth, grey, self.buffer[::2, ::2, 3].astype(int))

    def add_plane(self, axes: np.ndarray, distance: float, seen_from: float = 1) -> None:
        """`axes` has two directions in the plane, then its normal. Its texture suits the distance `seen_from`."""
        texels = self._texels_per_metre(seen_from)
        scaled = axes * np.array([[texels], [texels], [1]])
        raster.draw_plane(self.buffer, self.focal, scaled, distance, self._add_material())

    def _texels_per_metre(self, z: float) -> float:
        return self.focal / z * log_uniform(self.rng, 0.2, 1.0)

    def _add_material(self) -> int:
        rng = self.rng
        tint = self.palette[rng.integers(len(self.palette))] * np.exp(rng.normal(0, 0.08))
        share = rng.uniform(0.4, 1) if rng.random() < self.busy else rng.uniform(0, 0.2)
        relief = log_uniform(rng, 0.05, 4 if rng.random() < 0.45 else 0.4) / self.focal
        gloss = rng.choice([0, log_uniform(rng, 0.03, 1)])
        paint, emboss = rng.integers(len(self.tiles.paint)), rng.integers(len(self.tiles.relief))
        self.materials.append([*tint, int(paint), share, int(emboss), relief, gloss])
        return len(self.materials) - 1


def _pick_depth(fine: np.ndarray, rng: Generator) -> np.ndarray:
    """One of the middle two of each 2 x 2 block: centred on the pixel, and never between two surfaces."""
    a, b, c, d = fine[::2, ::2], fine[::2, 1::2], fine[1::2, ::2], fine[1::2, 1::2]
    one, other = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    at_edge = np.abs(one - other) > 0.01 * one
    return np.where(at_edge, (np.minimum if rng.random() < 0.7 else np.maximum)(one, other), (one + other) / 2)


def _ambient_occlusion(depth: np.ndarray, focal: float, rng: Generator) -> np.ndarray:
    """Darken creases and contacts, but not the background far behind an edge."""
    log_depth, occlusion = np.pad(np.log(depth), 16, "edge"), np.zeros_like(depth)
    height, width = depth.shape
    for index in range(12):
        reach_px = 2 + index
        dy, dx = (round(reach_px * wave(2.4 * index)) for wave in (np.sin, np.cos))
        here, before, after = (log_depth[16 + k * dy :, 16 + k * dx :][:height, :width] for k in (0, -1, 1))
        sunken = (here - (before + after) / 2).clip(0) * (focal / reach_px)
        occlusion += sunken / (1 + sunken**2)
    return 1 - occlusion * (rng.uniform(0, 1.6) / 12)
