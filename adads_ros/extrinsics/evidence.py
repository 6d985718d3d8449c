"""Whether the views favour one rig over another. Each distinct view is one witness, whatever its frames."""

from typing import NamedTuple

import numpy as np

from adads_ros.extrinsics.geometry import COLOUR_FOCAL, COUNT, RIM
from adads_ros.extrinsics.problem import Fit, Problem
from adads_ros.extrinsics.refusals import NO_MATCH, TooLittleShownError
from adads_ros.maps.arrays import Array

_MISS_TOLERANCES, _MAX_POINTS = 4, 4000
_LEAST_EVIDENCE = 4.0  # standard errors
_RULED_OUT = 3  # standard errors


class Trial(NamedTuple):
    """For each point of an outline: how well each half of the views agrees with what the other half gives."""

    agreement: float
    guess_agreement: float


def held_out(problem: Problem, values: Array) -> Trial:
    """Refuses a fit that does not clearly beat poses that are a little off, in each direction."""
    focal_px = problem.colour.fx * np.exp(values[COLOUR_FOCAL])
    turns = _MISS_TOLERANCES * problem.tolerance_px / focal_px * np.eye(COUNT)[:2]
    view_numbers, agreements = problem.view_numbers, np.zeros((6, len(problem.views)))
    for own in (view_numbers % 2 == 0, view_numbers % 2 == 1):
        half, guess = problem.only(own), problem.guess.copy()
        fit = problem.only(~own).thinned(_MAX_POINTS).settle(values)
        guess[RIM] = fit[RIM]
        agreements[:, own] = [half.agreement(each) for each in (fit, guess, *(fit + turns), *(fit - turns))]
    found, guessed, *misses = agreements
    if not all(_standard_errors(found - missed, view_numbers) > _LEAST_EVIDENCE for missed in misses):
        raise TooLittleShownError(NO_MATCH)
    return Trial(*(float(each.sum() / problem.weights.sum()) for each in (found, guessed)))


def rules_out(fit: Fit, rival: Fit) -> bool:
    """Both must be of the same views."""
    gains = fit.problem.agreement(fit.values) - rival.problem.agreement(rival.values)
    return _standard_errors(gains, fit.problem.view_numbers) > _RULED_OUT


def _standard_errors(gains: Array, view_numbers: Array) -> float:
    """By which the views' mean gain is above 0."""
    by_view = np.bincount(view_numbers, gains)
    return float(by_view.mean() * len(by_view) ** 0.5 / (by_view.std(ddof=1) + 1e-12))
