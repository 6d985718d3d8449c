"""Rough offsets between two clocks, from when each camera saw the scene change."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array

_THUMBNAIL = 32, 24
_TICK_S, _MAX_TICKS, _MAX_STILLS = 0.02, 2**18, 1000
_LEAST_FRAMES, _LEAST_OVERLAP, _LEAST_CORRELATION = 20, 0.5, 0.25
MAX_PERIOD_S = 0.25
"""Frames that are farther apart are stills."""


class Activity:
    """How fast one camera's image changes, at each of its stamps."""

    def __init__(self) -> None:
        self.stamps_ns: list[int] = []
        self._rates: list[tuple[float, float]] = []
        self._last: Array | None = None

    def add(self, stamp_ns: int, values: Array) -> None:
        """`values` is brightness or depth, in which NaN is unknown."""
        picked = cv2.resize(values, np.multiply(4, _THUMBNAIL).tolist(), interpolation=cv2.INTER_NEAREST)
        picked = np.where(picked >= 0, picked.astype(np.float32), np.float32(np.nan))
        small = np.log(cv2.resize(picked, _THUMBNAIL, interpolation=cv2.INTER_AREA) + 0.1)
        if self._last is not None and 0 < (seconds := (stamp_ns - self.stamps_ns[-1]) / 1e9) <= MAX_PERIOD_S:
            known = np.isfinite(small) & np.isfinite(self._last)
            change = float(np.abs(small[known] - self._last[known]).sum()) / max(int(known.sum()), 1)
            self._rates.append(((stamp_ns - self.stamps_ns[0]) / 1e9 - seconds / 2, change / seconds))
        self.stamps_ns.append(stamp_ns)
        self._last = small

    def busiest_stamps(self, seconds: float) -> Array:
        """Those of the stretch, of at most this length, in which most changes."""
        stamps, signal, ticks = np.unique(self.stamps_ns), self.signal(), round(seconds / _TICK_S)
        if len(signal) <= ticks:
            return stamps if signal.size else stamps[:_MAX_STILLS]
        totals = np.cumsum(signal)
        since_s = (stamps - self.stamps_ns[0]) / 1e9 - _TICK_S * np.argmax(totals[ticks:] - totals[:-ticks])
        first, last = np.searchsorted(since_s, (0, seconds))
        return stamps[max(first - 1, 0) : max(last, 1)]

    def signal(self) -> Array:
        """At each tick from the first stamp, with a mean of 0 and a variance of 1. Empty for stills."""
        if len(self._rates) < _LEAST_FRAMES:
            return np.empty(0)
        times_s, rates = np.array(sorted(self._rates)).T
        signal = np.sqrt(np.interp(np.arange(min(times_s[-1] / _TICK_S, _MAX_TICKS)) * _TICK_S, times_s, rates))
        return (signal - signal.mean()) / (signal.std() + 1e-9) if signal.size else signal


def offset_by_activity(colour: Activity, tof: Activity) -> float | None:
    """What to add to the ToF's stamps so that both change together. None if they never do."""
    one, other = colour.signal(), tof.signal()
    if not (one.size and other.size):
        return None
    size, lags = len(one) + len(other), np.arange(1 - len(other), len(one))
    products = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj(), size)[lags]
    overlaps, shorter = np.minimum(len(one), lags + len(other)) - np.maximum(lags, 0), min(len(one), len(other))
    correlations = products / shorter * (overlaps >= _LEAST_OVERLAP * shorter)
    if correlations.max() < _LEAST_CORRELATION:
        return None
    return (colour.stamps_ns[0] - tof.stamps_ns[0]) / 1e9 + float(lags[correlations.argmax()]) * _TICK_S


def nearest_frames(stamps: Array, wanted: Array) -> Array:
    """For each wanted time, the index of the nearest of these rising stamps."""
    after = np.searchsorted(stamps, wanted).clip(0, len(stamps) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(wanted - stamps[before] < stamps[after] - wanted, before, after)
