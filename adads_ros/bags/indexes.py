"""A bag file's messages in the order in which they were written. rosbags gives them only sorted by time."""

import io
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2 import storage_mcap as mcap

from adads_ros.bags.salvage import Record
from adads_ros.maps.arrays import Array

ROW = np.dtype([("connection", np.int64), ("time_ns", np.int64), ("chunk", np.int64), ("offset", np.int64)])
_MCAP_CHUNK_HEAD, _MCAP_MESSAGE_HEAD = struct.Struct("<xQQQQI"), struct.Struct("<xQHIQQ")
_MCAP_INDEX_HEAD = struct.Struct("<xQHI")


class Index(NamedTuple):
    rows: Array
    """A `ROW` for each message, as they were written."""
    read: Callable[[Array], Iterator[tuple[Any, bytes]]]
    """Some of those rows, each with its message: by time if the file can seek, or else as they were written."""


def of_mcap(reader: Any) -> Index:
    stream, blocks = reader.bio, [np.empty(0, ROW)]
    for chunk in reader.chunks:
        for channel, position in chunk.message_index_offsets.items():
            stream.seek(position)
            *_, size = _MCAP_INDEX_HEAD.unpack(stream.read(_MCAP_INDEX_HEAD.size))
            times_ns, offsets = np.frombuffer(stream.read(size), "<i8").reshape(-1, 2).T
            blocks.append(block := np.empty(len(offsets), ROW))
            block["connection"], block["time_ns"] = channel, times_ns
            block["chunk"], block["offset"] = chunk.chunk_start_offset, offsets

    def unpacked(position: int) -> bytes:
        stream.seek(position)
        *_, plain_size, checksum = _MCAP_CHUNK_HEAD.unpack(stream.read(_MCAP_CHUNK_HEAD.size))
        compression, size = mcap.read_string(stream), int.from_bytes(stream.read(8), "little")
        return mcap.decompress(stream.read(size), compression, plain_size, checksum)

    def message(chunk: bytes, offset: int) -> bytes:
        size, *_ = _MCAP_MESSAGE_HEAD.unpack_from(chunk, offset)
        return chunk[offset + _MCAP_MESSAGE_HEAD.size : offset + 9 + size]  # after its kind and its size

    return _seekable(np.concatenate(blocks), unpacked, message)


def of_ros1(reader: Any) -> Index:
    def unpacked(position: int) -> bytes:
        chunk = reader.chunks[position]
        reader.bio.seek(chunk.datapos)
        return chunk.decompressor(reader.bio.read(chunk.datasize))

    def message(chunk: bytes, offset: int) -> bytes:
        stream = io.BytesIO(chunk)
        stream.seek(offset)
        while ros1.Header.read(stream).get_uint8("op") != ros1.RecordType.MSGDATA:
            stream.seek(ros1.read_uint32(stream), io.SEEK_CUR)
        return stream.read(ros1.read_uint32(stream))

    rows = ((key, each.time, each.chunk_pos, each.offset) for key, index in reader.indexes.items() for each in index)
    return _seekable(np.fromiter(rows, ROW), unpacked, message)


def of_sqlite(reader: Any) -> Index:
    def message(_: bytes, key: int) -> bytes:
        return next(reader.dbconn.execute("SELECT data FROM messages WHERE id = ?", (key,)))[0]

    rows = reader.dbconn.execute("SELECT topic_id, timestamp, 0, id FROM messages")
    return _seekable(np.fromiter(rows, ROW), lambda _: b"", message)


def of_scan(scan: Callable[[], Iterable[Record]]) -> Index:
    """For a file that has no index, and can only be read from its start."""

    def read(rows: Array) -> Iterator[tuple[Any, bytes]]:
        left = {row["offset"]: row for row in rows}
        for number, (_, _, data) in enumerate(scan()):
            if number in left:
                yield left.pop(number), data
            if not left:
                break

    rows = ((each.id, time_ns, 0, number) for number, (each, time_ns, _) in enumerate(scan()))
    return Index(np.fromiter(rows, ROW), read)


def _seekable(rows: Array, unpacked: Callable[[int], bytes], message: Callable[[bytes, int], bytes]) -> Index:
    def read(some: Array) -> Iterator[tuple[Any, bytes]]:
        left, held = Counter(some["chunk"].tolist()), {}
        for row in some[np.argsort(some["time_ns"], kind="stable")]:
            if (chunk := int(row["chunk"])) not in held:
                held[chunk] = unpacked(chunk)
            left[chunk] -= 1
            yield row, message(held[chunk] if left[chunk] else held.pop(chunk), int(row["offset"]))

    return Index(rows[np.lexsort((rows["offset"], rows["chunk"]))], read)
