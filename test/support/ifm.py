"""An O3R's cameras as ifm3d-ros2 states them, and what they then see, by the formulas of ifm3d."""

import numpy as np

from adads_ros.geometry.camera import Camera


def _sent(width, height, focal, mx, my, d, model="plumb_bob"):
    return Camera.from_matrix(width, height, [focal, 0, mx - 0.5, 0, focal, my - 0.5, 0, 0, 1], d, model)


# The first two are the values in ifm3d's own tests. The fisheyes' are made up.
TOF = _sent(224, 172, 128.5714, 112.7824, 83.4332, [0.502929, -0.403364, 0, 0, 0.636755])
COLOUR = _sent(1280, 800, 577.0867, 618.0302, 390.7052, [0.716915, -0.772735, 0, 0, 0.581729])
FISHEYE_TOF = _sent(224, 172, 128.0, 111.0, 85.0, [0.08, -0.02, 0.01, 0.002], "equidistant")
FISHEYE_COLOUR = _sent(1280, 800, 577.0, 630.0, 395.0, [-0.05, 0.02, -0.004, 0.001], "equidistant")


def directions(camera):
    """x, y and z of each pixel's unit vector."""
    rows, columns = np.indices(camera.shape)
    u, v = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    r, d = np.hypot(u, v), camera.lens.coefficients
    if camera.lens.fisheye:
        angle = r * np.polyval([*d[::-1], 1], r**2)
        return np.array([u / r * np.sin(angle), v / r * np.sin(angle), np.cos(angle)])
    gain = np.polyval([d[4], d[1], d[0], 1], r**2)
    x = u * gain + 2 * d[2] * u * v + d[3] * (r**2 + 2 * u * u)
    y = v * gain + 2 * d[3] * u * v + d[2] * (r**2 + 2 * v * v)
    return np.array([x, y, np.ones_like(x)]) / np.sqrt(x * x + y * y + 1)


def wall(tof):
    """The `distance` image of a wall 2 m ahead."""
    return (2 / directions(tof)[2]).astype(np.float32)
