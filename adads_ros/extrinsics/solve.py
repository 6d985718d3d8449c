"""From a fit to a rig, with only what the views really fix."""

import math
from dataclasses import dataclass, replace

import numpy as np

from adads_ros.extrinsics import refusals
from adads_ros.extrinsics.deviations import Scatter, scatter
from adads_ros.extrinsics.evidence import Trial, held_out, rules_out
from adads_ros.extrinsics.geometry import (
    COLOUR_FOCAL,
    COUNT,
    GEOMETRY,
    HEIGHT,
    OFFSET,
    SHIFT,
    TOF_FOCAL,
    TURN,
    pose_of_values,
    without_mirror,
)
from adads_ros.extrinsics.guess import Guess
from adads_ros.extrinsics.problem import LEAST_TOLERANCE_PX, Fit, Problem
from adads_ros.extrinsics.refusals import TooLittleShownError
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

_FIXED_WITHIN = np.array([0.03, 0.03, 0.03, 0.03, 0.03, 0.03, 0.02, 0.04, 0.08, np.inf, np.inf])
"""A value whose standard deviation is larger keeps its guess, unless the views rule that out."""
_SIGNIFICANT, _LIKELY = 3, 2  # standard deviations
_LEAST_FIT = 0.7  # of the best agreement
_WRONG_FOCAL = 0.03  # a smaller error is left to the calibration that was given


@dataclass(frozen=True)
class Calibration:
    guess: Guess
    method: str
    rotation: Array
    values: Array
    deviations: Array
    """Both in the order of `geometry`. A deviation is infinite for a value that the views do not fix."""
    views: int
    """Distinct ones."""
    trial: Trial
    keeps_guess: bool
    """Whether the views give no reason to change the pose."""

    @property
    def pose_and_flip(self) -> tuple[Array, str]:
        return without_mirror(pose_of_values(self.values, self.rotation), self.guess.rigid)

    @property
    def tof(self) -> Camera:
        """Of its image as the driver sends it."""
        return _zoomed(self.guess.tof, self.values[TOF_FOCAL])

    @property
    def has_tof_focal(self) -> bool:
        """Whether the ToF's focal length was asked for, or has proved wrong."""
        return self.guess.doubts_tof_focal or bool(self.values[TOF_FOCAL])

    @property
    def colour_fov_deg(self) -> float:
        colour = _zoomed(self.guess.colour, self.values[COLOUR_FOCAL])
        return math.degrees(2 * math.atan(colour.width / 2 / colour.fx))


def solve(fit: Fit, guess: Guess) -> Calibration:
    """`fit` has every value free. Those that keep their guess are then held there, and the rest fitted again."""
    problem, best = fit.problem, fit.values
    trial = held_out(problem, best)
    errors = scatter(problem, best, [rival for rival in fit.rivals if not rules_out(fit, Fit(problem, rival))])
    deviations, change = errors.of(np.eye(COUNT)), best - problem.guess
    refuted = np.abs(change) > _SIGNIFICANT * deviations
    # Under eight zones across, each is so wide that a looser angle is still worth having.
    limits = _FIXED_WITHIN.copy()
    limits[np.r_[TURN, COLOUR_FOCAL]] *= max(8 / guess.tof.width, 1)
    loose = (deviations > limits) & ~refuted | (problem.spread == 0)
    held = loose.copy()
    held[TOF_FOCAL] |= not (guess.doubts_tof_focal or (refuted[TOF_FOCAL] and abs(change[TOF_FOCAL]) > _WRONG_FOCAL))
    # A turn that is loose only because a shift can stand in for it is still needed, to suit the shift that is kept.
    leeway, held[TURN] = problem.leeway(best, 1), False
    alone = errors.of(np.eye(COUNT) - _following(leeway, held))[TURN]
    held[TURN] = loose[TURN] = loose[TURN] & (alone > limits[TURN])
    refusals.refuse_implausible(change * ~loose)
    if loose[TURN].all() or (guess.doubts_colour_focal and loose[COLOUR_FOCAL]):
        raise TooLittleShownError(refusals.NOTHING_FIXED)
    values = _holding(problem, best, held, leeway)
    # No one has measured a guess that has both cameras in one place, so a whole fit needs only to be likelier.
    is_protected = problem.guess[SHIFT].any() or loose[TURN].any()
    if is_no_better := not _lead(problem, values, best, errors) > _LIKELY * is_protected:
        values[GEOMETRY] = problem.guess[GEOMETRY]
        values[COLOUR_FOCAL] = best[COLOUR_FOCAL]  # which had no guess worth keeping
    if problem.agreement(values).sum() < _LEAST_FIT * problem.agreement(best).sum():
        raise TooLittleShownError(refusals.NOTHING_FIXED)  # what would be kept is plainly wrong
    stated = np.where(loose, np.inf, np.hypot(deviations, values - best))
    keeps_guess = is_no_better and np.allclose(problem.rotation, guess.rotation)
    return Calibration(guess, problem.method, problem.rotation, values, stated, problem.distinct, trial, keeps_guess)


def _zoomed(camera: Camera, logarithm: float) -> Camera:
    return replace(camera, fx=camera.fx * math.exp(logarithm), fy=camera.fy * math.exp(logarithm))


def _following(leeway: Array, held: Array) -> Array:
    """[values, values]: how all follow a change in the held ones, so that the outlines stay on their edges."""
    covariance, follows = leeway @ leeway.T, np.zeros((COUNT, COUNT))
    follows[:, held] = covariance[:, held] @ np.linalg.pinv(covariance[held][:, held])
    return follows


def _holding(problem: Problem, best: Array, held: Array, leeway: Array) -> Array:
    """The offset is not fitted again, or it would make up for a pose that is held wrong."""
    start = np.where(held, problem.guess, best + _following(leeway, held) @ (problem.guess - best))
    start[OFFSET] = (problem.guess if held[OFFSET] else best)[OFFSET]
    return replace(problem, spread=np.where(held | (np.arange(COUNT) == OFFSET), 0, problem.spread)).settle(start)


def _lead(problem: Problem, values: Array, best: Array, errors: Scatter) -> float:
    """The deviations by which `best` is nearer to these values than to the guess, in where they put the readings.

    That is asked on both sides of each outline, since a pose that suits the near things alone may ruin the far ones.
    """
    near = problem.thinned(2000).points
    far = near.copy()
    far[2] *= np.exp(near[HEIGHT])
    rows = problem.motions(best, np.hstack([near, far])) * np.isin(np.arange(COUNT), GEOMETRY)
    move = rows @ (values - problem.guess)
    along = np.einsum("nd,ndv->v", move, rows)
    margin = along @ (best - (values + problem.guess) / 2)
    is_visible = np.median(np.linalg.norm(move, axis=1)) > LEAST_TOLERANCE_PX
    return float(margin / errors.of(along[None])[0]) if is_visible else 0.0
