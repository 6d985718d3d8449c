"""The ToF's readings drawn over the colour image, to check a rig by eye."""

import cv2
import numpy as np

from adads_ros.extrinsics.geometry import points_of, project
from adads_ros.extrinsics.guess import Guess
from adads_ros.maps.arrays import Array, local_max
from adads_ros.maps.edges import STEP
from adads_ros.trust.surfaces import ZONE_DEG

_NEAR_COLOUR, _FAR_COLOUR = (0, 255, 0), (255, 255, 255)
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_BITS = 4  # of a pixel's fractions


def readings_over(rgb: Array, depth: Array, guess: Guess, rotation: Array, values: Array) -> Array:
    """A fine sensor's cells are green on the near side of each step. Zones are framed, and the nearest tinted green."""
    tof, colour = guess.tof, guess.colour

    def outlines_of(chosen: Array, z: Array) -> list[Array]:
        corners = (tof.pixels[chosen][:, None] + _CORNERS).reshape(-1, 2)
        points = points_of(*tof.unproject(*corners.T), np.repeat(z[chosen], len(_CORNERS)))
        pixels = project(points, values, rotation, colour).reshape(-1, len(_CORNERS), 2)
        is_near_image = (colour.margin_px(pixels[..., 0], pixels[..., 1]) > -colour.width).all(1)
        return list(np.rint(pixels[is_near_image] * 2**_BITS).astype(np.int32))

    known, picture = np.isfinite(depth), rgb.copy()
    if not known.any():
        return picture
    if tof.pixel_deg < ZONE_DEG:
        near = known & (local_max(np.where(known, depth, 0)) > STEP**2 * depth)
    else:
        near = known & (depth < 1.5 * depth[known].min())
        everywhere = np.where(known, depth, depth[known].max())
        cv2.polylines(picture, outlines_of(~near, everywhere), True, _FAR_COLOUR, 1, cv2.LINE_AA, _BITS)
    tinted = picture.copy()
    for outline in (outlines := outlines_of(near, depth)):
        cv2.fillConvexPoly(tinted, outline, _NEAR_COLOUR, cv2.LINE_8, _BITS)
    picture = cv2.addWeighted(picture, 0.6, tinted, 0.4, 0)
    return cv2.polylines(picture, outlines, True, _NEAR_COLOUR, 1, cv2.LINE_AA, _BITS)
