"""An mcap bag folder that appears whole, or not at all."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from adads_ros.bags.storage import METADATA, is_storage_file
from adads_ros.bags.types import serialise, typestore
from adads_ros.errors import AdadsError
from adads_ros.file_marks import add_mark
from adads_ros.files import OutputFiles
from adads_ros.names import is_static
from adads_ros.yaml_files import read_yaml

_REPLAY_KEY = "adads_replay"
_FOR_EVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=100,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_FOR_EVER,
    lifespan=_FOR_EVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_FOR_EVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, type_: str, time_ns: int, message: Any) -> None:
        if topic not in self._connections:
            # tf2 subscribes to /tf_static as transient local, and hears no player that offers less.
            qos = [_LATCHED] if is_static(topic) else []
            self._connections[topic] = self._writer.add_connection(
                topic, type_, typestore=typestore(), offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], time_ns, serialise(message, type_))


@contextmanager
def write_bag(path: Path, files: OutputFiles, *, compress: bool = False) -> Iterator[BagWriter]:
    """The bag takes the place of `path` if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _staging(path) as staging:
        partial = staging / path.name
        writer = Writer(partial, version=8, storage_plugin=StoragePlugin.MCAP)  # Humble cannot read version 9
        writer.set_custom_data(_REPLAY_KEY, "1")
        if compress:
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            yield BagWriter(writer)
        with (partial / METADATA).open("a", encoding="utf-8") as metadata:
            metadata.write(_sizes(partial))
        add_mark(partial / METADATA, files.command)
        check_bag(path, files)
        if path.exists():
            shutil.rmtree(path)
        partial.rename(path)


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """An empty hidden folder beside `path`, which one run at a time holds. A run that is killed holds it no longer."""
    folder = path.with_name(f".{path.name}.partial")
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        stack.callback(os.close, held := os.open(folder, os.O_RDONLY))
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise AdadsError(f"another replay is writing {path}: wait for it, or choose another --out") from error
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        shutil.rmtree(folder / path.name, ignore_errors=True)
        yield folder


def check_bag(path: Path, files: OutputFiles) -> None:
    """The rule of `files.py` for a bag. A recording cannot be made again, so `--overwrite` takes only a replay."""
    held = list(path.iterdir()) if path.is_dir() else []
    if path.is_file() or not all(file.name == METADATA or is_storage_file(file) for file in held):
        raise AdadsError(f"{path} is not a bag folder, or holds other files too, so it is never replaced")
    if held and not _is_a_replay(path):
        raise AdadsError(f"{path} was not written by `adads replay`, so it is never replaced")
    unchanged = bool(held) and files.is_own(path / METADATA) and _sizes(path).encode() in (path / METADATA).read_bytes()
    for file in held:
        files.check(file, is_own=lambda _: unchanged)


def _sizes(path: Path) -> str:
    """A comment for the metadata, whose mark then vouches for files that are too large to read again."""
    return f"# bytes: {[file.stat().st_size for file in sorted(path.iterdir()) if file.name != METADATA]}\n"


def _is_a_replay(path: Path) -> bool:
    """Topics cannot tell, since a recording of the running node has the same."""
    try:
        facts = read_yaml(path / METADATA)["rosbag2_bagfile_information"]
        unlisted = {file.name for file in path.iterdir()} - {METADATA, *facts["relative_file_paths"]}
        return not unlisted and _REPLAY_KEY in (facts.get("custom_data") or {})
    except (OSError, AdadsError, KeyError, TypeError):
        return False
