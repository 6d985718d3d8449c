"""The small displacement that is left between a ToF and its guide.

A smooth field of shifts is fitted to the outlines of half of the tiles and tried on the other half. It is used only if
it clearly wins there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import REACH, Outlines, find_outlines
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.peaks import peaks
from adads_ros.maps.spread import sigma_of_shift

_SHIFTS = np.arange(-REACH, REACH + 1, dtype=np.float32)
_KNOTS = 5  # of the field, along each side
_SPREAD = 0.15  # how far a knot listens, as a share of the frame
_INERTIA = 0.001  # what the frame pays for each squared step, so that nothing slides along its edges
_STIFFNESS = 0.012  # what a knot pays for each squared step from the frame's shift

_LEAST_SCORE = 0.1  # of perfect agreement. Noise in the dark gives a hundredth
_LEAST_EVIDENCE = 0.4  # witnesses, times the share of the score that was gained
_LEAST_LEAD = 1.05  # over the best that moving every edge outwards can do
_RIM_STEPS = np.arange(-1.5, 7, dtype=np.float32)  # a thing is fattened by a few pixels, but its shadow may be wide
_MAX_RIVAL = 0.85  # of the best shift's lead
_SUGGESTIVE_GAIN = 0.1  # a share of the score, from which a refused shift counts in full
_CONVINCING_SCORE = 0.35  # of perfect agreement. Outlines with less leave room for a shift that they do not show
_UNSEEN_STEPS = REACH / 2  # that room, where they show nothing
_LEAST_ERROR_PX = 1.5  # the model has learnt to allow for less by itself
_SLOPE_SIGMA = 0.01  # of the depth: enough for a slanted surface that is out of place
_OUTLINE_SIGMA = 0.04  # for an outline that probably is. Its surfaces are real, so this takes none out of the cloud


@dataclass(frozen=True)
class Alignment:
    displacement: Array | None = None
    """At `warp.nodes`, the pixels from where a cell is to what it measured. None without clear evidence."""
    error_px: float = 0.0
    """How far from its true place a surface may be."""
    max_sigma: float = _OUTLINE_SIGMA
    """The most that this raises the uncertainty to, as a share of the depth."""

    def widened(self, uncertainty: Array, depth: Array) -> Array:
        """The uncertainty, raised by how much the depth varies within `error_px`."""
        if self.error_px < _LEAST_ERROR_PX:
            return uncertainty
        return np.maximum(uncertainty, np.minimum(sigma_of_shift(depth, self.error_px), self.max_sigma * depth))


def find_alignment(guide: Array, cells: Array) -> Alignment:
    outlines = find_outlines(guide, cells)
    if outlines is None:
        return Alignment()
    counts = outlines.by_tile(np.ones(len(outlines.weights), np.float32))
    scores, weights = outlines.by_tile(outlines.scores), outlines.by_tile(outlines.weights)
    centres = outlines.by_tile(outlines.points) / counts[:, None]
    odd = outlines.tiles.sum(1) % 2 == 1
    odd_tiles = outlines.by_tile(odd.astype(np.intp)) > 0
    by_even, by_odd = (_fit(scores[half], weights[half], centres[half]) for half in (~odd_tiles, odd_tiles))
    tried = np.where(odd[:, None], *(_between_knots(knots, outlines.points) for knots in (by_even, by_odd)))
    in_place, moved = outlines.scores[:, REACH, REACH], outlines.after(tried)
    gain, witnesses = _gain(outlines, in_place, moved)
    length_px = float(np.median(np.hypot(*(tried * outlines.step_px).T)))
    if not (witnesses * gain > _LEAST_EVIDENCE and _is_the_only_peak(scores.sum(0)) and _beats_a_rim(outlines, tried)):
        likely_px, unseen_px = length_px * min(gain / _SUGGESTIVE_GAIN, 1), _unseen_px(outlines, in_place)
        max_sigma = _OUTLINE_SIGMA if likely_px >= _LEAST_ERROR_PX else _SLOPE_SIGMA
        return Alignment(None, max(likely_px, unseen_px), max_sigma)
    shares = warp.nodes(*guide.shape[1::-1]) / np.array(guide.shape[1::-1], np.float32)
    displacement = _between_knots(_fit(scores, weights, centres) * outlines.step_px, shares)
    # Only the outlines were seen to move. The surfaces between them may have been right where they were.
    return Alignment(displacement, max(length_px, _unseen_px(outlines, moved)), _SLOPE_SIGMA)


def _unseen_px(outlines: Outlines, scores: Array) -> float:
    """How large a displacement could hide behind outlines that score no better than this."""
    agreement = scores.sum() / outlines.weights.sum()
    return float(_UNSEEN_STEPS * outlines.step_px.mean() * np.clip(1 - agreement / _CONVINCING_SCORE, 0, 1))


def _fit(scores: Array, weights: Array, centres: Array) -> Array:
    """[knots, knots, 2], in steps: the frame's best shift, from which each knot strays as far as its tiles insist."""
    whole = scores.sum(0) / (weights.sum() + 1e-6) - _INERTIA * (_SHIFTS**2 + _SHIFTS[:, None] ** 2)
    ((x, y),), _ = peaks(whole[None])
    knots = np.linspace(0, 1, _KNOTS, dtype=np.float32)[:, None]
    across, down = (np.exp(-(((knots - axis) / _SPREAD) ** 2) / 2) for axis in centres.T)
    heard = (down[:, None] * across).reshape(_KNOTS**2, -1)
    totals = (heard * weights).sum(1)
    # A matrix product would wake BLAS's threads, which then spin against the model's.
    local = np.einsum("kt,tyx->kyx", heard / (totals + totals.mean() / 2 + 1e-6)[:, None], scores)
    return peaks(local - _STIFFNESS * ((_SHIFTS - x) ** 2 + (_SHIFTS[:, None] - y) ** 2))[0].reshape(_KNOTS, _KNOTS, 2)


def _between_knots(knots: Array, shares: Array) -> Array:
    fine = cv2.resize(knots, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    return warp.sample(fine, (shares * (_KNOTS - 1) + 0.5) * 8 - 0.5)


def _gain(outlines: Outlines, in_place: Array, moved: Array) -> tuple[float, float]:
    """The share of their score that the depth's edges owe to being moved, and how many tiles bear that out."""
    gains = outlines.by_tile(moved - in_place)
    if moved.sum() <= _LEAST_SCORE * outlines.weights.sum() or gains.sum() <= 0:
        return 0.0, 0.0
    return float(gains.sum() / moved.sum()), float(gains.sum() ** 2 / (gains**2).sum())


def _is_the_only_peak(table: Array) -> bool:
    """Stripes offer several shifts that are as good."""
    lead = table - np.median(table)
    summits = np.sort(lead[lead >= cv2.dilate(lead, np.ones((3, 3), np.uint8))])
    return bool(len(summits) == 1 or summits[-2] < _MAX_RIVAL * summits[-1])


def _beats_a_rim(outlines: Outlines, shifts: Array) -> bool:
    """A shadow beside an edge, or a rim that is eaten or fattened, is explained as well without any shift."""
    rims = _RIM_STEPS[:, None, None] * outlines.normals
    return bool(outlines.after(rims + shifts).sum(1).max() > _LEAST_LEAD * outlines.after(rims).sum(1).max())
