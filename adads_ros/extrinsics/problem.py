"""What every method gives, so that one piece of code can decide what its fit is worth."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import ClassVar, Generic, TypeVar

import numpy as np

from adads_ros.extrinsics.geometry import COUNT, WEIGHT, project
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

INDEPENDENT = 0.2
"""What a point is worth as a witness, since neighbours err together."""
LEAST_TOLERANCE_PX = 1.2
"""A finer ToF has its own way with edges, which is worth this much."""
_NUDGE = 1e-5
P = TypeVar("P", bound="Problem")


@dataclass(frozen=True)
class View:
    points: Array
    """[rows, N], in random order. `geometry` names the first rows."""


@dataclass(frozen=True)
class Problem(ABC):
    method: ClassVar[str]
    views: Sequence[View]
    colour: Camera
    rotation: Array
    guess: Array
    spread: Array
    """How far each value may be from its guess, as a standard deviation. 0 holds it there."""
    tolerance_px: float
    """How closely the ToF places an edge."""

    @property
    @abstractmethod
    def view_numbers(self) -> Array:
        """For each view, counted from 0. Views that repeat each other share one, and are one witness."""

    @property
    def distinct(self) -> int:
        return int(self.view_numbers.max()) + 1 if self.views else 0

    @abstractmethod
    def settle(self, values: Array) -> Array:
        """The best values near these."""

    @abstractmethod
    def offset_error_s(self, values: Array) -> float:
        """What the clock offset may be out by, however well the views agree on it."""

    @abstractmethod
    def likelihoods(self, values: Array) -> Array:
        """How well the colour agrees with each point, times its weight."""

    @abstractmethod
    def slopes(self, values: Array) -> tuple[Array, Array]:
        """[N, values]: the tolerances by which a spread moves each point across its edge. And how much it is on one."""

    def agreement(self, values: Array) -> Array:
        """For each view."""
        return self._by_view(self.likelihoods(values))

    @property
    def weights(self) -> Array:
        """Of each view's points together."""
        return self._by_view(self.points[WEIGHT])

    def leeway(self, values: Array, tolerances: float) -> Array:
        """Columns of changes that each move the edges across themselves by this much, or that use up `spread`."""
        slopes, matched = self.slopes(values)
        stiffness = (slopes.T * matched) @ slopes / (matched.sum() + 1e-9) / tolerances**2 + np.eye(COUNT)
        return self.spread[:, None] * np.linalg.cholesky(np.linalg.inv(stiffness))

    def motions(self, values: Array, points: Array) -> Array:
        """[N, 2, values]: the pixels by which each free value moves each point."""
        still, motions = project(points, values, self.rotation, self.colour), np.zeros((points.shape[1], 2, COUNT))
        for free in np.flatnonzero(self.spread):
            motions[..., free] = (
                project(points, values + _NUDGE * np.eye(COUNT)[free], self.rotation, self.colour) - still
            )
        return motions / _NUDGE

    def strayed(self, values: Array) -> Array:
        """From the guess, in spreads."""
        return (values - self.guess) / np.where(self.spread > 0, self.spread, 1)

    def weighted(self: P, weights: Array) -> P:
        """With each point's weight times this."""
        points = self.points.copy()
        points[WEIGHT] *= weights
        views = [replace(view, points=points[:, part]) for view, part in zip(self.views, self.parts, strict=True)]
        return replace(self, views=views)

    def thinned(self: P, count: int) -> P:
        """With about this many points at most."""
        each = max(count // len(self.views), 1)
        return replace(self, views=[replace(view, points=view.points[:, :each]) for view in self.views])

    def only(self: P, chosen: Array) -> P:
        return replace(self, views=list(compress(self.views, chosen)))

    def for_points(self, by_view: Array) -> Array:
        return np.repeat(by_view, [view.points.shape[1] for view in self.views])

    @cached_property
    def points(self) -> Array:
        return np.hstack([view.points for view in self.views])

    @cached_property
    def parts(self) -> list[slice]:
        """Where each view's points are among all."""
        return [slice(*ends) for ends in pairwise(accumulate((view.points.shape[1] for view in self.views), initial=0))]

    def _by_view(self, values: Array) -> Array:
        return np.array([values[part].sum() for part in self.parts])


@dataclass(frozen=True)
class Fit(Generic[P]):
    problem: P
    values: Array
    rivals: Sequence[Array] = ()
    """Where other starts ended."""
