"""From views and a guess to a rig, with only what the views really fix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.extrinsics.fit import Problem
from adads_ros.extrinsics.geometry import COUNT, FOCAL, OFFSET, RIM, SHIFT, TURN, pose_of_values, project
from adads_ros.extrinsics.search import rough_values
from adads_ros.extrinsics.views import View
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array
from adads_ros.trust.surfaces import ZONE_DEG

_SPREAD = np.array([0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.1, 0.2, 0.3, 0.5])
"""How far out a guess may be, in the units of `geometry`."""
_FIXED_WITHIN = np.array([0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.012, 0.04, np.inf, np.inf])
"""A value whose standard deviation is larger keeps its guess."""
_OF_RIMS = np.eye(COUNT)[RIM].sum(0)
_FOCAL_FACTORS = (1, 0.87, 1.15, 0.75, 1.33)
_EDGE_CELLS, _EDGE_ZONES = 0.17, 0.25  # how closely a sensor places an edge, if it mixes surfaces and if not
_LEAST_TOLERANCE_PX, _ROUGH_DEG = 1.2, 1.2
_TRIED, _TRIAL_VIEWS = 3, 12
LEAST_VIEWS = 4
_SIGNIFICANT = 3  # standard deviations
_LEAST_EVIDENCE, _LEAST_LEAD = 4.0, 0.03  # standard errors, and a share of the agreement


@dataclass(frozen=True)
class Rough:
    """A start that is close enough to refine."""

    problem: Problem
    values: Array
    agreement: float
    """For each point of an outline."""

    @property
    def offset_s(self) -> float:
        return float(self.values[OFFSET])


@dataclass(frozen=True)
class Solution:
    pose: Array
    offset_s: float
    focal_factor: float
    deviations: Array
    """In the order of `geometry`. Infinite for a value that has kept its guess."""
    views: int
    agreement: float
    guess_agreement: float
    """For each point, on views that were not fitted."""
    keeps_guess: bool
    """Whether the views give no reason to change the pose."""


def find_rough(
    views: Sequence[View], colour: Camera, tof: Camera, poses: Sequence[Array], offset_s: float, focal: bool
) -> Rough:
    """The best of all starts near these guesses."""
    starts = []
    for pose in poses:
        guess, spread = np.zeros(COUNT), _SPREAD.copy()
        guess[SHIFT], guess[OFFSET] = pose[:3, 3], offset_s
        spread[FOCAL], spread[OFFSET] = (
            spread[FOCAL] * focal,
            spread[OFFSET] * any(view.velocity is not None for view in views),
        )
        edge_cells = _EDGE_CELLS if tof.pixel_deg < ZONE_DEG else _EDGE_ZONES
        finest_px = max(edge_cells * colour.fx / tof.fx, _LEAST_TOLERANCE_PX * max(colour.width / 1000, 1))
        problem = Problem(views, colour, pose[:3, :3], guess, spread, finest_px)
        for factor in _FOCAL_FACTORS if focal else (1,):
            start = guess + np.log(factor) * np.eye(COUNT)[FOCAL]
            starts += [
                (score, problem, values) for score, values in rough_values(views, start, pose[:3, :3], colour, _TRIED)
            ]
    found = []
    for _, problem, values in sorted(starts, key=lambda start: -start[0])[:_TRIED]:
        few = replace(problem, views=views[:: max(len(views) * views[0].points.shape[1] // 700 // _TRIAL_VIEWS, 1)])
        values = few.refine(values, _coarsest_px(few))
        found.append(Rough(problem, values, _per_point(problem, problem.agreement(values))))
    return max(found, key=lambda rough: rough.agreement)


def solve(rough: Rough, views: Sequence[View], step: Callable[[], object] = lambda: None) -> Solution:
    """Refine on these views, which may be paired better than the rough ones. Refuses views that show nothing."""
    problem = replace(rough.problem, views=views)
    values = problem.refine(rough.values, min(2 * problem.finest_px, _coarsest_px(problem)))
    step()
    deviations = problem.deviations(values)
    loose = (deviations > _FIXED_WITHIN) | (problem.spread == 0)
    if (loose & (problem.spread > 0)).any():
        problem = replace(problem, spread=np.where(loose, 0, problem.spread))
        values = problem.refine(np.where(loose, problem.guess, values), _coarsest_px(problem))

    # Each half is judged by what the other half gives, beside the guess and beside poses that are a little off.
    halves = [replace(problem, views=views[first::2]) for first in (0, 1)]
    fits = [half.refine(values, half.finest_px) for half in halves[::-1]]
    step()
    found, guessed, missed = [], [], []
    for half, fit in zip(halves, fits, strict=True):
        found.append(half.agreement(fit))
        guessed.append(half.agreement(problem.guess + fit * _OF_RIMS))
        missed.append([half.agreement(fit + turn) for turn in _misses(problem)])
    agreement, guess_agreement = (_per_point(problem, np.concatenate(each)) for each in (found, guessed))
    leads = np.concatenate(found) - np.concatenate(missed, axis=1)
    clear = leads.mean(1) * len(views) ** 0.5 > _LEAST_EVIDENCE * leads.std(1, ddof=1)
    if loose[TURN].all() or not (clear & (leads.sum(1) > _LEAST_LEAD * np.concatenate(found).sum())).all():
        raise no_evidence()
    gains = np.concatenate(found) - np.concatenate(guessed)
    holds_up = gains.mean() * len(views) ** 0.5 > -gains.std(ddof=1)  # half of the views fit less well than all do
    keeps_guess = not (holds_up and _differs(problem, values, deviations))
    if keeps_guess:
        values = np.where((np.arange(COUNT) == OFFSET) & holds_up, values, problem.guess)
    pose, deviations = pose_of_values(values, problem.rotation), np.where(loose, np.inf, deviations)
    return Solution(
        pose,
        float(values[OFFSET]),
        float(np.exp(values[FOCAL])),
        deviations,
        len(views),
        agreement,
        guess_agreement,
        keeps_guess,
    )


def no_evidence() -> AdadsError:
    return AdadsError(
        "the ToF's outlines match the colour's under no pose near the guess: record well-lit things that stand "
        "clear of their background, from many sides, and check both calibrations and the guess"
    )


def _differs(problem: Problem, values: Array, deviations: Array) -> bool:
    """Whether the pose is farther from the guess than chance, or the ToF's own way with edges, would put it."""
    points = np.hstack([view.points for view in problem.views])
    guess = problem.guess + values * _OF_RIMS
    moves = np.subtract(*(project(points, each, problem.rotation, problem.colour) for each in (values, guess)))
    changed = np.delete(np.abs(values - guess) > _SIGNIFICANT * deviations, OFFSET).any()
    return bool(changed and np.median(np.linalg.norm(moves, axis=1)) > _LEAST_TOLERANCE_PX)


def _coarsest_px(problem: Problem) -> float:
    return max(_ROUGH_DEG / problem.colour.pixel_deg, problem.finest_px)


def _misses(problem: Problem) -> Array:
    """Turns that move every outline by four tolerances: up, down, left and right."""
    angle = 4 * problem.finest_px / problem.colour.fx
    return angle * np.concatenate([np.eye(COUNT)[:2], -np.eye(COUNT)[:2]])


def _per_point(problem: Problem, by_view: Array) -> float:
    return float(by_view.sum() / sum(view.points[5].sum() for view in problem.views))
