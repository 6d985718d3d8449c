"""A thumbnail's depth followed to another frame, with a deviation for all the motion that could have gone unseen."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array, local_max, local_min, resize_nearest
from adads_ros.motion.approach import find_approach
from adads_ros.motion.camera_motion import Motion, depth_slopes, find_motion, flow_slopes
from adads_ros.motion.flow import Flow, Match, Thumbnail

_SUDDEN = np.repeat([math.radians(50), 0.7], 3)
"""The deviations by which a rig may change its turn and its speed, in radians and metres a second."""
_UNKNOWN_PACE = np.repeat([0.0, 0.7], 3)  # until there are two measurements
_LEAST_AGE_S = 0.01
_MAX_GAP_S = 1.0  # between two measurements that give a pace
_STRIDE, _SLOPE_STRIDES = 2, 2
_AROUND = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Sighting:
    """One answer at its thumbnail's size."""

    image: Thumbnail
    camera: Camera
    depth: Array
    uncertainty: Array
    time_s: float


@dataclass(frozen=True)
class Pace:
    """What two measurements say of how fast things go."""

    camera: Array
    """Radians and metres a second, for each value of a motion."""
    missed: Array
    """On the thumbnail: the metres a second by which its depth changed without the image showing it."""


@dataclass(frozen=True)
class Followed:
    """Maps of the new frame's thumbnail."""

    flow: Flow
    motion: Motion
    depth: Array
    """What each pixel's source had."""
    gain: Array
    """Its z over that."""
    sigma: Array
    """The deviation that unseen motion gives its depth, as a share."""
    reach: tuple[int, int]
    """The columns and rows by which outlines may be out."""


def follow(earlier: Sighting, pace: Pace, image: Thumbnail, age_s: float) -> Followed:
    camera, match = earlier.camera, Match(image, earlier.image)
    unseen = np.hypot(_SUDDEN, pace.camera) * max(age_s, _LEAST_AGE_S)
    motion = find_motion(match, camera, earlier.depth, unseen)
    z = earlier.depth.take(match.sources)
    expected = motion.moves(camera, z * motion.gain(*camera.rays, z))
    flow = match.flow(expected)

    z = earlier.depth.take(flow.sources)
    known = np.where(flow.explained & (flow.sources >= 0), z, np.float32(np.nan))
    grown = find_approach(camera, expected - flow.moves, known, match.firmness)
    x, y = camera.unproject(*cv2.split(camera.pixels + flow.moves))
    sigma, reach = _left_open(motion, camera, z)
    own = np.fmax(pace.missed.take(flow.sources) * age_s / z, 0)
    return Followed(flow, motion, z, motion.gain(x, y, z) / (1 + grown), np.hypot(sigma, own), reach)


def find_pace(earlier: Sighting | None, now: Sighting) -> Pace:
    """Follow the earlier answer to the new one, and see what that missed."""
    unknown = Pace(_UNKNOWN_PACE, np.zeros_like(now.depth))
    if not (earlier and earlier.camera == now.camera and 0 < (gap_s := now.time_s - earlier.time_s) <= _MAX_GAP_S):
        return unknown
    followed = follow(earlier, unknown, now.image, gap_s)
    missed = np.abs(followed.depth * followed.gain - now.depth)
    compared = np.isfinite(missed) & followed.flow.explained & (followed.flow.sources >= 0)
    if not compared.any():
        return unknown
    missed = np.sqrt(np.fmax(np.where(compared, missed, 0) ** 2 - now.uncertainty**2, 0))
    # An outline that is a little out misses by its whole step, but only in a narrow band.
    missed = cv2.morphologyEx(cv2.medianBlur(missed, 5), cv2.MORPH_OPEN, _AROUND)
    return Pace(np.abs(followed.motion.values) / gap_s, cv2.dilate(missed, _AROUND) / np.float32(gap_s))


def _left_open(motion: Motion, camera: Camera, depth: Array) -> tuple[Array, tuple[int, int]]:
    """A ray's depth changes as its point moves, and as a sloping surface slides past it."""
    size = camera.width // _STRIDE, camera.height // _STRIDE
    x, y, z = (resize_nearest(each, *size) for each in (*camera.rays, depth))
    logs, shifts, slopes = np.log(z), flow_slopes(x, y, z), depth_slopes(x, y, z)
    for axis, focal in enumerate((camera.fx, camera.fy)):
        slopes -= shifts[:, axis] * _slope(logs, 1 - axis) * np.float32(focal / _STRIDE)
    sigma = local_max(np.fmax(motion.deviation(slopes, z), 0))

    nearest = local_min(np.fmin(z, np.inf))
    outlines = shifts[..., (z <= 1.02 * nearest) & (local_max(np.fmax(z, 0)) > 1.1 * z)]
    variances = np.einsum("ian,ij,jan->an", outlines, motion.covariances[0], outlines)
    columns, rows = 2 * camera.fx * np.sqrt(np.median(variances, axis=1)) if variances.size else (0, 0)
    return resize_nearest(sigma, *camera.size), (round(min(columns, camera.width)), round(min(rows, camera.height)))


def _slope(values: Array, axis: int) -> Array:
    """The gentler of the slopes on the two sides, so that a step is none."""
    apart, values = _SLOPE_STRIDES, np.moveaxis(values, axis, 0)
    changes = np.pad(values[apart:] - values[:-apart], ((apart, apart), (0, 0)), "edge") / np.float32(apart)
    before, after = changes[:-apart], changes[apart:]
    gentler = np.where(np.abs(before) < np.abs(after), before, after)
    return np.moveaxis(np.where(before * after > 0, gentler, np.float32(0)), 0, axis)
