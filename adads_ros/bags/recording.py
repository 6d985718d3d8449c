"""What replay and evaluation need of a source of messages, be it a bag or a folder of frames."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

END_OF_TIME_NS = 2**63 - 1


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    count: int


class Entry(NamedTuple):
    topic: str
    time_ns: int
    """When it was recorded, which may be on another clock than its stamp."""
    message: Any


class Recording(Protocol):
    """Damage does not raise: what can be read is read, and `warnings` says what could not."""

    path: Path
    warnings: list[str]
    topics: dict[str, Topic]
    truth: str
    """The topic that is known to hold the true depth, or ""."""
    start_ns: int
    end_ns: int
    resets_ns: Sequence[int] = ()
    """Where a later run begins, because the recorder's clock started again. Entries' times go on rising there."""

    def entries(self, topics: Collection[str], start_ns: int = 0, stop_ns: int = END_OF_TIME_NS) -> Iterator[Entry]:
        """The messages of these topics, in the order of their recording."""

    def first(self, topic: str) -> Entry | None:
        return next(self.entries([topic]), None)
