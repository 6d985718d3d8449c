"""Every colour frame of a recording, once and in order: with its ToF frame if it has one, or else by itself."""

from dataclasses import replace

from adads_ros.pipeline.intake import Frame
from adads_ros.stamps import stamp_ns


class ColourOrder:
    """A colour frame waits while a ToF frame may yet claim it. So the result does not depend on who was late."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._waiting: dict[int, Frame] = {}
        self._done_ns: int | None = None
        self._arrived_ns = 0

    def add(self, frame: Frame) -> list[Frame]:
        """Take a colour frame as it comes, and again as a pair. Return the frames whose turn it is."""
        stamp = stamp_ns(frame.rgb)
        if self._done_ns is not None and stamp <= self._done_ns:
            return []
        self._waiting[stamp] = frame
        stamps = sorted(self._waiting)
        return self._release(stamps[: -self._length] if frame.tof is None else stamps[: stamps.index(stamp) + 1])

    def flush(self) -> list[Frame]:
        """At the end, or when time jumps back."""
        frames, self._done_ns = self._release(sorted(self._waiting)), None
        return frames

    def _release(self, stamps: list[int]) -> list[Frame]:
        frames = []
        for stamp in stamps:
            frame, self._done_ns = self._waiting.pop(stamp), stamp
            self._arrived_ns = max(self._arrived_ns, frame.arrived_ns)  # so that a player keeps their order
            frames.append(replace(frame, arrived_ns=self._arrived_ns))
        return frames
