"""Refining rough values. Each point of an outline looks along its normal, and is pulled by the colour edges there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from adads_ros.extrinsics.geometry import COUNT, OFFSET, pixels_and_normals, project
from adads_ros.extrinsics.views import LEVELS, View
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array

_LOOKS = np.linspace(-3, 3, 9, dtype=np.float32)  # along the normal, in tolerances
_STRAY = 0.1  # how well an outline that the colour does not show agrees with it
_INDEPENDENT = 0.2  # of a witness, since neighbours along an outline err together
_FAINT = 0.01
_NUDGE = 1e-5
_STEPS = 4  # at each tolerance


@dataclass(frozen=True)
class Problem:
    views: Sequence[View]
    colour: Camera
    rotation: Array
    guess: Array
    spread: Array
    """How far each value may be from its guess, as a standard deviation. 0 holds it there."""
    finest_px: float
    """How closely the ToF places an edge."""

    def refine(self, values: Array, coarsest_px: float) -> Array:
        """From a wide tolerance to the finest."""
        count = max(round(np.log2(coarsest_px / self.finest_px) * 1.5), 0) + 1
        for tolerance_px in np.geomspace(self.finest_px, coarsest_px, count)[::-1]:
            for _ in range(_STEPS):
                values = self._stepped(values, tolerance_px)
        return values

    def agreement(self, values: Array) -> Array:
        """For each view, the likelihood of its outlines against that of outlines which the colour does not show."""
        responses = self._looks(values, self.finest_px)[0]
        matched = (responses * _bell(_LOOKS)).sum(1)
        return self._by_view(self._points[5] * np.log1p(matched / _STRAY))

    def deviations(self, values: Array) -> Array:
        """Each value's standard deviation, from how much the views disagree."""
        jacobian, pulls, _, curvature = self._pulls(values, self.finest_px)
        by_view = np.stack([self._by_view(column * pulls) for column in jacobian.T], axis=1)
        stiffness = _outer(jacobian, curvature)
        worth, axes = np.linalg.eigh(stiffness)
        inverse = np.linalg.inv(axes * worth.clip(0) @ axes.T + np.eye(COUNT))
        return self.spread * np.sqrt(np.diag(inverse @ (by_view.T @ by_view + np.eye(COUNT)) @ inverse))

    def _stepped(self, values: Array, tolerance_px: float) -> Array:
        """One damped Newton step, in units of `spread`."""
        jacobian, pulls, matched, curvature = self._pulls(values, tolerance_px)
        cautious = _outer(jacobian, matched)
        worth, axes = np.linalg.eigh(_outer(jacobian, curvature))
        stiffness = axes * worth.clip(0) @ axes.T + 0.12 * cautious + np.eye(COUNT)
        strayed = (values - self.guess) / np.where(self.spread > 0, self.spread, 1)
        step = np.linalg.solve(stiffness, (jacobian * pulls[:, None]).sum(0) - strayed)
        moved = np.sqrt(step @ cautious @ step / (matched.sum() + 1e-9))  # in tolerances
        return values + self.spread * step / max(moved, 1)

    def _pulls(self, values: Array, tolerance_px: float) -> tuple[Array, Array, Array, Array]:
        """How each value moves each point along its normal, in tolerances, and that point's pull and stiffnesses."""
        responses, normals, velocity = self._looks(values, tolerance_px)
        pixels = project(self._points, values, self.rotation, self.colour)
        jacobian = np.zeros((len(pixels), COUNT))
        for index in np.flatnonzero(self.spread):
            nudged = project(self._points, values + _NUDGE * np.eye(COUNT)[index], self.rotation, self.colour)
            motion = -velocity if index == OFFSET else (nudged - pixels) / _NUDGE
            jacobian[:, index] = (motion * normals).sum(1) * self.spread[index] / tolerance_px
        shares = responses * _bell(_LOOKS)
        shares /= shares.sum(1, keepdims=True) + _STRAY
        matched, pull, square = ((shares * _LOOKS**power).sum(1) for power in range(3))
        weight = self._points[5] * _INDEPENDENT
        return jacobian, weight * pull, weight * matched, weight * (matched - square + pull**2)

    def _looks(self, values: Array, tolerance_px: float) -> tuple[Array, Array, Array]:
        """[N, looks]: the colour's edges across each point's normal. Also those normals, and the image's velocity."""
        level = int(np.clip(round(np.log2(tolerance_px)) - 1, 0, LEVELS - 1))
        pixels, normals = (
            each.astype(np.float32) for each in pixels_and_normals(self._points, values, self.rotation, self.colour)
        )
        responses, velocity = np.zeros((len(pixels), len(_LOOKS)), np.float32), np.zeros_like(pixels)
        for view, part in zip(self.views, self._parts, strict=True):
            at, normal = pixels[part], normals[part]
            if view.velocity is not None:  # the near side's, since the outline is its own
                velocity[part] = self._read(view.velocity, at - 3 * normal)
                at = at - velocity[part] * np.float32(view.skew_s + values[OFFSET])
            looks = at[:, None] + normal[:, None] * (np.float32(tolerance_px) * _LOOKS[:, None])
            (cosine, sine), (x, y) = np.moveaxis(self._read(view.edges[level], looks), -1, 0), normal.T[..., None]
            seen = warp.is_inside(at, *self.colour.size)[:, None]
            response = cosine * (x * x - y * y) + sine * 2 * x * y
            responses[part] = np.square(np.square(response * (seen & (response > _FAINT))))  # so lone edges lead
        return responses, normals, velocity

    def _read(self, image: Array, at: Array) -> Array:
        return warp.sample(image, warp.rescaled(at, self.colour.shape, image.shape))

    def _by_view(self, values: Array) -> Array:
        return np.array([values[part].sum() for part in self._parts])

    @cached_property
    def _points(self) -> Array:
        return np.hstack([view.points for view in self.views])

    @cached_property
    def _parts(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate((view.points.shape[1] for view in self.views), initial=0))]


def _bell(tolerances: Array) -> Array:
    bell = np.exp(-(tolerances**2) / 2)
    return bell / bell.sum()


def _outer(jacobian: Array, weights: Array) -> Array:
    return np.einsum("ni,nj->ij", jacobian * weights[:, None], jacobian)
