"""Whether the views favour one rig over another. Each distinct view is one witness, whatever its frames."""

from dataclasses import dataclass

import numpy as np

from adads_ros.extrinsics.geometry import COLOUR_FOCAL, COUNT, RIM
from adads_ros.extrinsics.problem import Fit, Problem
from adads_ros.maps.arrays import Array

_MISS_TOLERANCES, _MAX_POINTS = 4, 4000
_LEAST_EVIDENCE, _LEAST_LEAD = 4.0, 0.03  # standard errors, and a share of the agreement
_RULED_OUT = 3  # standard errors


@dataclass(frozen=True)
class Trial:
    """Each half of the views, judged by what the other half gives."""

    agreement: float
    guess_agreement: float
    """For each point of an outline."""
    matches: bool
    """Whether it clearly beats poses that are a little off, in each direction."""
    holds_up: bool
    """Whether it does as well as the guess, although half of the views fit less well than all do."""


def held_out(problem: Problem, values: Array) -> Trial:
    focal_px = problem.colour.fx * np.exp(values[COLOUR_FOCAL])
    turns = _MISS_TOLERANCES * problem.tolerance_px / focal_px * np.eye(COUNT)[:2]
    view_numbers, agreements = problem.view_numbers, np.zeros((6, len(problem.views)))
    for own in (view_numbers % 2 == 0, view_numbers % 2 == 1):
        half, guess = problem.only(own), problem.guess.copy()
        fit = problem.only(~own).thinned(_MAX_POINTS).settle(values)
        guess[RIM] = fit[RIM]
        agreements[:, own] = [half.agreement(each) for each in (fit, guess, *(fit + turns), *(fit - turns))]
    found, guessed, *misses = agreements
    matches = all(
        _standard_errors(found - missed, view_numbers) > _LEAST_EVIDENCE
        and missed.sum() < (1 - _LEAST_LEAD) * found.sum()
        for missed in misses
    )
    weight, holds_up = problem.weights.sum(), _standard_errors(found - guessed, view_numbers) > -1
    return Trial(float(found.sum() / weight), float(guessed.sum() / weight), matches, holds_up)


def rules_out(fit: Fit, rival: Fit) -> bool:
    """Both must be of the same views."""
    gains = fit.problem.agreement(fit.values) - rival.problem.agreement(rival.values)
    return _standard_errors(gains, fit.problem.view_numbers) > _RULED_OUT


def _standard_errors(gains: Array, view_numbers: Array) -> float:
    """By which the views' mean gain is above 0."""
    by_view = np.bincount(view_numbers, gains)
    return float(by_view.mean() * len(by_view) ** 0.5 / (by_view.std(ddof=1) + 1e-12))
