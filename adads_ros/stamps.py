"""A message's time."""

from typing import Any


def stamp_ns(message: Any) -> int:
    """A message's header stamp, in nanoseconds."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)
