"""Fitting a rig so that the zones which read near lie within the colour's silhouettes, and their neighbours outside."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from adads_ros.extrinsics.geometry import COUNT, HEIGHT, OFFSET, RIM, WEIGHT, project
from adads_ros.extrinsics.least_squares import least_squares
from adads_ros.extrinsics.problem import INDEPENDENT, Problem
from adads_ros.maps.arrays import Array

TIME, NEAR = 7, 8
"""More rows of the points: the ToF's stamp in seconds, and 1 if the zone read near."""
_GAP, _BLUR = 0.2, 0.3  # in zones: where a book matches the room, and how far a zone sees
_FAINTEST, _LEVELS = 0.001, 2**14  # of the share that is covered
_MISFIT = 0.3  # of a zone at an edge, from the chance that it reads near
_SHARED_PERIODS = 0.03  # a blend of two frames is not quite the frame between them


@dataclass(frozen=True)
class Silhouettes:
    distances_px: Array
    """[frames, rows, columns]: from the straight edge that would cover as much of a zone there. Negative inside.

    A blend of two frames has its outline between theirs.
    """
    times_s: Array
    zone_px: float

    @classmethod
    def of(cls, masks: Array, times_s: Array, zone_px: float) -> "Silhouettes":
        """A zone reads a thing by how much of it that covers, so a thin arm and a corner count for less."""
        gaps, blur_px = np.ones((2 * round(_GAP * zone_px / 2) + 1,) * 2, np.uint8), _BLUR * zone_px
        table = _edge_distances() * np.float32(blur_px)
        distances = []
        for mask in masks:
            covered = cv2.GaussianBlur(
                cv2.morphologyEx(mask, cv2.MORPH_CLOSE, gaps) * np.float32(_LEVELS), (0, 0), blur_px
            )
            distances.append(table.take(np.rint(covered).astype(np.intp), mode="clip"))
        return cls(np.array(distances), times_s, zone_px)

    def at(self, pixels: Array, times_s: Array) -> tuple[Array, Array]:
        """The distances there, and [N, 3]: how they change for a column, a row and a second."""
        sizes = np.array(self.distances_px.shape)[:, None]
        wanted = np.vstack([np.interp(times_s, self.times_s, np.arange(len(self.times_s))), *pixels.T[::-1]])
        wanted = np.nan_to_num(wanted).clip(0, sizes - 1.001)
        first = wanted.astype(np.intp)
        corners = np.ravel_multi_index(tuple(np.indices((2, 2, 2, 1))[:3]), self.distances_px.shape)
        values = self.distances_px.take(np.ravel_multi_index(tuple(first), self.distances_px.shape) + corners)
        later, down, across = (wanted - first).astype(np.float32)
        frame, by_time = values[0] + later * (values[1] - values[0]), values[1] - values[0]
        row, by_row = frame[0] + down * (frame[1] - frame[0]), frame[1] - frame[0]
        slopes = row[1] - row[0], by_row.mean(0), by_time.mean((0, 1)) / np.diff(self.times_s)[first[0]]
        return row[0] + across * slopes[0], np.stack(slopes, axis=1)


@cache
def _edge_distances() -> Array:
    """In blurs, for each level of the share that is covered."""
    return -np.array([*map(NormalDist().inv_cdf, np.linspace(_FAINTEST, 1 - _FAINTEST, _LEVELS + 1))], np.float32)


@dataclass(frozen=True)
class WavingProblem(Problem):
    method = "waving"
    silhouettes: Silhouettes
    """In an image that is smaller than `colour`'s."""

    @property
    def view_numbers(self) -> Array:
        return np.arange(len(self.views))

    def settle(self, values: Array) -> Array:
        """A chance is at most 1 out, so a zone that is plainly wrong pulls no more."""
        free, scale = self.spread > 0, np.sqrt(INDEPENDENT * self.points[WEIGHT]) / _MISFIT
        steps = np.diag(self.spread)[:, free]

        def misfits(step: Array) -> Array:
            tried = values + steps @ step
            return np.r_[scale * self._misfits(tried), self.strayed(tried)[free]]

        def jacobian(step: Array) -> Array:
            slopes, on_edge = self._slopes(values + steps @ step)
            return np.vstack([(scale * on_edge)[:, None] * slopes[:, free], np.eye(len(step))])

        return values + steps @ least_squares(misfits, jacobian, steps.shape[1])

    def offset_error_s(self, values: Array) -> float:
        return _SHARED_PERIODS * float(np.median(np.diff(self.silhouettes.times_s)))

    def likelihoods(self, values: Array) -> Array:
        return self.points[WEIGHT] * (1 - np.square(self._misfits(values)))

    def slopes(self, values: Array) -> tuple[Array, Array]:
        slopes, on_edge = self._slopes(values)
        return slopes, on_edge * self.points[WEIGHT]

    def _misfits(self, values: Array) -> Array:
        return _chance(self._looked_up(values)[0]) - self.points[NEAR]

    def _looked_up(self, values: Array) -> tuple[Array, Array]:
        """The tolerances by which each zone is inside a silhouette, and their change for a column, a row, a second."""
        points, shrink = self.points, self.silhouettes.distances_px.shape[2] / self.colour.width
        pixels = (project(points, values, self.rotation, self.colour) + 0.5) * shrink - 0.5
        distances, slopes = self.silhouettes.at(pixels, points[TIME] + values[OFFSET])
        rim_px = (values[RIM][0] + values[RIM][1] * points[HEIGHT]) * self.silhouettes.zone_px
        return -(distances + rim_px) / (shrink * self.tolerance_px), -slopes * (1, 1, 1 / shrink) / self.tolerance_px

    def _slopes(self, values: Array) -> tuple[Array, Array]:
        """Only the zones on an edge have any."""
        insides, changes = self._looked_up(values)
        on_edge, slopes = _chance(insides) * _chance(-insides), np.zeros((len(insides), COUNT))
        points, changes = self.points[:, (some := on_edge > _FAINTEST)], changes[on_edge > _FAINTEST]
        own = np.einsum("nd,ndv->nv", changes[:, :2], self.motions(values, points))
        zone = self.silhouettes.zone_px * self.colour.width / self.silhouettes.distances_px.shape[2] / self.tolerance_px
        own[:, OFFSET], own[:, RIM] = changes[:, 2], -zone * np.c_[np.ones(len(own)), points[HEIGHT]]
        slopes[some] = own * self.spread
        return slopes, on_edge


def _chance(insides: Array) -> Array:
    """That a zone reads near."""
    return (1 + np.tanh(insides / 2)) / 2
