"""The mark by which a command knows its own files: its name and a checksum, where the file's format ignores them.

It is inside the file, so it survives a copy and leaves nothing beside it. Any change to the file breaks it.
"""

import hashlib
import mmap
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_DIGITS = 32


class _Format(NamedTuple):
    wrap: Callable[[bytes], bytes]
    """The mark as a comment, or as the nearest thing that the format has."""
    place: slice = slice(None)
    """The part of the unmarked file that comes before it."""


def _png_text(text: bytes) -> bytes:
    chunk = b"tEXtComment\0" + text
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


_FORMATS = {
    **dict.fromkeys((".yaml", ".yml"), _Format(lambda text: b"# %s\n" % text, slice(0))),
    **dict.fromkeys((".html", ".htm"), _Format(lambda text: b"\n<!-- %s -->\n" % text)),
    ".json": _Format(lambda text: b'\n "mark": "%s",' % text, slice(len("{"))),
    ".ply": _Format(lambda text: b"comment %s\n" % text, slice(len("ply\nformat binary_little_endian 1.0\n"))),
    ".png": _Format(_png_text, slice(-12)),  # before IEND
    ".npy": _Format(lambda text: text.ljust(128)),  # NumPy reads only as many values as the header says
    ".mp4": _Format(lambda text: struct.pack(">I", 8 + len(text)) + b"free" + text),
    ".onnx": _Format(lambda text: bytes([0x32, len(text)]) + text),  # protobuf's field 6, the model's doc_string
}


def add_mark(path: Path, command: str) -> None:
    """Mark a finished file, whose suffix names its format."""
    form = _FORMATS[path.suffix.lower()]
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            place = len(range(len(content))[form.place])
            mark, rest = form.wrap(_text(command, _checksum(content, place, place))), content[place:]
        file.seek(place)
        file.write(mark + rest)


def is_marked(path: Path, command: str) -> bool:
    """Whether `adads <command>` wrote this file, and nothing has changed it since. A link is the user's work."""
    form = _FORMATS[path.suffix.lower()]
    length = len(form.wrap(_text(command, "0" * _DIGITS)))
    if path.is_symlink() or not path.is_file() or path.stat().st_size <= length:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        place = len(range(len(content) - length)[form.place])
        found = content[place : place + length]
        if _text(command, "") not in found:  # which spares reading another program's long film
            return False
        return found == form.wrap(_text(command, _checksum(content, place, place + length)))


def _text(command: str, checksum: str) -> bytes:
    return f"written by adads {command}, checksum {checksum}".encode()


def _checksum(content: mmap.mmap, gap_start: int, gap_stop: int) -> str:
    with memoryview(content) as view:
        digest = hashlib.sha256(view[:gap_start])
        digest.update(view[gap_stop:])
    return digest.hexdigest()[:_DIGITS]
