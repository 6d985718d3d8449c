"""What is left of a bag file whose recorder was killed, or whose copy was cut short.

Every format keeps its index at the end, and rosbags needs that index. These scans start at the front instead.
Each yields (connection, time in nanoseconds, data), and raises where the damage begins.
"""

import io
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from rosbags.interfaces import Connection, ConnectionExtRosbag1, ConnectionExtRosbag2, MessageDefinition
from rosbags.interfaces import MessageDefinitionFormat as Format
from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2 import storage_mcap as mcap
from rosbags.typesys.msg import normalize_msgtype

Record = tuple[Connection, int, bytes]

MAX_RECORD_BYTES = 2**30
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15


def scan_mcap(path: Path) -> Iterator[Record]:
    schemas: dict[int, tuple[str, bytes]] = {0: ("message without a schema", b"")}
    connections: dict[int, Connection] = {}
    with path.open("rb") as stream:
        stream.seek(8)
        for kind, body in _mcap_records(stream):
            if kind == _SCHEMA:
                (key,) = _unpack("<H", body)
                name, _ = mcap.read_string(body), mcap.read_string(body)
                schemas[key] = name, _read(body, *_unpack("<I", body))
            elif kind == _CHANNEL:
                key, schema = _unpack("<HH", body)
                topic, encoding = mcap.read_string(body), mcap.read_string(body)
                connections[key] = _mcap_connection(key, topic, encoding, *schemas.get(schema, schemas[0]))
            elif kind == _MESSAGE:
                key, _, time_ns, _ = _unpack("<HIQQ", body)
                yield connections[key], time_ns, body.read()


def scan_ros1(path: Path) -> Iterator[Record]:
    connections: dict[int, Connection] = {}
    with path.open("rb") as stream:
        stream.readline()
        for header, data in _ros1_records(stream):
            if header.get_uint8("op") == ros1.RecordType.CONNECTION:
                key, fields = (
                    header.get_uint32("conn"),
                    ros1.Header.read(io.BytesIO(struct.pack("<I", len(data)) + data)),
                )
                described = fields.get_string("type"), fields.get_string("message_definition")
                connections[key] = _ros1_connection(key, header.get_string("topic"), *described)
            elif header.get_uint8("op") == ros1.RecordType.MSGDATA:
                yield connections[header.get_uint32("conn")], header.get_time("time"), data


def scan_sqlite(path: Path) -> Iterator[Record]:
    uri = f"{path.resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that is shorter than it claims
        topics = database.execute("SELECT id, name, type FROM topics")
        connections = {row[0]: _ros2_connection(*row) for row in topics}
        # SQLite pads a cut page with zeros, so only a row that another follows is known to be whole.
        for (key, time_ns, data), _ in pairwise(database.execute("SELECT topic_id, timestamp, data FROM messages")):
            yield connections[key], time_ns, data


def _mcap_records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    """A chunk that is not compressed is walked in place, which saves the whole messages of a cut one."""
    while (kind := stream.read(1)) and kind[0] != _DATA_END:
        (size,) = _unpack("<Q", stream)
        if kind[0] != _CHUNK:
            yield kind[0], io.BytesIO(_read(stream, size))
            continue
        _, _, plain_size, checksum, name_size = _unpack("<QQQII", stream)
        compression = _read(stream, name_size).decode()
        (size,) = _unpack("<Q", stream)
        if compression:
            plain = mcap.decompress(_read(stream, size), compression, plain_size, checksum)
            yield from _mcap_records(io.BytesIO(plain))


def _ros1_records(stream: BinaryIO) -> Iterator[tuple[ros1.Header, bytes]]:
    while stream.read(1):
        stream.seek(-1, io.SEEK_CUR)
        header, size = ros1.Header.read(stream), ros1.read_uint32(stream)
        if header.get_uint8("op") != ros1.RecordType.CHUNK:
            yield header, _read(stream, size)
        elif (compression := header.get_string("compression")) != "none":
            yield from _ros1_records(io.BytesIO(ros1.decompressors[compression](_read(stream, size))))


def _mcap_connection(key: int, topic: str, encoding: str, type_: str, definition: bytes) -> Connection:
    """rosbags opens only ROS 2's own mcap files, and other tools put ROS 1's messages in them, or Protobuf."""
    if encoding == "ros1":
        return _ros1_connection(key, topic, type_, definition.decode())
    return _ros2_connection(key, topic, type_ if encoding == "cdr" else f"{type_} in {encoding}")


def _ros1_connection(key: int, topic: str, type_: str, definition: str) -> Connection:
    text, ext = MessageDefinition(Format.MSG, definition), ConnectionExtRosbag1(None, None)
    return Connection(key, ros1.normalize(topic), normalize_msgtype(type_), text, "", 0, ext, None)


def _ros2_connection(key: int, topic: str, type_: str) -> Connection:
    return Connection(
        key, topic, type_, MessageDefinition(Format.NONE, ""), "", 0, ConnectionExtRosbag2("cdr", []), None
    )


def _unpack(layout: str, stream: BinaryIO) -> tuple[int, ...]:
    return struct.unpack(layout, _read(stream, struct.calcsize(layout)))


def _read(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := stream.read(size)) != size:
        raise EOFError("a record is cut short")
    return data
