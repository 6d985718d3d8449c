"""From guesses that may be far out to a fit of the outlines."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from adads_ros.extrinsics import refusals
from adads_ros.extrinsics.evidence import rules_out
from adads_ros.extrinsics.geometry import COUNT, OFFSET, ORIENTATIONS
from adads_ros.extrinsics.guess import NEAR_OFFSET_S, Guess
from adads_ros.extrinsics.outlines.fit import OutlineProblem
from adads_ros.extrinsics.outlines.search import best_starts, rough_values
from adads_ros.extrinsics.outlines.views import OutlineView
from adads_ros.extrinsics.problem import LEAST_TOLERANCE_PX, Fit
from adads_ros.trust.surfaces import ZONE_DEG

_FOCAL_STEP = 0.14  # in its logarithm
_EDGE_CELLS, _EDGE_ZONES = 0.17, 0.2  # how closely a sensor places an edge, if it mixes surfaces and if not
_SEARCHED_VIEWS, _GLANCED_VIEWS, _TRIAL_POINTS = 20, 5, 4000
_CLEARLY = 2  # standard errors
_Rough = Fit[OutlineProblem]


def fit_outlines(views_at: Callable[[float, int], list[OutlineView]], offsets_s: Sequence[float], guess: Guess) -> Fit:
    """`offsets_s` are the clock offsets worth a try, with the guessed one first."""
    roughs, counts = [], []
    for offset_s in offsets_s:
        problem = _problem(views_at(offset_s, 1), guess, offset_s)
        counts.append((problem.distinct, len(problem.views)))
        if counts[-1][0] >= refusals.LEAST_VIEWS:
            roughs.append(_any_way_up(problem, guess, offset_s))
    if not roughs:
        raise refusals.too_few_views(*max(counts))
    rough = _most_credible(roughs, guess)
    values = rough.values
    if rough.problem.of_zones and (crossings := views_at(float(values[OFFSET]), 2)):
        # Their outlines hold the offset loosely, and it clings to the frames that they were paired with.
        spread = rough.problem.spread * (np.arange(COUNT) == OFFSET)
        timing = replace(rough.problem, views=crossings, spread=spread, tolerance_px=rough.problem.tolerance_px / 2)
        values = timing.settle(values)
    runs = (1, 2) if rough.problem.of_zones else (1,)
    problem = replace(rough.problem, views=[view for run in runs for view in views_at(float(values[OFFSET]), run)])
    problem = problem if problem.distinct >= refusals.LEAST_VIEWS else rough.problem
    problem = problem.weighted(problem.for_points(1 / np.bincount(problem.view_numbers)[problem.view_numbers]))
    return Fit(problem, problem.settle(problem.refine(values, 2 * problem.tolerance_px)), rough.rivals)


def _problem(views: Sequence[OutlineView], guess: Guess, offset_s: float) -> OutlineProblem:
    colour, tof = guess.colour, guess.tof
    edge_cells = _EDGE_ZONES if (of_zones := tof.pixel_deg >= ZONE_DEG) else _EDGE_CELLS
    tolerance_px = max(edge_cells * colour.fx / tof.fx, LEAST_TOLERANCE_PX)
    spread = guess.spread(shows_motion=any(view.velocity is not None for view in views))
    return OutlineProblem(views, colour, guess.rotation, guess.values(offset_s), spread, tolerance_px, of_zones)


def _any_way_up(problem: OutlineProblem, guess: Guess, offset_s: float) -> _Rough:
    """The sensor is taken to be turned or mirrored only if that rules out the way that was guessed."""
    ways = [replace(problem, rotation=problem.rotation @ orientation) for orientation in ORIENTATIONS]
    views, start = _spread_out(problem.views, _GLANCED_VIEWS), problem.guess
    scores = [max(score for score, _ in rough_values(views, start, way.rotation, way.colour)) for way in ways]
    guessed = _searched(problem, guess, offset_s)
    if not (best := int(np.argmax(scores))):
        return guessed
    other = _searched(ways[best], guess, offset_s)
    return other if rules_out(other, guessed) else guessed


def _searched(problem: OutlineProblem, guess: Guess, offset_s: float) -> _Rough:
    start, views = problem.guess.copy(), _spread_out(problem.views, _SEARCHED_VIEWS)
    start[OFFSET] = offset_s
    steps = 4 if guess.doubts_colour_focal else 2 if guess.doubts_tof_focal else 0
    zooms = np.outer(_FOCAL_STEP * np.arange(-steps, steps + 1), np.eye(COUNT)[guess.free_focal])
    scored = [each for zoom in zooms for each in rough_values(views, start + zoom, problem.rotation, problem.colour)]
    starts = best_starts(scored, problem.points, problem.rotation, problem.colour)
    ends = [problem.thinned(_TRIAL_POINTS).refine(values) for values in (*starts, start)]
    best, *rivals = sorted(ends, key=lambda values: -problem.agreement(values).sum())
    return Fit(problem, best, rivals)


def _spread_out(views: Sequence[OutlineView], most: int) -> Sequence[OutlineView]:
    return views[:: -(-len(views) // most)]


def _most_credible(roughs: Sequence[_Rough], guess: Guess) -> _Rough:
    """Still scenes and motions that repeat fit many offsets, so one far from the guess must be clearly better."""
    best = roughs[0]
    for rough in roughs[1:]:
        (old, old_error), (new, new_error) = _agreement(best), _agreement(rough)
        is_far = abs(rough.values[OFFSET] - guess.offset_s) > NEAR_OFFSET_S
        best = rough if new - old > is_far * _CLEARLY * np.hypot(old_error, new_error) else best
    return best


def _agreement(rough: _Rough) -> tuple[float, float]:
    """For each point of an outline, and the standard error of that."""
    problem = rough.problem
    agreements, weights = (
        np.bincount(problem.view_numbers, x) for x in (problem.agreement(rough.values), problem.weights)
    )
    mean = agreements.sum() / weights.sum()
    return mean, np.linalg.norm(agreements - mean * weights) / weights.sum()
