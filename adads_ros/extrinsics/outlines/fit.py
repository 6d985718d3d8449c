"""Refining rough values. Each point of an outline looks along its normal, and is pulled by the colour edges there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from adads_ros.extrinsics.geometry import COUNT, OFFSET, WEIGHT, pixels_and_normals, project
from adads_ros.extrinsics.outlines.distinct import distinct_views
from adads_ros.extrinsics.outlines.views import LEVELS, OutlineView
from adads_ros.extrinsics.problem import INDEPENDENT, Problem
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.edges import doubled_angle

_ROUGH_DEG = 1.2  # how far out a start may be
_LOOKS = np.linspace(-3, 3, 9, dtype=np.float32)  # along the normal, in tolerances
_STRAY = 0.1  # how well an outline that the colour does not show agrees with it
_SLACK = 1.0  # of the score, which sampling makes rough
_TRIES = 4  # steps at each tolerance


class _Looks(NamedTuple):
    responses: Array
    """[N, looks]: the colour's edges across each point's normal."""
    normals: Array
    velocity: Array
    """Of the image there."""
    tolerance_px: float


@dataclass(frozen=True)
class OutlineProblem(Problem):
    method = "outlines"
    views: Sequence[OutlineView]
    of_zones: bool
    """Their outlines are staircases, whose directions are rough."""

    @cached_property
    def view_numbers(self) -> Array:
        return distinct_views([view.glance for view in self.views])

    def refine(self, values: Array, widest_px: float = np.inf) -> Array:
        """From a wide tolerance to the ToF's own."""
        widest_px = max(min(_ROUGH_DEG / self.colour.pixel_deg, widest_px), self.tolerance_px)
        count = round(np.log2(widest_px / self.tolerance_px) * 1.5) + 1
        for tolerance_px in np.geomspace(self.tolerance_px, widest_px, count)[::-1]:
            values = self._climbed(values, tolerance_px, _TRIES)
        return values

    def settle(self, values: Array) -> Array:
        return self._climbed(values, self.tolerance_px, 2 * _TRIES)

    def offset_error_s(self, values: Array) -> float:
        """What the offset owes to the choice of colour frames: all of it, if it follows that choice and not the scene.

        The optical flow of a still scene is noise, which pulls the offset to wherever the paired stamps agree.
        """
        unknown_s = max(float(self.spread[OFFSET]), abs(float(values[OFFSET] - self.guess[OFFSET])))
        if not (views := [view for view in self.views if view.later_edges]):
            return unknown_s
        period_s = float(np.median([view.later_s for view in views]))
        again = replace(self, views=[view.with_next_frame() for view in views]).settle(values)
        change_s = abs(float(again[OFFSET] - values[OFFSET]))
        return change_s / 3 if change_s < period_s / 2 else unknown_s  # a stamp is about a third of a period off

    def likelihoods(self, values: Array) -> Array:
        return self._likelihoods(self._looks(values, self.tolerance_px))

    def slopes(self, values: Array) -> tuple[Array, Array]:
        slopes, _, matched, _ = self._pulls(self._looks(values, self.tolerance_px), self.motions(values, self.points))
        return slopes, matched

    def _climbed(self, values: Array, tolerance_px: float, tries: int) -> Array:
        """A step that fits worse is halved. The pulls of coarse outlines do not always lead uphill."""
        motions, looks = self.motions(values, self.points), self._looks(values, tolerance_px)
        highest, step = self._score(values, looks), self._step(values, looks, motions)
        for _ in range(tries):
            looks = self._looks(tried := values + step, tolerance_px, looks)
            if (score := self._score(tried, looks)) > highest - _SLACK:
                values, highest, step = tried, max(score, highest), self._step(tried, looks, motions)
            else:
                step = step / 2
        return values

    def _score(self, values: Array, looks: _Looks) -> float:
        return float(INDEPENDENT * self._likelihoods(looks).sum() - np.square(self.strayed(values)).sum() / 2)

    def _likelihoods(self, looks: _Looks) -> Array:
        """Against that of an outline which the colour does not show."""
        return self.points[WEIGHT] * np.log1p(looks.responses @ _bell(_LOOKS) / _STRAY)

    def _step(self, values: Array, looks: _Looks, motions: Array) -> Array:
        """One damped Newton step, found in units of `spread`."""
        jacobian, pulls, matched, curvature = self._pulls(looks, motions)
        cautious = _outer(jacobian, matched)
        worth, axes = np.linalg.eigh(_outer(jacobian, curvature))
        stiffness = axes * worth.clip(0) @ axes.T + 0.12 * cautious + np.eye(COUNT)
        step = np.linalg.solve(stiffness, pulls @ jacobian - self.strayed(values))
        moved = np.sqrt(step @ cautious @ step / (matched.sum() + 1e-9))  # in tolerances
        return self.spread * step / max(moved, 1)

    def _pulls(self, looks: _Looks, motions: Array) -> tuple[Array, Array, Array, Array]:
        """How each value moves each point along its normal, in tolerances, and that point's pull and stiffnesses."""
        responses, normals, velocity, tolerance_px = looks
        jacobian = np.einsum("nd,ndv->nv", normals, motions)
        jacobian[:, OFFSET] = -(velocity * normals).sum(1)
        jacobian *= self.spread / tolerance_px
        shares = responses * _bell(_LOOKS)
        shares /= shares.sum(1, keepdims=True) + _STRAY
        matched, pull, square = (shares @ _LOOKS**power for power in range(3))
        weight = self.points[WEIGHT] * INDEPENDENT
        return jacobian, weight * pull, weight * matched, weight * (matched - square + pull**2)

    def _looks(self, values: Array, tolerance_px: float, like: _Looks | None = None) -> _Looks:
        """Only the places differ from those of `like`. A coarse outline's direction says nothing about the roll."""
        level = int(np.clip(np.log2(tolerance_px) - 1, 0, LEVELS - 1))
        if like:
            pixels = project(self.points, values, self.rotation, self.colour).astype(np.float32)
            normals, velocity = like.normals, like.velocity
        else:
            pixels, normals = np.array(pixels_and_normals(self.points, values, self.rotation, self.colour), np.float32)
            velocity = self._velocity(pixels - 3 * normals)  # an outline moves with its near side
        at = pixels - velocity * (self._skews_s + np.float32(values[OFFSET]))
        looks = np.stack([at + normals * np.float32(tolerance_px * look) for look in _LOOKS], axis=1)
        looks = warp.rescaled(looks, self.colour.shape, self.views[0].edges[level].shape)
        edges = np.concatenate(
            [warp.sample(view.edges[level], looks[part]) for view, part in zip(self.views, self.parts, strict=True)]
        )
        cosine, sine = doubled_angle(*normals.T[..., None])
        seen = self.colour.margin_px(at[..., 0], at[..., 1])[:, None] >= 0
        response = edges[..., 0] * cosine + edges[..., 1] * sine
        if self.of_zones:
            strength = np.sqrt(np.square(edges[..., 0]) + np.square(edges[..., 1]))
            response = np.sqrt(strength * np.maximum(strength + response, 0) / 2)
        responses = np.square(np.square(response * (seen & (response > 0))))  # so lone edges lead
        return _Looks(responses, normals, velocity, tolerance_px)

    def _velocity(self, pixels: Array) -> Array:
        velocity, at = np.zeros_like(pixels), warp.rescaled(pixels, self.colour.shape, self.views[0].edges[0].shape)
        for view, part in zip(self.views, self.parts, strict=True):
            if view.velocity is not None:
                velocity[part] = warp.sample(view.velocity, at[None, part])[0]
        return velocity

    @cached_property
    def _skews_s(self) -> Array:
        return self.for_points(np.array([view.skew_s for view in self.views], np.float32))[:, None]


def _bell(tolerances: Array) -> Array:
    bell = np.exp(-(tolerances**2) / 2)
    return bell / bell.sum()


def _outer(jacobian: Array, weights: Array) -> Array:
    return (jacobian.T * weights) @ jacobian
