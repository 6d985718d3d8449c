"""What a back end prepares for each size of frame, such as a session or a CUDA graph."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
_MAX_SIZES, _IDLE_S = 12, 30.0
_in_preparation: list[str] = []


def in_preparation() -> str:
    """What a back end of this process is busy with in place of frames, or ""."""
    return "; ".join(_in_preparation)


class PerSize(Generic[T]):
    """One for each camera that is running. Each holds memory, so one for a size that has gone is dropped."""

    def __init__(self, make: Callable[..., T], doing: str) -> None:
        """`make` takes the rows and columns of the image and of the ToF. `doing` says what it does, for a user."""
        self._make, self._doing, self._lock = make, doing, threading.Lock()
        self._held: dict[tuple[int, ...], tuple[T, float]] = {}

    def get(self, *sizes: int) -> T:
        with self._lock:
            found = self._held.pop(sizes)[0] if sizes in self._held else self._made(sizes)
            now_s, others = time.monotonic(), list(self._held.items())[1 - _MAX_SIZES :]
            self._held = {key: held for key, held in others if now_s - held[1] < _IDLE_S}
            self._held[sizes] = found, now_s
        return found

    def _made(self, sizes: tuple[int, ...]) -> T:
        _in_preparation.append(doing := "{0} for {2}x{1} from {4}x{3}".format(self._doing, *sizes))
        try:
            return self._make(*sizes)
        finally:
            _in_preparation.remove(doing)
