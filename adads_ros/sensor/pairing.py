"""Pairing two streams by their stamps."""

from abc import ABC, abstractmethod
from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

from adads_ros.settings import SyncSettings

RGB, TOF = 0, 1


def stamp_ns(message: Any) -> int:
    """A message's header stamp, in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


class Stamped(NamedTuple):
    stamp_ns: int
    item: Any


class Pair(NamedTuple):
    rgb: Any
    tof: Any
    skew_s: float
    """The ToF stamp, with the offset added, minus the colour stamp."""


class Pairer(ABC):
    """The contract of every policy.

    A pair's stamps are within the tolerance, no ToF frame is used twice, memory is bounded,
    and pairing goes on after stamps jump back, without mixing frames from before and after.
    """

    name: str

    def __init__(self, settings: SyncSettings) -> None:
        self.settings = settings
        self.paired = 0
        self.misses = 0
        """ToF frames since the last pair."""
        self.closest_skew_s: float | None = None
        """The smallest skew on offer since the last pair, which tells why there is none."""
        self._tolerance_ns = round(settings.tolerance_s * 1e9)
        self._tof_count = 0
        self._recent: tuple[deque[int], ...] = tuple(deque(maxlen=settings.queue_size) for _ in (RGB, TOF))
        self._jumped_first: int | None = None

    @property
    def unpaired(self) -> int:
        """ToF frames that have found no colour frame."""
        return self._tof_count - self.paired

    def add(self, stream: int, stamp_ns: int, item: Any) -> list[Pair]:
        """Take a frame of the `RGB` or the `TOF` stream, and return the pairs that it settles."""
        if stream == TOF:
            stamp_ns += round(self.settings.offset_s * 1e9)
            self._tof_count += 1
            self.misses += 1
        if self._recent[stream] and stamp_ns <= self._recent[stream][-1]:
            self._restart(stream)
        self._recent[stream].append(stamp_ns)
        self._note_skew(stream, stamp_ns)
        return self._count(self._match(stream, Stamped(stamp_ns, item)))

    def flush(self) -> list[Pair]:
        """Stop waiting for better partners, because the streams have ended or paused."""
        return []

    @abstractmethod
    def _match(self, stream: int, frame: Stamped) -> list[tuple[Stamped, Stamped]]:
        """Queue a frame, and return (colour, ToF) matches."""

    @abstractmethod
    def _forget(self, stream: int) -> None:
        """Empty one stream's queue."""

    def _restart(self, stream: int) -> None:
        """A bag looped or a driver restarted. The stream that jumps second spares the other's new frames."""
        second = self._jumped_first == 1 - stream
        self._jumped_first = None if second else stream
        for stale in (stream,) if second else (RGB, TOF):
            self._forget(stale)
        self._recent[stream].clear()

    def _note_skew(self, stream: int, stamp_ns: int) -> None:
        sign = 1e-9 if stream == TOF else -1e-9
        skews = [sign * (stamp_ns - other) for other in self._recent[1 - stream]]
        if self.closest_skew_s is not None:
            skews.append(self.closest_skew_s)
        self.closest_skew_s = min(skews, key=abs, default=None)

    def _count(self, matches: list[tuple[Stamped, Stamped]]) -> list[Pair]:
        self.paired += len(matches)
        if matches:
            self.closest_skew_s, self.misses = None, 0
        return [Pair(rgb.item, tof.item, (tof.stamp_ns - rgb.stamp_ns) / 1e9) for rgb, tof in matches]


class NearestPairer(Pairer):
    """Gives each ToF frame the colour frame nearest in time, waiting while a nearer one could still come."""

    name = "nearest"

    def __init__(self, settings: SyncSettings) -> None:
        super().__init__(settings)
        self._queues: tuple[deque[Stamped], ...] = tuple(deque(maxlen=settings.queue_size) for _ in (RGB, TOF))

    def flush(self) -> list[Pair]:
        return self._count(self._settle(patient=False))

    def _match(self, stream: int, frame: Stamped) -> list[tuple[Stamped, Stamped]]:
        self._queues[stream].append(frame)
        return self._settle(patient=True)

    def _forget(self, stream: int) -> None:
        self._queues[stream].clear()

    def _settle(self, *, patient: bool) -> list[tuple[Stamped, Stamped]]:
        colours, waiting = self._queues
        matches = []
        while colours and waiting:
            tof = waiting[0]
            nearest = min(colours, key=lambda colour: abs(colour.stamp_ns - tof.stamp_ns))
            close_enough = abs(nearest.stamp_ns - tof.stamp_ns) <= self._tolerance_ns
            if self._nearer_may_come(tof) and (patient or not close_enough):
                break
            waiting.popleft()
            if close_enough:
                matches.append((nearest, tof))
        return matches

    def _nearer_may_come(self, tof: Stamped) -> bool:
        """Assuming that colour frames come at least half as far apart as the closest recent two did."""
        stamps = self._recent[RGB]
        period_ns = min((after - before for before, after in pairwise(stamps)), default=0) if len(stamps) > 3 else 0
        return tof.stamp_ns - stamps[-1] > min(period_ns / 4, self._tolerance_ns)
