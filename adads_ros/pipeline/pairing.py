"""Pairing any two stamped streams. Each frame of the one that leads gets the nearest frame of its partner."""

import math
import statistics
from bisect import insort
from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from adads_ros.settings import SyncSettings

RGB, TOF = "rgb/image", "tof/image"

_LEAST_JUMP_NS, _JUMP_PERIODS = 250_000_000, 2.5  # a stamp that goes back by less than either only came late
_STUCK_REPEATS = 3
TOGETHER_NS = 250_000_000  # how closely two frames must arrive, if their stamps say nothing
_RECENT = 15
_JITTER_NS = 50_000_000  # by which a frame may arrive later than its stamp suggests


class Stamped(NamedTuple):
    stamp_ns: int
    arrived_ns: int
    """On any clock that both streams share."""
    item: Any


class Pair(NamedTuple):
    lead: Any
    partner: Any
    skew_s: float
    """The lead's stamp, with the offset added, minus the partner's."""
    arrived_ns: int
    """Of the one that came last."""


class Timeline:
    """One stream's recent stamps."""

    def __init__(self, length: int) -> None:
        self.recent: deque[Stamped] = deque(maxlen=max(length, _RECENT))
        self.first_ns = self._repeats = 0

    def add(self, stamp_ns: int, arrived_ns: int) -> bool:
        """Return whether time has jumped back, as when a bag loops or a driver restarts."""
        stamps = self.stamps
        usual_ns = statistics.median([after - before for before, after in pairwise(stamps)] or [0])
        jumped = bool(stamps) and stamps[-1] - stamp_ns > max(_LEAST_JUMP_NS, _JUMP_PERIODS * usual_ns)
        if jumped or not stamps:
            self.recent.clear()
            self.first_ns = stamp_ns
        self._repeats = self._repeats + 1 if self.recent and self.recent[-1].stamp_ns == stamp_ns else 1
        self.recent.append(Stamped(stamp_ns, arrived_ns, None))
        return jumped

    @property
    def stamps(self) -> list[int]:
        return sorted({frame.stamp_ns for frame in self.recent})

    @property
    def repeating(self) -> bool:
        return self._repeats >= _STUCK_REPEATS

    @property
    def lead_ns(self) -> int:
        """How far the stamps are ahead of the arrivals."""
        return statistics.median_low(frame.stamp_ns - frame.arrived_ns for frame in self.recent)


class Pairer:
    """A leading frame waits while a nearer partner could still come. The node and replay both pair so.

    A pair's stamps are within the tolerance, no frame leads twice, and memory is bounded. Frames may be repeated or
    swapped. Pairing goes on after time jumps back, without mixing frames from before and after.
    """

    name = "nearest"

    def __init__(self, settings: SyncSettings, lead: str = TOF, partner: str = RGB) -> None:
        """`sync.offset_s` is added to the stamps of `lead`."""
        self.settings, self.lead, self.partner = settings, lead, partner
        self.paired = self.jumps = 0
        self.misses = 0
        """Leading frames since the last pair."""
        self._tolerance_ns, self._offset_ns = round(settings.tolerance_s * 1e9), round(settings.offset_s * 1e9)
        self._leads = 0
        self._timelines = {stream: Timeline(settings.queue_size) for stream in (partner, lead)}
        self._queues: dict[str, list[Stamped]] = {lead: [], partner: []}
        self.jumped_first: str | None = None
        """The stream whose time has started again, until the other's does or they pair."""

    @property
    def unpaired(self) -> int:
        """Leading frames that have found no partner."""
        return self._leads - self.paired

    @property
    def stuck(self) -> list[str]:
        """The streams whose stamps do not advance."""
        unset = {self.lead: self._offset_ns, self.partner: 0}
        return [name for name, line in self._timelines.items() if line.repeating or line.stamps == [unset[name]]]

    def is_repeating(self, stream: str) -> bool:
        return self._timelines[stream].repeating

    @property
    def clock_gap_s(self) -> float | None:
        """How far the lead's stamps are ahead of the partner's, for frames that were taken together."""
        lead, partner = self._timelines[self.lead], self._timelines[self.partner]
        if not (lead.recent and partner.recent):
            return None
        if any(
            one.recent[0].arrived_ns > other.recent[-1].arrived_ns for one, other in ((lead, partner), (partner, lead))
        ):
            return (lead.first_ns - partner.first_ns) / 1e9  # they never came together, as in a bag sorted by stamp
        # Arrivals tell it but for the transport's delays, and the nearest gap between two real stamps is exact.
        about_ns = lead.lead_ns - partner.lead_ns
        gaps_ns = [one - other for one in lead.stamps[-_RECENT:] for other in partner.stamps[-_RECENT:]]
        return min(gaps_ns, key=lambda gap_ns: abs(gap_ns - about_ns)) / 1e9

    def add(self, stream: str, stamp_ns: int, item: Any, arrived_ns: int = 0) -> list[Pair]:
        """Take a frame of either stream, and return the pairs that it settles."""
        if stream == self.lead:
            stamp_ns += self._offset_ns
            self._leads += 1
            self.misses += 1
        if self._timelines[stream].add(stamp_ns, arrived_ns):
            self._restart(stream)
        return self._paired(self._match(stream, Stamped(stamp_ns, arrived_ns, item)))

    def flush(self, now_ns: float = math.inf) -> list[Pair]:
        """Stop waiting for nearer partners that should have come by now. By default the streams have ended."""
        return self._paired(self._settled(now_ns))

    def _match(self, stream: str, frame: Stamped) -> list[tuple[Stamped, Stamped]]:
        """Queue a frame, and return (lead, partner) matches."""
        queue = self._queues[stream]
        if stream == self.partner or len(self.stuck) == 2:
            queue[:] = [other for other in queue if other.stamp_ns != frame.stamp_ns]
        insort(queue, frame, key=lambda each: each.stamp_ns)
        del queue[: -self.settings.queue_size]
        return self._settled(-math.inf)

    def _forget(self, stream: str) -> None:
        self._queues[stream].clear()

    def _settled(self, now_ns: float) -> list[tuple[Stamped, Stamped]]:
        partners, waiting = self._queues[self.partner], self._queues[self.lead]
        matches = []
        for lead in list(waiting) if partners else ():
            nearest = min(partners, key=lambda partner: abs(partner.stamp_ns - lead.stamp_ns))
            if abs(nearest.stamp_ns - lead.stamp_ns) > self._tolerance_ns:
                continue  # its partner may only be late
            if self._nearer_may_come(lead, now_ns):
                break
            matches.append((lead, nearest))
            waiting[:] = [other for other in waiting if other is not lead]
        return matches

    def _nearer_may_come(self, lead: Stamped, now_ns: float) -> bool:
        """Assuming that partners come at least half as far apart as the closest recent two did.

        A nearer one follows the last by less than twice the lead's distance from that, and so does its arrival.
        """
        line = self._timelines[self.partner]
        stamps = line.stamps
        period_ns = min(after - before for before, after in pairwise(stamps)) if len(stamps) > 3 else 0
        ahead_ns = lead.stamp_ns - stamps[-1]
        due_ns = line.recent[-1].arrived_ns + 2 * ahead_ns + _JITTER_NS
        return ahead_ns > min(period_ns / 4, self._tolerance_ns) and now_ns < due_ns

    def _restart(self, stream: str) -> None:
        """The stream that jumps second spares the other's new frames."""
        second = self.jumped_first not in (None, stream)
        self.jumped_first = None if second else stream
        self.jumps += not second
        for stale in (stream,) if second else self._timelines:
            self._forget(stale)

    def _paired(self, matches: list[tuple[Stamped, Stamped]]) -> list[Pair]:
        if matches and len(self.stuck) == 2:  # only arriving together says that two frames belong together
            matches = [(one, other) for one, other in matches if abs(one.arrived_ns - other.arrived_ns) <= TOGETHER_NS]
            self._forget(self.partner)
        self.paired += len(matches)
        if matches:
            self.misses, self.jumped_first = 0, None
        return [
            Pair(one.item, other.item, (one.stamp_ns - other.stamp_ns) / 1e9, max(one.arrived_ns, other.arrived_ns))
            for one, other in matches
        ]


def stuck_stamps(topics: Iterable[str]) -> str:
    """What to say of the topics whose stamps do not advance. Empty if there are none."""
    names = " and ".join(topics)
    return names and f"the stamps of {names} do not advance: have the driver stamp each frame"
