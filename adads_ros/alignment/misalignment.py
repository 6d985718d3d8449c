"""Whether a rig's calibration holds, from how its recent frames' outlines agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from adads_ros.alignment.correlation import Correlation, correlate, table_camera
from adads_ros.geometry.camera import Camera
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.peaks import distances_from, peaks
from adads_ros.model.zones.sizes import MAX_ZONES
from adads_ros.motion.flow import Thumbnail, rough_moves

_PERIOD_NS, _MAX_SKIPPED = 300_000_000, 7  # between samples, and in frames for a stream without stamps
_MAX_SAMPLES, _LEAST_KEPT, _MEMORY_NS = 12, 6, 4 * 10**9
_MOTION_NS = 250_000_000  # frames that are farther apart show no velocity
_STRAINS = np.array([0, *(sign * size for sign in (-1, 1) for size in (0.05, 0.1, 0.04j, 0.08j, 0.12j, 0.16j))])
"""Errors of scale, and as imaginary numbers of roll in radians."""
_LAGS_S = np.linspace(-0.2, 0.2, 41)
_TOLERANCE, _LAG_TOLERANCE = 1.7, 0.6  # steps
_RELUCTANCE = 0.012  # what a shift pays for each step, so that nothing slides along a long edge
_LEAD, _LAG_LEAD = 1.35, 1.03  # over the calibration as it is
_LONE_VIEW = 0.2  # the agreement that one view can reach by chance
_ALIKE = 0.85  # the likeness of views that are one
_LEAST_REACH = 14  # steps. A coarser table cannot tell no match from a poor one
_CHANCE = 0.075  # the agreement that chance gives
_SMALL_DEG, _UNKNOWN_DEG = 1.5, 10.0  # what `align` can mend, and what is assumed where nothing matches
_SEEN_SHIFT_M = 0.1  # of the ToF, which the outlines must be able to show
_HOLD = 1.1  # over any shift elsewhere. It is small, since a shift along a long edge loses only the short ones

Fault = Literal["", "pose", "clock", "no match"]


@dataclass(frozen=True)
class Misalignment:
    pixels: float
    """From the ToF's outlines to the colour's."""
    fault: Fault
    is_small: bool
    blind_spot: str = ""
    """Why a fault could have gone unseen, if none was found."""

    @property
    def advice(self) -> str:
        causes = {
            "pose": f"the ToF's outlines are {self.pixels:.0f} pixels from the colour's, so its pose is off",
            "clock": f"the ToF's outlines are {self.pixels:.0f} pixels off in motion, so the clocks differ",
            "no match": "the ToF's outlines match none of the colour's, so its pose or its clock is far off",
        }
        return (
            f"{causes[self.fault]}: record the rig while you wave it, and run `adads calibrate`" if self.fault else ""
        )


class Sample(NamedTuple):
    stamp_ns: int
    found: Correlation
    velocity: Array
    """Of the image, in steps a second."""


class MisalignmentMonitor:
    """Samples a few frames a second. Frames without outlines change nothing."""

    def __init__(self, least_samples: int = 4) -> None:
        """No fault is named before `least_samples`, which are the first frames."""
        self._least_samples, self._frames = least_samples, 0
        self.verdict: Misalignment | None = None
        self._samples: list[Sample] = []
        self._before: tuple[int, Array] | None = None
        self._sampled_ns, self._skipped = 0, 0

    def add(self, guide: Array, cells: Array, camera: Camera, guide_ns: int, tof_ns: int) -> Misalignment | None:
        """`guide` and `cells` have the view of `camera`, by the calibration alone."""
        if max(cells.shape) <= MAX_ZONES:  # so few outlines fit a wrong pose or clock as often as the right one
            return None
        before, self._before = self._before, (guide_ns, guide)
        self._frames += 1
        due = (
            abs(guide_ns - self._sampled_ns) >= _PERIOD_NS
            if guide_ns != self._sampled_ns
            else self._skipped >= _MAX_SKIPPED
        )
        if not due and self._frames > self._least_samples:
            self._skipped += 1
            return self.verdict
        self._sampled_ns, self._skipped, small = guide_ns, 0, table_camera(camera, cells)
        if (found := correlate(guide, cells, small)) is None:
            return self.verdict
        velocity = np.zeros(2)
        if before and before[1].shape == guide.shape and 0 < guide_ns - before[0] <= _MOTION_NS:
            velocity = _shift(before[1], guide, small) * 1e9 / (guide_ns - before[0])
        expected = velocity * (guide_ns - tof_ns) / 1e9  # stamps that differ are no fault
        tables, layers = (np.stack([_shifted(one, expected) for one in each]) for each in (found.tables, found.layers))
        samples = [each for each in self._samples if each.found.tables.shape == tables.shape][1 - _MAX_SAMPLES :]
        samples.append(Sample(guide_ns, replace(found, tables=tables, layers=layers), velocity))
        recent = [each for each in samples[:-_LEAST_KEPT] if abs(guide_ns - each.stamp_ns) < _MEMORY_NS]
        self._samples = recent + samples[-_LEAST_KEPT:]
        verdict = _judge(self._samples, camera.width / small.width, small.pixel_deg)
        self.verdict = None if verdict and verdict.fault and len(self._samples) < self._least_samples else verdict
        return self.verdict


def _judge(samples: Sequence[Sample], step_px: float, step_deg: float) -> Misalignment | None:
    quarters = np.mean([each.found.tables for each in samples], 0)
    centres = np.mean([each.found.centres for each in samples], 0)
    whole, reach = quarters.sum(0), quarters.shape[1] // 2
    here = whole[reach - 1 : reach + 2, reach - 1 : reach + 2]
    as_it_is = max((here.max() + here[1, 1]) / 2, 1e-6)
    moved, distance = _best_shift(quarters, _STRAINS[:, None] * centres)
    lagged, lag_distance = _best_lag(samples)

    def verdict(steps: float, fault: Fault = "") -> Misalignment:
        return Misalignment(steps * step_px, fault, steps * step_deg < _SMALL_DEG)

    if lag_distance > _LAG_TOLERANCE and lagged > max(moved, _LAG_LEAD * here[1, 1], _CHANCE):
        return verdict(lag_distance, "clock")
    likeness = whole.std() / np.mean([each.found.tables.sum(0).std() for each in samples])
    if max(moved, as_it_is) < _CHANCE:
        unmatched = likeness < _ALIKE and reach >= _LEAST_REACH
        return verdict(_UNKNOWN_DEG / step_deg, "no match") if unmatched else None
    if distance > _TOLERANCE and moved > max(_LEAD * as_it_is, _LONE_VIEW * likeness**2):
        return verdict(distance, "pose")
    return replace(verdict(distance), blind_spot=_blind_spot(samples, step_deg)) if distance <= _TOLERANCE else None


def _blind_spot(samples: Sequence[Sample], step_deg: float) -> str:
    """A turn and a shift of the ToF cancel at one distance, so near outlines and far ones must each hold it."""
    if _TOLERANCE * step_deg > _SMALL_DEG:
        return "the ToF's cells are too wide for their outlines to show a wrong pose"
    layers = np.concatenate([each.found.layers for each in samples])
    nearness = np.concatenate([each.found.nearness for each in samples])
    is_near = nearness > (nearness.min() + nearness.max()) / 2
    (distances,) = distances_from(np.zeros((1, 2)), layers.shape[1] // 2)
    hold = all(
        table[distances <= _TOLERANCE].max() > _HOLD * table[distances > 2 * _TOLERANCE].max()
        for table in (layers[is_near].sum(0), layers[~is_near].sum(0))
    )
    are_apart = np.ptp(nearness) * _SEEN_SHIFT_M > np.radians(_TOLERANCE * step_deg)
    return "" if hold and are_apart else "it takes clear outlines that run both ways, of near things and of far ones"


def _best_shift(quarters: Array, strains: Array) -> tuple[float, float]:
    """The agreement after the best shift and the best of `strains` [N, 4], and how far those move the quarters."""
    tables = np.array(
        [sum(_shifted(each, (by.real, by.imag)) for each, by in zip(quarters, row, strict=True)) for row in strains]
    )
    (distances,) = distances_from(np.zeros((1, 2)), tables.shape[1] // 2)
    tables *= 1 - _RELUCTANCE * (distances + np.abs(strains).mean(1)[:, None, None])
    shifts, agreements = peaks(tables)
    best = agreements.argmax()
    return float(agreements[best]), float(np.abs(strains[best] + complex(*shifts[best])).mean())


def _best_lag(samples: Sequence[Sample]) -> tuple[float, float]:
    """The agreement if the ToF's stamps are late by the best lag, and the steps that it is worth."""
    reach = samples[0].found.tables.shape[1] // 2
    tracks = [warp.coordinates(*(reach + each.velocity[:, None] * _LAGS_S))[None] for each in samples]
    scores = np.mean(
        [warp.sample(each.found.tables.sum(0), at) for each, at in zip(samples, tracks, strict=True)], (0, 1)
    )
    speed = np.mean([np.hypot(*each.velocity) for each in samples])
    return float(scores.max()), float(abs(_LAGS_S[scores.argmax()]) * speed)


def _shifted(table: Array, by: Sequence[float] | Array) -> Array:
    """With the score of that shift in its middle."""
    return cv2.warpAffine(table, np.array([[1.0, 0, -by[0]], [0, 1, -by[1]]]), table.shape[::-1])


def _shift(before: Array, after: Array, camera: Camera) -> Array:
    """How the whole image has moved, in the pixels of `camera`."""
    moves = rough_moves(Thumbnail(before), Thumbnail(after))
    return np.median(moves[::4, ::4], axis=(0, 1)) * np.divide(camera.size, moves.shape[1::-1])
