"""Reading and writing in threads of their own, a bounded distance from the model."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_DISTANCE = 2


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """The same items, none of which may be None. Close it to stop the thread."""
    with ThreadPoolExecutor(1, "adads-read") as pool:
        coming = deque(pool.submit(lambda: next(items, None)) for _ in range(_DISTANCE))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(lambda: next(items, None)))
            yield item


@contextmanager
def write_behind() -> Iterator[Callable[..., None]]:
    """Yields `later(function, *arguments)`. Calls run in order, and all have run when the block ends.

    Ctrl-C only ever reaches the main thread, so it cannot tear a write.
    """
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1, "adads-write") as pool:

        def later(function: Callable[..., None], *arguments: Any) -> None:
            pending.append(pool.submit(function, *arguments))
            if len(pending) > _DISTANCE:
                pending.popleft().result()

        yield later
    for future in pending:
        future.result()
