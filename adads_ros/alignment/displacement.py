"""The small displacement that is left between a ToF and its guide.

A smooth field of shifts is fitted to the outlines of half of the tiles and tried on the other half. It is used only if
it clearly wins there.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.alignment.outlines import REACH, Outlines, Tiles, find_outlines
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.maps.peaks import distances_from, peaks
from adads_ros.maps.spread import sigma_of_shift

_KNOTS = 5  # of the field, along each side
_SPREAD = 0.15  # how far a knot listens, as a share of the frame
_INERTIA = 0.006  # what the frame pays for each squared step, so that nothing slides along its edges
_STIFFNESS = 0.07  # what a knot pays for each squared step from the frame's shift

_LEAST_SCORE, _CONVINCING_SCORE = 0.14, 0.5  # for each unit of weight. Noise in the dark gives a hundredth
_LEAST_EVIDENCE = 0.6  # witnesses, times the share of the score that was gained
_LEAST_LEAD = 1.05  # over the best that moving every edge outwards can do
_RIM_STEPS = np.arange(-1, 3.5, 0.5, dtype=np.float32)  # a thing is fattened a little, but its shadow may be wide
_MAX_RIVAL = 0.85  # of the best shift's lead
_SUGGESTIVE_GAIN = 0.1  # a share of the score, from which a refused shift counts in full
_UNSEEN_STEPS = 1.75  # the shift that outlines leave room for, if they score nothing
_LEAST_ERROR_PX = 1.5  # the model has learnt to allow for less by itself
_SLOPE_SIGMA = 0.01  # of the depth: enough for a slanted surface that is out of place
_OUTLINE_SIGMA = 0.04  # for an outline that probably is. Its surfaces are real, so this takes none out of the cloud


@dataclass(frozen=True)
class Alignment:
    displacement: Array | None = None
    """At `warp.nodes`, the pixels from where a cell is to what it measured. None without clear evidence."""
    error_px: float = 0.0
    """How far from its true place a surface may be."""
    max_sigma: float = _SLOPE_SIGMA
    """The most that this raises the uncertainty to, as a share of the depth."""

    def widened(self, uncertainty: Array, depth: Array) -> Array:
        """The uncertainty, raised by how much the depth varies within `error_px`."""
        if self.error_px < _LEAST_ERROR_PX:
            return uncertainty
        sigma = sigma_of_shift(depth, self.error_px)
        return np.maximum(uncertainty, np.minimum(sigma, self.max_sigma * depth, out=sigma), out=sigma)


def find_alignment(guide: Array, cells: Array) -> Alignment:
    if (outlines := find_outlines(guide, cells)) is None:
        return Alignment()
    tiles, (height, width) = outlines.tiles(), guide.shape[:2]
    step_px = width / outlines.colour.shape[1]
    by_even, by_odd, by_all = _fit(tiles, np.stack([~tiles.is_odd, tiles.is_odd, np.ones_like(tiles.is_odd)]))
    tried = np.where(tiles.is_odd[:, None], *(_between_knots(knots, tiles.centres) for knots in (by_even, by_odd)))
    length_px = float(np.median(np.hypot(*tried.T))) * step_px
    in_place, moved = (each / tiles.weights.sum() for each in (tiles.tables[:, REACH, REACH], tiles.after(tried)))
    gain, witnesses = _gain(in_place, moved)

    def unseen_px(scores: Array) -> float:
        return step_px * _UNSEEN_STEPS * float(np.clip(1 - scores.sum() / _CONVINCING_SCORE, 0, 1))

    if witnesses * gain > _LEAST_EVIDENCE and _has_no_rival(tiles.tables.sum(0)) and _beats_a_rim(outlines, by_all):
        shares = warp.nodes(width, height) / np.array([width, height], np.float32)
        # Only the outlines were seen to move. The surfaces between them may have been right where they were.
        return Alignment(_between_knots(by_all * step_px, shares), max(length_px, unseen_px(moved)))
    likely_px = length_px * min(gain / _SUGGESTIVE_GAIN, 1)
    max_sigma = _OUTLINE_SIGMA if likely_px >= _LEAST_ERROR_PX else _SLOPE_SIGMA
    return Alignment(None, max(likely_px, unseen_px(in_place)), max_sigma)


def _fit(tiles: Tiles, subsets: Array) -> Array:
    """[subsets, knots, knots, 2], in steps: the best shift, from which each knot strays as far as its tiles insist."""
    knots = np.linspace(0, 1, _KNOTS, dtype=np.float32)[:, None]
    across, down = (np.exp(-(((knots - axis) / _SPREAD) ** 2) / 2) for axis in tiles.centres.T)
    heard = (down[:, None] * across).reshape(_KNOTS**2, -1) * subsets[:, None]
    totals = (heard * tiles.weights).sum(2, keepdims=True)
    heard /= totals + totals.mean(1, keepdims=True) / 2 + 1e-6
    # A matrix product would wake BLAS's threads, which then spin against the model's.
    whole = np.einsum("st,tyx->syx", subsets / ((subsets * tiles.weights).sum(1, keepdims=True) + 1e-6), tiles.tables)
    whole = peaks(whole - _INERTIA * distances_from(np.zeros((1, 2)), REACH) ** 2)[0]
    local = np.einsum("skt,tyx->skyx", heard, tiles.tables) - _STIFFNESS * distances_from(whole, REACH)[:, None] ** 2
    return peaks(np.concatenate(local))[0].reshape(-1, _KNOTS, _KNOTS, 2)


def _between_knots(knots: Array, shares: Array) -> Array:
    fine = cv2.resize(knots, None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    return warp.sample(fine, (shares * (_KNOTS - 1) + 0.5) * 8 - 0.5)


def _gain(in_place: Array, moved: Array) -> tuple[float, float]:
    """The share of their score that the tiles owe to being moved, and how many of them bear that out."""
    gains = moved - in_place
    if moved.sum() <= _LEAST_SCORE or gains.sum() <= 0:
        return 0.0, 0.0
    return float(gains.sum() / moved.sum()), float(gains.sum() ** 2 / (gains**2).sum())


def _has_no_rival(table: Array) -> bool:
    """Stripes offer other shifts that are as good, and so does one long edge."""
    lead = table - np.median(table)
    (elsewhere,) = distances_from(peaks(lead[None])[0].round(), REACH) >= REACH - 1
    return bool(lead[elsewhere].max() < _MAX_RIVAL * lead.max())


def _beats_a_rim(outlines: Outlines, knots: Array) -> bool:
    """A shadow beside an edge, or a rim that is eaten or fattened, is explained as well without any shift."""
    rims, shifts = _RIM_STEPS[:, None, None] * outlines.normals, _between_knots(knots, outlines.shares)
    return bool(outlines.score(rims + shifts).max() > _LEAST_LEAD * outlines.score(rims).max())
