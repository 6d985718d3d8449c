"""Recent rates and values, by the steady clock, which runs on when simulated time stands still."""

import statistics
import time
from collections import deque

_WINDOW_S = 3.0


class Meter:
    """Events that each have a value. One thread may add while another reads."""

    def __init__(self) -> None:
        self.count = 0
        self._since_s = self.last_s = time.monotonic()
        self._events: deque[tuple[float, float]] = deque(maxlen=1000)

    def add(self, value: float = 0.0) -> None:
        self.count += 1
        self.last_s = time.monotonic()
        self._events.append((self.last_s, value))

    @property
    def silent_s(self) -> float:
        """The time since the last event, or since the meter was made."""
        return time.monotonic() - self.last_s

    @property
    def rate_hz(self) -> float:
        return len(self._recent()) / min(_WINDOW_S, max(time.monotonic() - self._since_s, 1e-3))

    @property
    def median(self) -> float:
        """Of the recent values, or NaN without any."""
        return statistics.median(self._recent() or [float("nan")])

    def _recent(self) -> list[float]:
        start_s = time.monotonic() - _WINDOW_S
        return [value for time_s, value in self._events.copy() if time_s > start_s]
