"""The files of a recording, each opened by rosbags if it has a whole index, and else scanned."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote

from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from adads_ros.bags import indexes, salvage
from adads_ros.bags.salvage import Record
from adads_ros.errors import AdadsError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

METADATA = "metadata.yaml"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MCAP_MAGIC = b"\x89MCAP0\r\n"

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Part:
    """One file of a recording."""

    name: str
    connections: Collection[Connection]
    index: indexes.Index


def is_storage_file(path: Path) -> bool:
    return bool(re.search(r"\.((mcap|db3)(\.zstd)?|bag(\.active)?)$", path.name))


def is_bag(path: Path) -> bool:
    return any(file.name == METADATA or is_storage_file(file) for file in (path.iterdir() if path.is_dir() else [path]))


def open_split(copies: list[Path], stack: ExitStack, warn: Warn) -> Part | None:
    """The first copy that is whole, or else the one with the most messages, if any opens. `stack` closes it."""
    tried: list[tuple[int, Part | None, list[str]]] = []
    for path in copies:
        faults: list[str] = []
        try:
            part = _open_file(path, stack, faults.append)
        except AdadsError as error:
            tried.append((-1, None, [*faults, str(error)]))
            continue
        if not faults and len(part.index.rows):
            return part
        tried.append((len(part.index.rows), part, faults))
    _, best, faults = max(tried, key=lambda each: each[0])
    for fault in faults:
        warn(fault)
    return best


def _open_file(path: Path, stack: ExitStack, warn: Warn) -> Part:
    name = path.name
    if _starts_with(path, ZSTD_MAGIC):
        path = _unpacked(path, stack, warn)
    if (log := path.with_name(f"{name}-wal")).exists() and log.stat().st_size:
        warn(f"{name} was never closed, and the messages in {log.name} are left out: `ros2 bag reindex` recovers them")
    for magic, (open_whole, scan) in _FORMATS.items():
        if _starts_with(path, magic):
            try:
                reader, index = open_whole(path, stack)
            except Exception:  # a damaged index fails in any way at all
                return _scanned(path, name, scan, warn)
            return Part(name, reader.connections, index)
    raise AdadsError(f"{name} is {'not an mcap, sqlite3 or ROS 1 bag' if path.stat().st_size else 'empty'}")


def _open_ros1(path: Path, stack: ExitStack) -> tuple[Any, indexes.Index]:
    reader = _opened(rosbag1.Reader(path), stack)
    return reader, indexes.of_ros1(reader)


def _opened(reader: Any, stack: ExitStack) -> Any:
    reader.open()
    stack.callback(reader.close)
    return reader


def _open_mcap(path: Path, stack: ExitStack) -> tuple[Any, indexes.Index]:
    reader = _opened(McapReader(path), stack)
    if not any(chunk.channel_count for chunk in reader.chunks):
        raise EOFError("it has no index, as with the fastwrite preset")
    return reader, indexes.of_mcap(reader)


def _open_sqlite(path: Path, stack: ExitStack) -> tuple[Any, indexes.Index]:
    with path.open("rb") as stream:
        page_bytes = int.from_bytes(stream.read(18)[16:], "big")
    if path.stat().st_size % page_bytes:
        raise EOFError("the last page is cut short, which SQLite would fill with zeros")
    reader = _opened(Sqlite3Reader(Path(quote(str(path)))), stack)  # rosbags puts the path in a URI as it is
    return reader, indexes.of_sqlite(reader)


_FORMATS = {
    b"#ROSBAG V2.0": (_open_ros1, salvage.scan_ros1),
    _MCAP_MAGIC: (_open_mcap, salvage.scan_mcap),
    b"SQLite format 3": (_open_sqlite, salvage.scan_sqlite),
}


def _scanned(path: Path, name: str, scan: Callable[[Path], Iterator[Record]], warn: Warn) -> Part:
    connections: dict[int, Connection] = {}
    whole = False

    def readable() -> Iterator[Record]:
        nonlocal whole
        with suppress(Exception):
            for record in scan(path):
                connections[record[0].id] = record[0]
                yield record
            # rosbags also refuses a whole mcap, if the recorder did not know one topic's definition.
            whole = _ends_with(path, _MCAP_MAGIC)

    index = indexes.of_scan(readable)
    if not whole:
        warn(f"{name} is truncated or damaged: {len(index.rows)} messages before the damage are readable")
    return Part(name, list(connections.values()), index)


def _unpacked(path: Path, stack: ExitStack, warn: Warn) -> Path:
    """SQLite and the mcap index both need to seek, so the file is unpacked into the temporary folder."""
    plain = stack.enter_context(NamedTemporaryFile(prefix="adads-", buffering=0))  # noqa: SIM115
    with zstd.open(path) as packed:
        try:
            while block := packed.read1(2**20):
                plain.write(block)
        except (EOFError, zstd.ZstdError):
            warn(f"{path.name} is truncated or damaged, and only its start could be unpacked")
    return Path(plain.name)


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(magic)) == magic


def _ends_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        stream.seek(-len(magic), os.SEEK_END)
        return stream.read() == magic
