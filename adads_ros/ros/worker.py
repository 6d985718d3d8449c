"""One thread that always takes the newest job, so that a slow model costs frames and never delay."""

import threading
import time
from collections.abc import Callable
from typing import Any

_RECHECK_S = 0.1  # the period may be changed while a job waits


class Worker(threading.Thread):
    """Runs `work` on the latest job offered, at most once in `period_s()`. `work` must not raise."""

    def __init__(self, work: Callable[[Any], None], period_s: Callable[[], float]) -> None:
        super().__init__(name="adads_worker", daemon=True)
        self.overtaken = 0
        self._work, self._period_s = work, period_s
        self._changed = threading.Condition()
        self._job: Any = None
        self._last: Any = None
        self._stopping = False
        self._started_s = float("-inf")
        self._busy = False
        self.start()

    @property
    def busy_s(self) -> float:
        """How long the job in hand has taken so far."""
        return time.monotonic() - self._started_s if self._busy else 0.0

    def offer(self, job: Any) -> None:
        """Put `job` in place of the one that waits. None only withdraws that one. Never blocks."""
        with self._changed:
            self.overtaken += self._job is not None and self._job is not self._last
            self._job = job
            self._changed.notify()

    def repeat(self) -> None:
        """Run the last job once more, unless a newer one waits."""
        with self._changed:
            if self._job is None:
                self.offer(self._last)

    def stop(self, patience_s: float = 2.0) -> None:
        """End the thread. A job that outlasts `patience_s` is left to finish by itself."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self.join(patience_s)

    def run(self) -> None:
        while (job := self._take()) is not None:
            self._work(job)
            self._busy = False

    def _take(self) -> Any:
        with self._changed:
            while not self._stopping:
                early_s = self._started_s + self._period_s() - time.monotonic()
                if self._job is not None and early_s <= 0:
                    self._last, self._job = self._job, None
                    self._started_s, self._busy = time.monotonic(), True
                    return self._last
                self._changed.wait(None if self._job is None else min(early_s, _RECHECK_S))
        return None
