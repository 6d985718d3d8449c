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
_SUGGESTIVE_GAIN = 0.1  # a share of the score, from which a refused shift is doubted in full
_CONVINCING_SCORE = 0.35  # of perfect agreement. Outlines with less leave room for a shift that they do not show
_UNSEEN_STEPS = REACH / 2  # that room, where they show nothing
_LEAST_DOUBT_PX = 1.5  # the model has learnt to allow for less by itself
_SLOPE_DOUBT = 0.01  # of the depth: enough for a slanted surface that is out of place
_OUTLINE_DOUBT = 0.04  # for an outline that probably is. Its surfaces are real, so this takes none out of the cloud


@dataclass(frozen=True)
class Alignment:
    displacement: Array | None = None
    """At `warp.nodes`, the pixels from where a cell is to what it measured. None without clear evidence."""
    doubt_px: float = 0.0
    """How far from its true place a surface may be."""
    most_doubt: float = _OUTLINE_DOUBT
    """The most that this raises the uncertainty to, as a share of the depth."""

    def admitted(self, depth: Array, uncertainty: Array) -> Array:
        """The uncertainty, raised by how much the depth varies within `doubt_px`."""
        if self.doubt_px < _LEAST_DOUBT_PX:
            return uncertainty
        reach = round(self.doubt_px)
        around = np.ones((2 * reach + 1,) * 2, np.uint8)
        apart = np.maximum(cv2.dilate(depth, around) - depth, depth - cv2.erode(depth, around))
        return np.maximum(uncertainty, np.minimum(apart / 2, self.most_doubt * depth))


def find_alignment(guide: Array, cells: Array) -> Alignment:
    outlines = find_outlines(guide, cells)
    if outlines is None:
        return Alignment()
    counts = outlines.by_tile(np.ones(len(outlines.weights), np.float32))
    scores, weights = outlines.by_tile(outlines.scores), outlines.by_tile(outlines.weights)
    places = outlines.by_tile(outlines.places) / counts[:, None]
    odd = outlines.tiles.sum(1) % 2 == 1
    odd_tiles = outlines.by_tile(odd.astype(np.intp)) > 0
    by_even, by_odd = (_fit(scores[half], weights[half], places[half]) for half in (~odd_tiles, odd_tiles))
    tried = np.where(odd[:, None], *(_between_knots(knots, outlines.places) for knots in (by_even, by_odd)))
    in_place, moved = outlines.scores[:, REACH, REACH], outlines.after(tried)
    gain, witnesses = _gain(outlines, in_place, moved)
    length_px = float(np.median(np.hypot(*(tried * outlines.step_px).T)))
    if not (witnesses * gain > _LEAST_EVIDENCE and _is_the_only_peak(scores.sum(0)) and _beats_a_rim(outlines, tried)):
        likely_px, unseen_px = length_px * min(gain / _SUGGESTIVE_GAIN, 1), _unseen_px(outlines, in_place)
        most_doubt = _OUTLINE_DOUBT if likely_px >= _LEAST_DOUBT_PX else _SLOPE_DOUBT
        return Alignment(None, max(likely_px, unseen_px), most_doubt)
    shares = warp.nodes(*guide.shape[1::-1]) / np.array(guide.shape[1::-1], np.float32)
    displacement = _between_knots(_fit(scores, weights, places) * outlines.step_px, shares)
    # Only the outlines were seen to move. The surfaces between them may have been right where they were.
    return Alignment(displacement, max(length_px, _unseen_px(outlines, moved)), _SLOPE_DOUBT)


def _unseen_px(outlines: Outlines, scores: Array) -> float:
    """How large a displacement could hide behind outlines that score no better than this."""
    agreement = scores.sum() / outlines.weights.sum()
    return float(_UNSEEN_STEPS * outlines.step_px.mean() * np.clip(1 - agreement / _CONVINCING_SCORE, 0, 1))


def _fit(scores: Array, weights: Array, places: Array) -> Array:
    """[knots, knots, 2], in steps: the frame's best shift, from which each knot strays as far as its tiles insist."""
    whole = scores.sum(0) / (weights.sum() + 1e-6) - _INERTIA * (_SHIFTS**2 + _SHIFTS[:, None] ** 2)
    x, y = _peaks(whole[None])[0]
    knots = np.linspace(0, 1, _KNOTS, dtype=np.float32)[:, None]
    across, down = (np.exp(-(((knots - axis) / _SPREAD) ** 2) / 2) for axis in places.T)
    heard = (down[:, None] * across).reshape(_KNOTS**2, -1)
    totals = (heard * weights).sum(1)
    # A matrix product would wake BLAS's threads, which then spin against the model's.
    local = np.einsum("kt,tyx->kyx", heard / (totals + totals.mean() / 2 + 1e-6)[:, None], scores)
    return _peaks(local - _STIFFNESS * ((_SHIFTS - x) ** 2 + (_SHIFTS[:, None] - y) ** 2)).reshape(_KNOTS, _KNOTS, 2)


def _peaks(scores: Array) -> Array:
    """[N, 2]: the best shift of each table, between its steps by a parabola."""
    each, inner = np.arange(len(scores)), scores[:, 1:-1, 1:-1]
    rows, columns = np.add(np.unravel_index(inner.reshape(len(scores), -1).argmax(1), inner.shape[1:]), 1)
    top, peaks = scores[each, rows, columns], []
    for index, (down, across) in ((columns, (0, 1)), (rows, (1, 0))):
        before, after = (scores[each, rows + side * down, columns + side * across] for side in (-1, 1))
        between = (after - before) / np.maximum(2 * (2 * top - before - after), 1e-9)
        peaks.append(_SHIFTS[index] + np.clip(between, -0.5, 0.5))
    return np.stack(peaks, axis=1).astype(np.float32)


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
