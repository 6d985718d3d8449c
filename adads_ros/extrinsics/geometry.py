"""The unknowns, and where they put the ToF's outlines in the colour image."""

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

TURN, SHIFT, OFFSET, FOCAL, RIM, COUNT = slice(0, 3), slice(3, 6), 6, 7, slice(8, 10), 10
"""Places in a vector of values: a rotation vector in the colour camera's frame, applied after the guess's rotation,
the translation in metres, the clock offset in seconds, the logarithm of a factor on the ToF's focal length, and the
cells by which the ToF eats the rims of near things, at any step and for each unit of a step's height."""


def pose_of_values(values: Array, rotation: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(values[TURN])[0] @ rotation, values[SHIFT]
    return pose


def project(points: Array, values: Array, rotation: Array, colour: Camera, outwards: float = 0) -> Array:
    """[N, 2]: the pixels of a view's points, or of places that many cells towards their far sides."""
    rim, rim_by_height = values[RIM]
    x, y = (points[:2] + (rim + rim_by_height * points[6] + outwards) * points[3:5]) * np.exp(-values[FOCAL])
    x, y, z = ((a * x + b * y + c) * points[2] + d for a, b, c, d in pose_of_values(values, rotation)[:3].tolist())
    z = np.maximum(z, 1e-3)
    return np.stack(colour.project(x / z, y / z), axis=1)


def pixels_and_normals(points: Array, values: Array, rotation: Array, colour: Camera) -> tuple[Array, Array]:
    pixels = project(points, values, rotation, colour)
    towards = project(points, values, rotation, colour, 0.1) - pixels
    return pixels, towards / (np.linalg.norm(towards, axis=1, keepdims=True) + 1e-12)
