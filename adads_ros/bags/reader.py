"""A recording as one stream of messages, whatever its format and however many files it has."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adads_ros.bags.folder import FrameFolder, find_frames
from adads_ros.bags.recording import END_OF_TIME_NS, Entry, Recording, Topic
from adads_ros.bags.runs import run_numbers
from adads_ros.bags.splits import find_splits
from adads_ros.bags.storage import ZSTD_MAGIC, Part, is_bag, open_split, zstd
from adads_ros.bags.topics import DEPTH_TYPES
from adads_ros.bags.types import deserialise, type_of
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array
from adads_ros.settings import Settings

_PAUSE_NS = 100_000_000  # between two runs


class _Stretch(NamedTuple):
    """The messages of one run in one file."""

    part: Part
    rows: Array
    shift_ns: int
    """From the file's times to the recording's, which go on rising after a reset."""


class Bag(Recording):
    """A `Recording` in ROS 1's or ROS 2's files."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path, self.truth = path, ""
        self.warnings: list[str] = []
        opened = (open_split(copies, stack, self._warn) for copies in find_splits(path, self._warn))
        parts = [part for part in opened if part and len(part.index.rows)]
        self.topics: dict[str, Topic] = {}
        numbers = [self._numbered(part) for part in parts]
        if not self.topics:
            raise AdadsError("; ".join([f"{path} holds no readable message", *self.warnings]))
        self._lay_out_runs(parts, numbers)

    def entries(self, topics: Collection[str], start_ns: int = 0, stop_ns: int = END_OF_TIME_NS) -> Iterator[Entry]:
        """The messages of these topics, in the order of their recording."""
        kinds = {(name, topic.type) for name, topic in self.topics.items() if name in topics}
        for part, rows, shift_ns in self._stretches:
            wanted = {each.id: each for each in part.connections if (each.topic, type_of(each)) in kinds}
            times_ns = rows["time_ns"] + shift_ns
            chosen = rows[np.isin(rows["connection"], list(wanted)) & (times_ns >= start_ns) & (times_ns < stop_ns)]
            try:
                for row, data in part.index.read(chosen) if len(chosen) else ():
                    if (message := self._decode(connection := wanted[row["connection"]], data)) is not None:
                        yield Entry(connection.topic, int(row["time_ns"]) + shift_ns, message)
            except Exception:  # rosbags passes on whatever its parsers and decompressors raise
                self._warn(f"{part.name} is damaged, and its messages after the damage are left out")

    def _numbered(self, part: Part) -> Array:
        """Add its messages to `topics`, and return the place of each one's topic there."""
        keys = part.index.rows["connection"]
        numbers = np.full(len(keys), -1)
        for connection in part.connections:
            if count := int(np.count_nonzero(own := keys == connection.id)):
                known = self.topics.get(connection.topic, Topic(connection.topic, type_of(connection), 0))
                self.topics[known.name] = Topic(known.name, known.type, known.count + count)
                numbers[own] = list(self.topics).index(known.name)
        return numbers

    def _lay_out_runs(self, parts: list[Part], topics: list[Array]) -> None:
        """Each run follows the one before, whatever its own times are."""
        times_ns = np.concatenate([part.index.rows["time_ns"] for part in parts])
        cameras = [number for number, topic in enumerate(self.topics.values()) if topic.type in DEPTH_TYPES]
        runs = run_numbers(np.concatenate(topics), times_ns, cameras)
        runs_by_part = np.split(runs, np.cumsum([len(each) for each in topics[:-1]], dtype=int))
        self._stretches: list[_Stretch] = []
        starts_ns, self.end_ns = list[int](), 0
        for run in range(runs.max() + 1):
            first_ns, last_ns = (int(limit(times_ns[runs == run])) for limit in (np.min, np.max))
            starts_ns.append(self.end_ns + _PAUSE_NS if run else first_ns)
            shift_ns = starts_ns[-1] - first_ns
            self.end_ns = last_ns + shift_ns + 1
            for part, own in zip(parts, runs_by_part, strict=True):
                if len(rows := part.index.rows[own == run]):
                    self._stretches.append(_Stretch(part, rows, shift_ns))
        self.start_ns, *self.resets_ns = starts_ns

    def _decode(self, connection: Any, data: bytes) -> Any:
        try:
            # ROS 2 can compress each message by itself. A plain one starts with its byte order or a sequence number.
            return deserialise(connection, zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data)
        except (AdadsError, zstd.ZstdError):
            self._warn(f"corrupt messages on {connection.topic} are left out")
            return None

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


@contextmanager
def open_bag(path: Path, settings: Settings | None = None) -> Iterator[Recording]:
    """A bag, or a folder of frames. An error inside the block also tells of its damage, which is often its cause."""
    with ExitStack() as stack:
        of_frames = path.is_dir() and not is_bag(path) and find_frames(path)
        bag: Recording = FrameFolder(path, settings or Settings()) if of_frames else Bag(path, stack)
        try:
            yield bag
        except AdadsError as error:
            if not bag.warnings:
                raise
            raise AdadsError("; ".join([str(error), *bag.warnings])) from error
