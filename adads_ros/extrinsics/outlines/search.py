"""Rough poses, from a guess that may be far out. A correlation tries every pan and tilt at once."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from adads_ros.alignment.correlation import spectrum
from adads_ros.extrinsics.geometry import COLOUR_FOCAL, COUNT, SHIFT, TURN, WEIGHT, pixels_and_normals, project
from adads_ros.extrinsics.outlines.views import LEVELS, OutlineView
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array
from adads_ros.maps.edges import doubled_angle

MAX_TURN_DEG = 14
_ROLLS_DEG = (0, -4, 4, -8, 8)
_SHIFTS_M = (0, -0.07, 0.07)
_PEAKS, _APART_DEG = 2, 4
_MAX_POINTS, _PLACE_DEG = 250, 1.3


def rough_values(
    views: Sequence[OutlineView], guess: Array, rotation: Array, colour: Camera
) -> list[tuple[float, Array]]:
    """For each roll and shift the best few pans and tilts, each with its score."""
    level = int(np.clip(round(np.log2(_PLACE_DEG / colour.pixel_deg)) - 1, 0, LEVELS - 1))
    height, width = views[0].edges[level].shape[:2]
    small = colour.resized(width, height)
    reach = round(MAX_TURN_DEG / small.pixel_deg)
    shape = [cv2.getOptimalDFTSize(side + 2 * reach) for side in (height, width)]
    spectra = [spectrum(cv2.GaussianBlur(view.edges[level], (0, 0), 0.6), shape) for view in views]
    samples = [view.points[:, :_MAX_POINTS] for view in views]
    points, owners = np.hstack(samples), np.repeat(np.arange(len(views)), [each.shape[1] for each in samples])
    found = []
    for roll_deg, x_m, y_m in product(_ROLLS_DEG, _SHIFTS_M, _SHIFTS_M):
        values = guess.copy()
        values[TURN][2] += np.radians(roll_deg)
        values[SHIFT][:2] += x_m, y_m
        fields = _drawn(points, owners, values, rotation, small, (len(views), *shape), reach)
        total = sum(
            cv2.mulSpectrums(own, cv2.dft(field), 0, conjB=True) for own, field in zip(spectra, fields, strict=True)
        )
        table = np.roll(cv2.idft(np.asarray(total))[..., 0], (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        table = cv2.subtract(table, cv2.blur(table, (9, 9)))  # walls and shelves that merely run the same way
        for _ in range(_PEAKS):
            _, score, _, place = cv2.minMaxLoc(table)
            cv2.circle(table, place, round(_APART_DEG / small.pixel_deg), (0.0,), cv2.FILLED)
            across, down = np.subtract(place, reach) / (small.fx, small.fy) / np.exp(guess[COLOUR_FOCAL])
            found.append((score, values + np.arctan(across) * np.eye(COUNT)[1] - np.arctan(down) * np.eye(COUNT)[0]))
    return found


def best_starts(scored: list[tuple[float, Array]], points: Array, rotation: Array, colour: Camera) -> list[Array]:
    """The two best, and the best that put the points elsewhere: a box fits a poster of its shape as well as itself."""
    ranked = [values for _, values in sorted(scored, key=lambda each: -each[0])]
    middle = points.mean(1, keepdims=True)
    starts = ranked[:2]
    for values in ranked:
        moves = [project(middle, values, rotation, colour) - project(middle, each, rotation, colour) for each in starts]
        if np.linalg.norm(moves, axis=2).min() * colour.pixel_deg > _APART_DEG:
            starts.append(values)
        if len(starts) == 2 + _PEAKS:
            break
    return starts


def _drawn(
    points: Array, owners: Array, values: Array, rotation: Array, camera: Camera, shape: tuple[int, ...], reach: int
) -> Array:
    """For each view the doubled angles of its outlines, wrapped around where they lie just outside the image."""
    pixels, normals = pixels_and_normals(points, values, rotation, camera)
    near = camera.margin_px(pixels[..., 0], pixels[..., 1]) >= -reach
    columns, rows = np.rint(pixels[near]).astype(np.intp).T
    taken, order = np.unique(np.ravel_multi_index((owners[near], rows, columns), shape, "wrap"), return_inverse=True)
    fields = np.zeros((*shape, 2), np.float32)
    for channel, part in enumerate(doubled_angle(*normals[near].T)):
        fields.reshape(-1, 2)[taken, channel] = np.bincount(order, points[WEIGHT, near] * part, len(taken))
    return fields
