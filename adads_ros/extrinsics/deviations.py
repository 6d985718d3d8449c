"""How far a fit may be from the truth, from how independent parts of its evidence disagree.

The evidence is divided in three ways, since errors are shared by the frames of a view, by a part of the lens,
and by the things at one distance. Each division is halved in seven ways, and each half is fitted again from a start
that is off. What the evidence does not fix then stays off, however sharp the first fit's minimum looked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from adads_ros.extrinsics.geometry import COUNT, OFFSET
from adads_ros.extrinsics.problem import Problem
from adads_ros.maps.arrays import Array

_PARTS = 8
_HALVES = np.array([[(-1) ** (half & part).bit_count() for part in range(_PARTS)] for half in range(1, _PARTS)])
"""Orthogonal, so that the fits' scatter sums each part's influence once."""
_LEAN = 0.9  # the other half keeps a little weight, without which two things would never give a parallax
_MAX_POINTS, _TILES_ACROSS = 5000, 4
_START_TOLERANCES = 0.2
_RIVAL_DEVIATIONS = 2  # how far off a rival is, in the deviations that it causes
_SHARED_TOLERANCES = 0.1  # an error that all outlines have in common, which no disagreement can show


@dataclass(frozen=True)
class Scatter:
    covariances: Array
    """[doubts, values, values]: one for each division, and for each rival fit."""
    least: Array
    """The covariance that remains however well the parts agree."""

    def of(self, rows: Array) -> Array:
        """The standard deviations of `rows @ values`, by the gravest doubt."""
        return np.sqrt(((rows @ (self.covariances + self.least)) * rows).sum(2).max(0))


def scatter(problem: Problem, values: Array, rivals: Sequence[Array]) -> Scatter:
    """`rivals` are other values that the views do not rule out."""
    few, covariances = problem.thinned(_MAX_POINTS), []
    leeway, rng = problem.leeway(values, _START_TOLERANCES), np.random.default_rng(0)
    for parts in _divisions(few):
        fits = [
            few.weighted(1 + _LEAN * signs[parts]).settle(values + leeway @ rng.standard_normal(COUNT))
            for signs in _HALVES
        ]
        errors = (np.array(fits) - values) / _LEAN
        covariances.append(errors.T @ errors / len(errors))
    covariances += [np.outer(rival - values, rival - values) / _RIVAL_DEVIATIONS**2 for rival in rivals]
    shared = problem.leeway(values, _SHARED_TOLERANCES)
    least = shared @ shared.T
    least[OFFSET, OFFSET] += few.offset_error_s(values) ** 2
    return Scatter(np.array(covariances), least)


def _divisions(problem: Problem) -> Iterator[Array]:
    """The part of each point: by stretches of views, by tiles of the image, and by distance."""
    x, y, z = problem.points[:3]
    yield problem.for_points(problem.view_numbers * _PARTS // problem.distinct)
    yield (_ranks(x, _TILES_ACROSS) + _TILES_ACROSS * _ranks(y, _TILES_ACROSS)) % _PARTS
    yield _ranks(z, _PARTS)


def _ranks(values: Array, count: int) -> Array:
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
