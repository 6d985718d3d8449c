"""The unknowns, and where they put the ToF's readings in the colour image."""

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

TURN, SHIFT, OFFSET, TOF_FOCAL, COLOUR_FOCAL, RIM, COUNT = slice(0, 3), slice(3, 6), 6, 7, 8, slice(9, 11), 11
"""Places in a vector of values: a rotation vector in the colour camera's frame, applied after the guess's rotation,
the translation in metres, the clock offset in seconds, the logarithms of factors on the focal lengths, and the
cells by which the ToF eats the rims of near things, at any step and for each unit of a step's height."""
GEOMETRY = np.r_[TURN, SHIFT, TOF_FOCAL, COLOUR_FOCAL]

WEIGHT, HEIGHT = 5, 6
"""Rows of an array of points. Before them come the ray's x and y, the near side's z, and how x and y change for a cell
towards the far side. The height is the step's in log depth: a mixed cell leans to the near side by it."""

MIRRORS = {"none": np.eye(3), "horizontal": np.diag([-1.0, 1, 1]), "vertical": np.diag([1.0, -1, 1])}
"""By `tof.flip`. While a rig is fitted, its mirror is a part of its rotation."""
ORIENTATIONS = [
    np.linalg.matrix_power(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), quarters) @ MIRRORS[flip]
    for flip in ("none", "horizontal")
    for quarters in range(4)
]
"""The ways in which a sensor can be read. The last four are mirror images."""


def pose_of_values(values: Array, rotation: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(values[TURN])[0] @ rotation, values[SHIFT]
    return pose


def without_mirror(pose: Array, like: Array) -> tuple[Array, str]:
    """A true pose and its `tof.flip`. Of the two mirrors, it takes the one that leaves the pose nearer to `like`."""
    rotations = {flip: pose[:3, :3] @ mirror for flip, mirror in MIRRORS.items()}
    proper = [flip for flip, rotation in rotations.items() if np.linalg.det(rotation) > 0]
    flip, rigid = max(proper, key=lambda flip: np.sum(rotations[flip] * like[:3, :3])), pose.copy()
    rigid[:3, :3] = rotations[flip]
    return rigid, flip


def project(points: Array, values: Array, rotation: Array, colour: Camera, outwards: float = 0) -> Array:
    """[N, 2]: the pixels of these points, or of places that many cells towards their far sides."""
    rim, rim_by_height = values[RIM]
    x, y = (points[:2] + (rim + rim_by_height * points[HEIGHT] + outwards) * points[3:5]) * np.exp(-values[TOF_FOCAL])
    x, y, z = ((a * x + b * y + c) * points[2] + d for a, b, c, d in pose_of_values(values, rotation)[:3].tolist())
    zoom = np.exp(values[COLOUR_FOCAL]) / np.maximum(z, 1e-3)
    return np.stack(colour.project(x * zoom, y * zoom), axis=1)


def pixels_and_normals(points: Array, values: Array, rotation: Array, colour: Camera) -> tuple[Array, Array]:
    pixels = project(points, values, rotation, colour)
    towards = project(points, values, rotation, colour, 0.1) - pixels
    return pixels, towards / (np.linalg.norm(towards, axis=1, keepdims=True) + 1e-12)


def points_of(x: Array, y: Array, z: Array) -> Array:
    """Of whole weight, and on no step."""
    points = np.zeros((HEIGHT + 1, np.size(x)))
    points[0], points[1], points[2], points[WEIGHT] = np.ravel(x), np.ravel(y), np.ravel(z), 1
    return points
