"""Every colour frame of a recording, once and in order: with its ToF frame if it has one, or else by itself."""

from dataclasses import replace

from adads_ros.pipeline.intake import Frame
from adads_ros.stamps import stamp_ns


class ColourOrder:
    """A colour frame waits while a ToF frame may yet claim it. So the result does not depend on who was late."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._waiting: dict[tuple[int, int], Frame] = {}
        """By their runs and stamps."""
        self._done, self._arrived_ns = (-1, 0), 0

    def add(self, frame: Frame) -> list[Frame]:
        """Take a colour frame as it comes, and again as a pair. Return the frames whose turn it is."""
        if (turn := (frame.run, stamp_ns(frame.rgb))) <= self._done:
            return []
        self._waiting[turn] = frame
        turns = sorted(self._waiting)
        return self._release(turns[: -self._length] if frame.tof is None else turns[: turns.index(turn) + 1])

    def flush(self) -> list[Frame]:
        return self._release(sorted(self._waiting))

    def _release(self, turns: list[tuple[int, int]]) -> list[Frame]:
        frames = []
        for turn in turns:
            frame, self._done = self._waiting.pop(turn), turn
            self._arrived_ns = max(self._arrived_ns, frame.arrived_ns)  # so that a player keeps their order
            frames.append(replace(frame, arrived_ns=self._arrived_ns))
        return frames
