"""From a fit to a rig, with only what the views really fix."""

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
)
from adads_ros.extrinsics.guess import Guess
from adads_ros.extrinsics.problem import LEAST_TOLERANCE_PX, Fit, Problem
from adads_ros.maps.arrays import Array

_FIXED_WITHIN = np.array([0.03, 0.03, 0.03, 0.03, 0.03, 0.03, 0.02, 0.04, 0.08, np.inf, np.inf])
"""A value whose standard deviation is larger keeps its guess, unless the views rule that out."""
_SIGNIFICANT, _LIKELY = 3, 2  # standard deviations
_LEAST_FIT = 0.7  # of the best agreement
_WRONG_FOCAL = 0.03  # a smaller error is left to the calibration that was given


@dataclass(frozen=True)
class Solution:
    pose: Array
    """With the sensor's mirror in it."""
    offset_s: float
    tof_focal_factor: float
    colour_focal_factor: float
    deviations: Array
    """In the order of `geometry`. Infinite for a value that the views do not fix."""
    views: int
    """Distinct ones."""
    agreement: float
    guess_agreement: float
    """For each point, on views that were not fitted."""
    keeps_guess: bool
    """Whether the views give no reason to change the pose."""


def solve(fit: Fit, guess: Guess) -> Solution:
    """Refuses views that show nothing."""
    trial = held_out(fit.problem, fit.values)
    if not trial.matches:
        raise refusals.no_match()
    rivals = [rival for rival in fit.rivals if not rules_out(fit, Fit(fit.problem, rival))]
    return _decided(fit.problem, fit.values, scatter(fit.problem, fit.values, rivals), trial, guess)


def _decided(problem: Problem, best: Array, errors: Scatter, trial: Trial, guess: Guess) -> Solution:
    """`best` has every value free. Those that keep their guess are then held there, and the rest fitted again."""
    deviations, change = errors.of(np.eye(COUNT)), best - problem.guess
    refuted = np.abs(change) > _SIGNIFICANT * deviations
    # Under eight zones across, each is so wide that a looser angle is still worth having.
    limits = _FIXED_WITHIN * np.where(
        np.isin(np.arange(COUNT), np.r_[TURN, COLOUR_FOCAL]), max(8 / guess.tof.width, 1), 1
    )
    loose = (deviations > limits) & ~refuted | (problem.spread == 0)
    held = loose.copy()
    held[TOF_FOCAL] |= not (guess.doubts_tof_focal or (refuted[TOF_FOCAL] and abs(change[TOF_FOCAL]) > _WRONG_FOCAL))
    # A turn that is loose only because a shift can stand in for it is still needed, to suit the shift that is kept.
    leeway, held[TURN] = problem.leeway(best, 1), False
    alone = errors.of(np.eye(COUNT) - _following(leeway, held))[TURN]
    held[TURN] = loose[TURN] = loose[TURN] & (alone > limits[TURN])
    refusals.refuse_implausible(change * ~loose)
    if loose[TURN].all() or (guess.doubts_colour_focal and loose[COLOUR_FOCAL]):
        raise refusals.nothing_fixed()
    values = _holding(problem, best, held, leeway)
    # No one has measured a guess that has both cameras in one place, so a whole fit needs only to be likelier.
    is_protected = problem.guess[SHIFT].any() or loose[TURN].any()
    if is_no_better := not (trial.holds_up and _lead(problem, values, best, errors) > _LIKELY * is_protected):
        values[GEOMETRY] = problem.guess[GEOMETRY]
        values[COLOUR_FOCAL] = best[COLOUR_FOCAL]  # which had no guess worth keeping
    if problem.agreement(values).sum() < _LEAST_FIT * problem.agreement(best).sum():
        raise refusals.nothing_fixed()  # what would be kept is plainly wrong
    return Solution(
        pose=pose_of_values(values, problem.rotation),
        offset_s=float(values[OFFSET]),
        tof_focal_factor=float(np.exp(values[TOF_FOCAL])),
        colour_focal_factor=float(np.exp(values[COLOUR_FOCAL])),
        deviations=np.where(loose, np.inf, np.hypot(deviations, values - best)),
        views=int(problem.view_numbers.max()) + 1,
        agreement=trial.agreement,
        guess_agreement=trial.guess_agreement,
        keeps_guess=is_no_better and np.allclose(problem.rotation, guess.rotation),
    )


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
