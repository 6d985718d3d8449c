"""Random rooms, rigs and sensors, and the cloud's contract checked against their analytic truth."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from analytic import IDENTITY, Panel, rays_of, rotation_of

from adads_ros import Camera, Pipeline, Settings

SENSORS = ((4, 4), (8, 8), (16, 16), (32, 24), (64, 48), (80, 60), (240, 180), (640, 576))
MAX_RANGE_M = 8.0
BLACK = (8, 8, 8)


@dataclass(frozen=True)
class Room:
    """`panels[0]` is the floor, and the `obstacles` are the last. Black ones return no light."""

    panels: tuple
    obstacles: int
    tof: Camera
    pose: tuple
    colour: Camera
    mixes: bool
    """Whether a cell averages what it covers, by the light that returns, or reports its dominant surface."""
    noise: float = 0.003

    def look(self, camera, pose=IDENTITY):
        """z in that camera, and the index of the panel at each pixel."""
        origin, rays = np.float32(pose[:3]), _rays(camera) @ np.float32(rotation_of(pose).T)
        depth, which = np.full(rays.shape[:2], np.inf, np.float32), np.zeros(rays.shape[:2], np.uint8)
        for index, panel in enumerate(self.panels):
            normal = np.float32(panel.normal)
            with np.errstate(all="ignore"):
                z = (panel.distance - origin @ normal) / (rays @ normal)
                x, y = origin[0] + rays[..., 0] * z, origin[1] + rays[..., 1] * z
            hit = (z > 0) & (z < depth) & (x > panel.x[0]) & (x < panel.x[1]) & (y > panel.y[0]) & (y < panel.y[1])
            depth[hit], which[hit] = z[hit], index
        return depth, which

    def photograph(self, rng):
        image = np.array([panel.colour for panel in self.panels], np.float32)[self.look(self.colour)[1]]
        return (image + rng.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)

    def sense(self, rng):
        """The readings, and for each the panel that fills most of it and whose depth it has, or -1."""
        side = 1 if self.tof.width > 300 else 3 if self.tof.width > 100 else 5
        width, height = self.tof.size
        z, which = (
            each.reshape(height, side, width, side).swapaxes(1, 2).reshape(height, width, -1)
            for each in self.look(self.tof.resized(side * width, side * height), self.pose)
        )
        returns = np.array([panel.colour != BLACK for panel in self.panels])[which]
        if self.mixes:
            depth = (returns / z).sum(2) / np.maximum((returns / z**2).sum(2), 1e-12)
        else:
            depth = np.sort(np.where(returns, z, np.inf), 2)
            depth = np.take_along_axis(depth, returns.sum(2, keepdims=True) // 2 % side**2, 2)[..., 0]
        depth[returns.mean(2) < 0.3] = np.nan
        closest = np.nan_to_num(np.abs(np.where(returns, z, 0) - depth[..., None])).argmin(2)[..., None]
        z, panel = (np.take_along_axis(each, closest, 2)[..., 0] for each in (z, which))
        mostly = (which == panel[..., None]).mean(2) > 0.5
        read = np.where(mostly & (np.abs(z - depth) < 0.02 * depth), panel.astype(int), -1)
        return (depth * rng.normal(1, self.noise, depth.shape)).astype(np.float32), read

    def pipeline(self, model, **changes):
        settings = Settings().updated({"tof.max_range_m": MAX_RANGE_M, **changes})
        return Pipeline.for_rig(self.colour, self.tof, self.pose, model, settings)

    def distances(self, points):
        """[panels, N]: from points [N, 3] in the colour camera's frame."""
        rows = []
        for panel in self.panels:
            away = [points @ panel.normal - panel.distance]
            away += [points[:, axis] - points[:, axis].clip(*limits) for axis, limits in enumerate((panel.x, panel.y))]
            rows.append(np.linalg.norm(away, axis=0))
        return np.array(rows)


def _rays(camera):
    return (
        rays_of(camera).astype(np.float32)
        if any(camera.lens.coefficients)
        else np.dstack([*camera.rays, np.ones(camera.shape, np.float32)])
    )


def xyz(cloud):
    return np.stack([cloud[axis] for axis in "xyz"], axis=1)


def random_room(rng, sensors=SENSORS):
    height_m, wall_m = rng.uniform(0.15, 1.0), rng.uniform(3, 7.5)
    palette = [tuple(int(value) for value in colour) for colour in rng.integers(70, 256, (12, 3))]
    panels = [Panel(height_m, palette[0], normal=(0.0, 1.0, 0.0)), Panel(30.0, palette[1])]
    left = rng.uniform(-1.5, 1)
    gap = rng.uniform(0.2, 1) if rng.random() < 0.4 else 0
    panels += [Panel(wall_m, palette[2], x=(-math.inf, left)), Panel(wall_m, palette[2], x=(left + gap, math.inf))]
    obstacles = int(rng.integers(1, 6))
    for index in range(obstacles):
        z, post = rng.uniform(0.4, 0.8 * wall_m), rng.random() < 0.4
        width, tall = (rng.uniform(0.02, 0.12), 3) if post else (rng.uniform(0.15, 0.7), rng.uniform(0.1, 0.9))
        x = z * rng.uniform(-0.55, 0.45)
        colour = BLACK if rng.random() < 0.12 else palette[3 + index]
        panels.append(Panel(z, colour, x=(x, x + width), y=(height_m - tall, height_m)))
    size = sensors[rng.integers(len(sensors))]
    axis = np.radians(rng.normal(0, 1.5, 3))
    axis[2] += rng.choice([0, 0, 0, 0.4, np.pi / 2, np.pi])
    half = np.linalg.norm(axis) / 2
    pose = (*rng.normal(0, (0.035, 0.02, 0.005)).tolist(), *(axis * np.sin(half) / (2 * half)).tolist(), math.cos(half))
    tof = Camera.from_fov(*size, rng.uniform(45, 75))
    mixes = tof.pixel_deg < 2 and rng.random() < 0.7
    return Room(tuple(panels), obstacles, tof, pose, Camera.from_fov(320, 240, rng.uniform(55, 80)), mixes)


class Verdict(NamedTuple):
    obstacles: int
    """That two cells read, or one clear of its surroundings."""
    lost: int
    points: int
    phantoms: int
    """Points over 10% of their range from every surface."""
    behind_black: int
    """Points of the estimate that pass through the middle of a black thing."""


def judge(room, model, rng):
    readings, read = room.sense(rng)
    if not (readings < MAX_RANGE_M).any():
        return Verdict(0, 0, 0, 0, 0)
    result = room.pipeline(model).process(room.photograph(rng), readings)
    points = xyz(result.cloud)
    distances, ranges = room.distances(points), np.linalg.norm(points, axis=1)
    others = cv2.erode(np.nan_to_num(readings, nan=1e3), np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8))
    measured = (rays_of(room.tof) * readings[..., None]) @ rotation_of(room.pose).T + room.pose[:3]
    obstacles = lost = 0
    for index in range(len(room.panels) - room.obstacles, len(room.panels)):
        cells = read == index
        if cells.sum() >= 2 or (cells & (1.1 * readings < others)).any():
            near = (
                np.linalg.norm(points[:, None] - measured[cells][:: cells.sum() // 8 + 1], axis=2).min(1)
                < 0.05 * ranges
            )
            obstacles, lost = obstacles + 1, lost + (not (near | (distances[index] < 0.03 * ranges)).any())
    black = np.array([panel.colour == BLACK for panel in room.panels])[room.look(room.colour)[1]]
    side = 2 * round(max(result.scene.pair.rig.pitch_px)) + 5  # wide enough that some cells return nothing
    inside = cv2.erode(black.view(np.uint8), np.ones((side, side), np.uint8)) > 0
    phantoms = np.count_nonzero(distances.min(0) > 0.1 * ranges)
    return Verdict(obstacles, lost, len(points), phantoms, np.count_nonzero(np.isfinite(result.filtered[inside])))


def numbered(seed, model, sensors=SENSORS):
    rng = np.random.default_rng(seed)
    room = random_room(rng, sensors)
    return room, judge(room, model, rng)


def still(*panels, tof, pose=IDENTITY, mixes=False, noise=0.0):
    """A room that is given, and not drawn."""
    return Room(panels, 0, tof, pose, Camera.from_fov(320, 240, 65), mixes, noise)
