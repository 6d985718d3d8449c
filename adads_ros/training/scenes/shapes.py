"""Objects of about unit radius, y down, as lists of surfaces. A surface is a [rows, columns, 3] grid of points."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

Surface = np.ndarray
Part = list[Surface]  # shares one material
Shape = Callable[[Generator], list[Part]]

_FACE = np.array([[[-1, -1, 1], [1, -1, 1]], [[-1, 1, 1], [1, 1, 1]]], float)
_CUBE = [np.roll(_FACE * [1, 1, side], axis, -1) for axis in range(3) for side in (-1, 1)]


def turn(rng: Generator, spread: float = 3.0) -> np.ndarray:
    return Rotation.from_rotvec(rng.normal(0, spread, 3)).as_matrix()


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _cuboid(half: np.ndarray | list[float], centre: np.ndarray | list[float]) -> Part:
    return [face * half + centre for face in _CUBE]


def _ripple(rng: Generator, points: np.ndarray, frequency: float) -> np.ndarray:
    """A smooth random field of the points' positions, of about unit amplitude."""
    waves = rng.normal(0, frequency, (3, 8)) * np.geomspace(0.5, 3, 8)
    return np.sin(points @ waves + rng.uniform(0, 7, 8)) @ np.geomspace(0.7, 0.1, 8)


def _lump(rng: Generator, detail: int) -> Surface:
    """Anything from a ball to a rounded box, smooth or knobbly."""
    latitude = np.linspace(-np.pi / 2, np.pi / 2, detail)[:, None]
    longitude = np.linspace(0, 2 * np.pi, 3 * detail // 2)
    axes = np.cos(latitude) * np.cos(longitude), np.sin(latitude), np.cos(latitude) * np.sin(longitude)
    ball = np.stack(np.broadcast_arrays(*axes), -1)
    points = ball / np.linalg.norm(ball, rng.choice([2, 2, 3, 6]), axis=-1, keepdims=True)
    bumps = 1 + log_uniform(rng, 0.01, 0.3) * _ripple(rng, ball, rng.uniform(1, 4))
    return points * bumps[..., None] * rng.uniform(0.35, 1, 3)


def _tube(path: np.ndarray, radius: float | np.ndarray) -> Surface:
    along = np.gradient(path, axis=0)
    side = np.cross(along, [0.31, 0.17, 0.93])
    frame = np.stack([side, np.cross(along, side)], 1)
    frame /= np.linalg.norm(frame, axis=-1, keepdims=True) + 1e-9
    angle = np.linspace(0, 2 * np.pi, 9)
    return path[:, None] + np.reshape(radius, (-1, 1, 1)) * (np.stack([np.cos(angle), np.sin(angle)], 1) @ frame)


def _curve(rng: Generator, start: np.ndarray, heading: np.ndarray, bend: float) -> np.ndarray:
    step = np.linspace(0, 1, 14)[:, None]
    return start + heading * step + rng.normal(0, bend, 3) * step**2 + rng.normal(0, bend / 4, 3) * np.sin(5 * step)


def box(rng: Generator) -> list[Part]:
    faces = _cuboid([log_uniform(rng, 0.12, 1) for _ in range(3)], [0, 0, 0])
    if rng.random() < 0.25:
        del faces[4]  # open at the top
    return [faces]


def lump(rng: Generator) -> list[Part]:
    return [[_lump(rng, 32)]]


def figure(rng: Generator) -> list[Part]:
    """Limbs joined to a body: toys, people, machinery."""
    parts, joints = [], [np.zeros(3)]
    for index in range(rng.integers(4, 14)):
        size = 0.6 * rng.uniform(0.4, 1) / (1 + index) ** 0.35
        joints.append(joints[rng.integers(len(joints))] + rng.normal(0, 0.25, 3))
        limb = [_lump(rng, 14)] if rng.random() < 0.75 else _cuboid(rng.uniform(0.1, 0.9, 3), [0, 0, 0])
        pose = turn(rng) * size
        parts.append([surface @ pose + joints[-1] for surface in limb])
    return parts


def vessel(rng: Generator) -> list[Part]:
    """A turned profile: cups, cones, bottles, lamps."""
    height = np.linspace(-1, 1, 24)
    knots = rng.integers(2, 7)
    radius = np.interp(height, np.linspace(-1, 1, knots), rng.uniform(0.02, 1, knots)) * rng.uniform(0.25, 0.9)
    radius[-1] = 0
    radius[0] *= rng.integers(2)
    angle = np.linspace(0, 2 * np.pi, 32)
    axes = np.outer(radius, np.cos(angle)), height.clip(-0.92, 0.92)[:, None], np.outer(radius, np.sin(angle))
    return [[np.stack(np.broadcast_arrays(*axes), -1) * [1, rng.uniform(0.4, 1), 1]]]


def rods(rng: Generator) -> list[Part]:
    """Poles, brushes and cables."""
    bend, spread, radius = rng.choice([0, 0, 0.2, 0.7]), rng.uniform(0, 0.6), log_uniform(rng, 0.008, 0.07)
    starts = rng.normal([0, 1, 0], [log_uniform(rng, 0.05, 0.6), 0.1, 0.1], (rng.integers(1, 7), 3))
    return [[_tube(_curve(rng, start, rng.normal([0, -2, 0], spread), bend), radius)] for start in starts]


def wheel(rng: Generator) -> list[Part]:
    angle = np.linspace(0, 2 * np.pi * rng.choice([1, 1, 0.6]), 36)
    rim = np.stack([np.cos(angle), np.sin(angle), 0 * angle], 1) * 0.8
    spoke = log_uniform(rng, 0.006, 0.04)
    spokes = [_tube(np.stack([0 * end, end]), spoke) for end in rim[:: rng.integers(3, 9)]]
    return [[_tube(rim, log_uniform(rng, 0.03, 0.22))], spokes if rng.random() < 0.5 else []]


def furniture(rng: Generator) -> list[Part]:
    """Legs, boards and slats: tables, chairs and shelves."""
    width, length, bar = rng.uniform(0.4, 1), rng.uniform(0.2, 0.7), log_uniform(rng, 0.015, 0.07)
    top = rng.choice([-1, 0])
    frame: Part = []
    for x in (-width, width):
        frame += _cuboid([bar, 1, rng.choice([bar, bar, bar, length])], [x, 0, length / 2])
        frame += _cuboid([bar, (1 - top) / 2, bar], [x, (1 + top) / 2, -length])
    for y in np.linspace(top, 0.8, rng.integers(1, 5)):
        frame += _cuboid([width, bar * rng.uniform(0.5, 1), length], [0, y, 0])
    slats = np.linspace(-width, width, rng.integers(0, 8))
    slat = rng.uniform(0.1, 0.9) * width / max(len(slats), 1)
    for x in slats:
        frame += _cuboid([slat, 0.5, bar / 2], [x, -0.5, length])
    return [frame]


def books(rng: Generator) -> list[Part]:
    edges = np.cumsum(rng.uniform(0.05, 0.3, rng.integers(4, 12))) - 0.8
    pose = np.eye(3)[[0, 1, 2] if rng.random() < 0.6 else [1, 0, 2]]
    parts = []
    for left, right in pairwise(edges):
        height = rng.uniform(0.3, 0.55)
        book = _cuboid([(right - left) * 0.47, height, 0.35], [(left + right) / 2, 0.5 - height, rng.normal(0, 0.06)])
        parts.append([face @ pose for face in book])
    return parts


def plant(rng: Generator) -> list[Part]:
    width, leaves = log_uniform(rng, 0.03, 0.22), []
    taper = np.sin(np.linspace(0.3, np.pi, 14))[:, None, None] ** 0.7
    scatter = rng.choice([0.03, 0.4])
    for _ in range(rng.integers(5, 22)):
        reach = 1 - 1.5 * scatter
        rib = _curve(rng, rng.normal([0, 0.5, 0], scatter), rng.normal([0, -0.9, 0], 0.6) * reach, 0.25 * reach)
        blade = np.array([[-1, 0, 0.4], [0, 0, 0], [1, 0, 0.4]]) @ turn(rng)
        leaves.append(rib[:, None] + taper * blade * width)
    return [leaves]


def sheet(rng: Generator) -> list[Part]:
    """A board, a curtain or crumpled cloth."""
    y, x = np.mgrid[-1:1:32j, -1:1:32j]
    points = np.stack([x * rng.uniform(0.4, 1), y * rng.uniform(0.4, 1), 0 * x], -1)
    folds = points * [1, rng.choice([1, 0.15]), 1]
    amount, frequency = rng.choice([0, log_uniform(rng, 0.02, 0.25)], p=(0.3, 0.7)), rng.uniform(1.5, 5)
    return [[points + np.stack([_ripple(rng, folds, frequency) for _ in range(3)], -1) * [0.4, 0.4, 1] * amount]]


SHAPES: dict[Shape, float] = {
    box: 4, lump: 2, figure: 3, vessel: 2.5, rods: 2, wheel: 0.8, furniture: 1.6, books: 1.2, plant: 1, sheet: 2.2,
}  # fmt: skip
"""Each shape and how common it is."""


def any_shape(rng: Generator) -> Shape:
    odds = np.array(list(SHAPES.values()))
    return list(SHAPES)[rng.choice(len(odds), p=odds / odds.sum())]
