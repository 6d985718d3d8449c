"""How far a depth image's normals are from a plane's."""

import numpy as np


def normal_errors_deg(depth, camera, normal):
    """By differences over two pixels to each side. NaN where one of those has no depth."""
    points = np.dstack([*camera.rays, np.ones(camera.shape)]) * depth[..., None]
    own = np.cross(points[4:, 2:-2] - points[:-4, 2:-2], points[2:-2, 4:] - points[2:-2, :-4])
    return np.degrees(np.arccos(np.minimum(np.abs(own @ normal) / np.linalg.norm(own, axis=-1), 1)))
