"""Seeded drives of a robot among boxes, seen by a colour camera and by a ToF that runs out of light. z is up."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from costmap import CELL_M, COSTMAP, LAYER, Layer
from rooms import xyz

from adads_ros import Camera

PERIOD_S = 1 / COSTMAP["update_frequency"]
COLOUR, TOF_POSE = Camera.from_fov(320, 240, 60), (0.03, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
BLACK = 0.05
_START, _ROOM_M, _HALL_M = np.array([1.0, 4.0]), 2.9, 20.0  # the wall is this far from the start
_SPEED_M_S, _WALK_M_S = 0.5, 1.0


class Box(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    colour: tuple
    reflectance: float

    @classmethod
    def standing(cls, at, width_m, height_m, colour, reflectance):
        """`at` is the middle of its front."""
        low = np.array([at[0], at[1] - width_m / 2, 0])
        return cls(low, low + np.array([width_m / 2, width_m, height_m]), colour, reflectance)

    def distance_m(self, places):
        """Over the floor, from places [N, 2]."""
        return np.linalg.norm(places - places.clip(self.low[:2], self.high[:2]), axis=1)


class Sensor(NamedTuple):
    """Each cell reports its strongest echo, if that is as strong as one from a black wall at `black_range_m`."""

    camera: Camera
    black_range_m: float
    noise: float
    rays: int
    """Along a cell's side."""

    @property
    def fine(self):
        return self.camera.resized(*(self.rays * side for side in self.camera.size))

    @property
    def sure_range_m(self):
        """As a user would measure it, with a margin."""
        return round(0.9 * self.black_range_m, 1)

    def read(self, moment, rng):
        (rows, columns), side = self.camera.shape, self.rays
        z, which, facing = (
            each.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows, columns, -1)
            for each in moment.trace(self.fine, TOF_POSE[:3])[:3]
        )
        light = np.array([box.reflectance for box in moment.boxes])[which] * facing / z**2
        echoes = light * (which == np.arange(len(moment.boxes))[:, None, None, None])
        echo = np.take_along_axis(echoes, echoes.sum(3).argmax(0)[None, ..., None], 0)[0]
        heard = echo.mean(2) * rng.lognormal(0, 0.15, (rows, columns)) > BLACK / self.black_range_m**2
        heard &= rng.random(heard.shape) > 0.012  # as often as a real zone misses a near thing
        depth = (echo * z).sum(2) / echo.sum(2) * rng.normal(1, self.noise, heard.shape)
        return np.where(heard, depth, np.nan).astype(np.float32)


ZONES = Sensor(Camera.from_fov(8, 8, 45), 0.8, 0.02, 8)
"""A VL53L5CX indoors. Its data sheet's typical ranges, 3.5 m on white and 1.3 m on grey, give 0.8 m on black."""
DENSE = Sensor(Camera.from_fov(80, 60, 60), 1.5, 0.01, 2)


@dataclass(frozen=True)
class Moment:
    place: np.ndarray
    """Of the colour camera."""
    pitch_deg: float
    boxes: tuple
    """The floor, the wall, and the thing that the drive is about."""

    @property
    def thing(self):
        return self.boxes[2]

    @property
    def axes(self):
        sin, cos = np.sin(np.radians(self.pitch_deg)), np.cos(np.radians(self.pitch_deg))
        return np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])

    def in_map(self, points):
        return (xyz(points) if points.dtype.names else points) @ self.axes + self.place

    def trace(self, camera, beside=(0, 0, 0)):
        """For each pixel: z, the box, the cosine at which it is met, and the point in that box."""
        rays = np.float32(np.tensordot(self.axes.T, np.stack([*camera.rays, np.ones(camera.shape)]), 1)) + 1e-9
        origin = self.in_map(np.array(beside))
        z, which, facing = np.full(camera.shape, 50.0), np.ones(camera.shape, int), np.ones(camera.shape)
        for index, box in enumerate(self.boxes):
            low, high = (np.float32(corner - origin)[:, None, None] / rays for corner in (box.low, box.high))
            enters, leaves = np.minimum(low, high), np.maximum(low, high).min(0)
            last = enters.max(0)
            hit = (last > 0) & (last < leaves) & (last < z)
            z, which = np.where(hit, last, z), np.where(hit, index, which)
            facing = np.where(hit, np.abs(rays * (enters == last)).max(0), facing)
        within = rays * z + (origin - np.array([box.low for box in self.boxes])).T[:, which]
        return z, which, facing / np.linalg.norm(rays, axis=0), within

    def photograph(self, rng):
        _, which, facing, (x, y, z) = self.trace(COLOUR)
        shade = (0.8 + 0.2 * facing) * (1 + 0.06 * np.sin(23 * x + 31 * z) * np.sin(29 * y + 3 * np.sin(9 * x + 7 * z)))
        rgb = np.array([box.colour for box in self.boxes])[which] * shade[..., None]
        return (rgb + rng.normal(0, 2, (*shade.shape, 1))).clip(0, 255).astype(np.uint8)

    def shows_thing(self, sensor):
        return bool((self.trace(sensor.fine, TOF_POSE[:3])[1] == 2).any())


def _setting(rng, hall):
    """A hall's wall is out of the ToF's range."""
    wall_m, colours = _START[0] + (_HALL_M if hall else _ROOM_M), rng.integers(110, 220, (2, 3))
    floor = Box(np.array([-50, -50, -1]), np.array([50, 50, 0]), tuple(colours[0]), 0.3)
    wall = Box(np.array([wall_m, -50, 0]), np.array([wall_m + 1, 50, 50]), tuple(colours[1]), 0.85)
    place = np.array([*(_START + rng.uniform(0, CELL_M, 2)), rng.uniform(0.2, 0.35)])
    return Moment(place, rng.uniform(0, 8), (floor, wall))


def _along(corners, speed_m_s):
    """Places [N, 2], one for each update of the costmap."""
    corners = np.array(corners)
    travelled = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    steps = np.r_[np.arange(0, travelled[-1], speed_m_s * PERIOD_S), travelled[-1]]
    return np.column_stack([np.interp(steps, travelled, axis) for axis in corners.T])


def person(rng, hall, ahead_m):
    """Steps before a robot that is waiting, stands for 0.6 s, and walks away out of view."""
    still, side = _setting(rng, hall), rng.choice([-1, 1])
    spot, edge_m = np.array([ahead_m, rng.uniform(-0.1, 0.1)]), 0.6 * (ahead_m + 0.3) + 0.3
    comes = _along([(ahead_m, side * edge_m), spot], _WALK_M_S)
    goes = _along([spot, (ahead_m * rng.uniform(1, 1.2), -side * (edge_m + 0.7))], _WALK_M_S)
    look = tuple(rng.permutation([40, 90, 200])), rng.uniform(0.3, 0.6)
    people = [Box.standing(_START + at, 0.4, 1.75, *look) for at in (*comes, spot, spot, *goes)]
    return [replace(still, boxes=(*still.boxes, each)) for each in people]


def low_box(rng, hall):
    """The robot drives up to a box of 12 to 18 cm, until it is below the view of a camera at 35 cm."""
    start, at = _setting(rng, hall), (1.5, rng.uniform(-0.1, 0.1))
    box = Box.standing(_START + at, 0.3, rng.uniform(0.12, 0.18), (190, 120, 60), 0.5)
    return _driven(replace(start, place=np.r_[start.place[:2], 0.35]), box, [(0, 0), (1.42, 0)])


def black_post(rng, hall):
    """The robot comes near enough for a post of 6 to 15 cm to return, and backs away."""
    post = Box.standing(_START + np.array([1.5, rng.uniform(-0.1, 0.1)]), rng.uniform(0.06, 0.15), 2, (25,) * 3, BLACK)
    return _driven(_setting(rng, hall), post, [(0.6, 0), (1.05, 0), (0, 0)])


def _driven(start, thing, corners):
    places = start.place + np.pad(_along(corners, _SPEED_M_S), ((0, 0), (0, 1)))
    return [Moment(place, start.pitch_deg, (*start.boxes, thing)) for place in places]


def sensed(moments, sensor, pipeline, rng):
    return [pipeline.process(moment.photograph(rng), sensor.read(moment, rng)) for moment in moments]


def mapped(moments, clouds, marking_range_m=None):
    """The places [N, 2] of the costmap's obstacles at each moment, from its points to mark and to clear with."""
    nearer = {"obstacle_max_range": marking_range_m} if marking_range_m else {}
    layer, maps = Layer(LAYER | {"adads_points": LAYER["adads_points"] | nearer}), []
    for moment, (marks, clears) in zip(moments, clouds, strict=True):
        layer.update(moment.place, {"/adads/points": moment.in_map(marks), "/adads/free": moment.in_map(clears)})
        maps.append((np.argwhere(layer.lethal) + 0.5) * CELL_M)
    return maps


def holds(obstacles, box):
    return bool((box.distance_m(obstacles) < 0.1).any())


def false_cells(obstacles, moment):
    """Those that are over 15 cm from everything."""
    return np.count_nonzero(np.minimum(*(box.distance_m(obstacles) for box in moment.boxes[1:])) > 0.15)


def standing(moments):
    """The last moment at which the person stands still."""
    return max(n for n in range(1, len(moments)) if np.allclose(moments[n].thing.low, moments[n - 1].thing.low))


def middle_of(box):
    """Of its front. A wide thing that is near also leaves marks where it walks out of view."""
    place = np.array([box.low[0], (box.low[1] + box.high[1]) / 2, 0])
    return box._replace(low=place, high=place)
