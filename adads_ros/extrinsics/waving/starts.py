"""From a clip of something waved to a fit. When a zone reads near says where it looks, so no guess is needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.extrinsics.clocks import MAX_PERIOD_S, nearest_frames
from adads_ros.extrinsics.evidence import rules_out
from adads_ros.extrinsics.geometry import (
    COLOUR_FOCAL,
    HEIGHT,
    OFFSET,
    ORIENTATIONS,
    TOF_FOCAL,
    WEIGHT,
    points_of,
    project,
)
from adads_ros.extrinsics.guess import NEAR_OFFSET_S, Guess
from adads_ros.extrinsics.least_squares import least_squares
from adads_ros.extrinsics.problem import Fit, View
from adads_ros.extrinsics.refusals import LEAST_VIEWS, NO_MATCH, TooLittleShownError
from adads_ros.extrinsics.waving.changes import Zones, changed_pixels
from adads_ros.extrinsics.waving.fit import TIME, Silhouettes, WavingProblem
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, local_max, local_min

_LEAST_COVERED, _LEAST_READINGS = 0.4, 3  # of the zones, which must each read near so often
_LAGS_S = np.linspace(-NEAR_OFFSET_S, NEAR_OFFSET_S, 9)
_CLEARLY = 1.1  # how much better an offset that is far from the guess must be, as waving repeats itself
_MATCHED_ACROSS, _PEAK, _SIGHTING_RAD = 40, 0.9, 0.05
_TOLERANCE_ZONES = 0.1
_VIEW_S, _MOST_REPEATS = 0.5, 5
_LEAST_HEIGHT = 0.4  # a zone hardly tells a thing from a background that is closer behind it
_MOST_ZONES = 20


@dataclass(frozen=True)
class Clip:
    """Both cameras' small frames, and their stamps in seconds from one instant."""

    colours: Array
    colour_times_s: Array
    depths: Array
    tof_times_s: Array
    tof: Camera


def few_zones(tof: Camera) -> Camera:
    """The camera at whose cells a fine sensor is sampled."""
    scale = min(_MOST_ZONES / max(tof.size), 1)
    return tof.resized(*(max(round(side * scale), 1) for side in tof.size))


def fit_waving(clip: Clip, offsets_s: Sequence[float], guess: Guess) -> Fit:
    """`offsets_s` are the clock offsets worth a try, with the guessed one first."""
    zones = Zones.of(clip.depths)
    if (share := float(np.mean(zones.near.sum(0) >= _LEAST_READINGS))) < _LEAST_COVERED:
        some = f"something moved before only {share:.0%} of the ToF's view"
        raise TooLittleShownError(f"the rig stands still, and {some if share else 'nothing moved before the ToF'}")
    offset_s, points, pixels = _sightings(clip, zones, offsets_s, guess)
    spread = guess.spread(shows_motion=np.median(np.diff(clip.colour_times_s)) <= MAX_PERIOD_S)
    offset_s = offset_s if spread[OFFSET] else guess.offset_s
    ways = [_placed(points, pixels, guess.rotation @ each, guess, offset_s) for each in ORIENTATIONS]
    starts = sorted((min(half, key=lambda way: way[0]) for half in (ways[:4], ways[4:])), key=lambda way: way[0])
    _, rotation, values = starts[0]

    zone_px = guess.colour.fx / clip.tof.fx * np.exp(values[COLOUR_FOCAL] - values[TOF_FOCAL])
    centres = project(points_of(*clip.tof.rays, np.median(points[2])), values, rotation, guess.colour)
    masks = changed_pixels(clip.colours, _empty_pixels(clip, zones, centres, guess.colour, offset_s))
    silhouettes = Silhouettes.of(masks, clip.colour_times_s, zone_px * masks.shape[2] / guess.colour.width)
    readings, on_edge = _readings(clip, zones)
    is_seen = guess.colour.margin_px(*project(readings, values, rotation, guess.colour).T) > zone_px / 2
    usable = np.repeat(_is_filmed(clip, offset_s), zones.background.size) & is_seen & (zones.near | zones.empty).ravel()
    views = _views(clip, readings, usable & on_edge & (readings[HEIGHT] > _LEAST_HEIGHT))
    rest = guess.values(offset_s), spread, _TOLERANCE_ZONES * zone_px, silhouettes
    problems = [(WavingProblem(views, guess.colour, turn, *rest), start) for _, turn, start in starts]
    fit, mirrored = (Fit(problem, problem.settle(start)) for problem, start in problems)
    if not rules_out(fit, mirrored):
        raise TooLittleShownError(NO_MATCH)
    return fit


def _sightings(clip: Clip, zones: Zones, offsets_s: Sequence[float], guess: Guess) -> tuple[float, Array, Array]:
    """The clock offset, the zones as points, and for each the pixel that changes when it does."""
    masks = changed_pixels(clip.colours)
    size = _MATCHED_ACROSS, max(round(_MATCHED_ACROSS * masks.shape[1] / masks.shape[2]), 1)
    changes = np.array([cv2.resize(255 * mask, size, interpolation=cv2.INTER_AREA).ravel() for mask in masks])
    active = zones.near.sum(0) >= _LEAST_READINGS
    signals = _standardised(zones.near[:, active])

    def correlations(offset_s: float) -> Array:
        frames = nearest_frames(clip.colour_times_s, clip.tof_times_s + offset_s)
        return signals.T @ _standardised(changes[frames])

    def merit(offset_s: float) -> float:
        is_far = abs(offset_s - guess.offset_s) > NEAR_OFFSET_S + 1e-6
        return float(correlations(offset_s).max(1).mean()) / (_CLEARLY if is_far else 1)

    offset_s = max(np.add.outer(offsets_s, _LAGS_S).ravel().tolist(), key=merit)
    table = correlations(offset_s)
    peaks = np.maximum(table - _PEAK * table.max(1, keepdims=True), 0) + 1e-12
    at = peaks @ warp.pixels(*size).reshape(-1, 2) / peaks.sum(1, keepdims=True)
    z = np.nanmedian(np.where(zones.near, zones.depth, np.nan)[:, active], axis=0)
    x, y = (each[active] for each in clip.tof.rays)
    return offset_s, points_of(x, y, z), warp.rescaled(at, size[::-1], guess.colour.shape)


def _standardised(signals: Array) -> Array:
    centred = signals - signals.mean(0, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=0) + np.float32(1e-6))


def _placed(points: Array, pixels: Array, rotation: Array, guess: Guess, offset_s: float) -> tuple[float, Array, Array]:
    """The misfit, the rotation and the values that put the points nearest to their pixels, by a turn and a zoom."""
    start, spread = guess.values(offset_s), guess.spread(shows_motion=False)
    start[OFFSET], steps = offset_s, np.diag(spread)[:, [0, 1, 2, guess.free_focal]]

    def misses(step: Array) -> Array:
        """A far one counts by its length, and not by the square of that."""
        sightings = (
            (project(points, start + steps @ step, rotation, guess.colour) - pixels) / guess.colour.fx / _SIGHTING_RAD
        )
        return np.r_[np.nan_to_num(sightings / (1 + sightings**2) ** 0.25).ravel(), step]

    def jacobian(step: Array) -> Array:
        return np.transpose([misses(step + 1e-4 * axis) - misses(step) for axis in np.eye(len(step))]) / 1e-4

    step = least_squares(misses, jacobian, steps.shape[1])
    return float(np.square(misses(step)).sum()), rotation, start + steps @ step


def _empty_pixels(clip: Clip, zones: Zones, centres: Array, colour: Camera, offset_s: float) -> Array:
    """For each colour frame, where the zone that is nearest in the image and in time sees its background."""
    shape = clip.colours.shape[1:3]
    pixels, centres = warp.pixels(*shape[::-1]), np.nan_to_num(warp.rescaled(centres, colour.shape, shape))
    nearest = (np.square(centres).sum(1) - 2 * pixels @ centres.T).argmin(2)
    frames = nearest_frames(clip.tof_times_s + offset_s, clip.colour_times_s)
    return ~zones.near.reshape(len(zones.near), -1)[frames][:, nearest]


def _is_filmed(clip: Clip, offset_s: float) -> Array:
    """Whether each ToF frame has a colour frame within a period of it."""
    times_s, wanted_s = clip.colour_times_s, clip.tof_times_s + offset_s
    return np.abs(times_s[nearest_frames(times_s, wanted_s)] - wanted_s) <= 0.6 * np.median(np.diff(times_s))


def _readings(clip: Clip, zones: Zones) -> tuple[Array, Array]:
    """Every zone of every frame as a point, and whether it is on either side of a near thing's edge.

    An empty zone says that the thing beside it does not reach so far, so it takes that thing's depth.
    """
    own = np.where(zones.near, zones.depth, np.inf)
    beside = np.array([local_min(frame) for frame in own])
    on_edge = np.isfinite(beside) & np.array([local_max(frame) for frame in zones.empty.view(np.uint8)]).view(bool)
    z = np.where(zones.near, own, np.where(np.isfinite(beside), beside, np.median(own[zones.near])))
    points = points_of(*np.broadcast_arrays(*clip.tof.rays, z))
    points[HEIGHT] = (
        np.log(np.minimum(zones.background, zones.depth[np.isfinite(zones.depth)].max()) / z).ravel().clip(0)
    )
    # A thing that is held still repeats one piece of evidence.
    _, patterns, repeats = np.unique(zones.near.reshape(len(z), -1), axis=0, return_inverse=True, return_counts=True)
    points[WEIGHT] = np.repeat(np.minimum(_MOST_REPEATS / repeats[patterns.ravel()], 1), z[0].size)
    return np.vstack([points, np.repeat(clip.tof_times_s, z[0].size), zones.near.ravel()]), on_edge.ravel()


def _views(clip: Clip, readings: Array, chosen: Array) -> list[View]:
    """Each short stretch of time is one witness."""
    points = readings[:, np.random.default_rng(0).permutation(np.flatnonzero(chosen))]
    stretches = (points[TIME] - clip.tof_times_s[0]) // _VIEW_S
    views = [View(points[:, stretches == each]) for each in np.unique(stretches)]
    if len(views) < LEAST_VIEWS:
        raise TooLittleShownError(NO_MATCH)
    return views
