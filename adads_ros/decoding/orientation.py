"""Whether to turn an image file as its EXIF says.

A camera stores its pixels as the sensor read them, and notes how it was held. The depth beside that photograph usually
has no such note, and may be stored as the sensor read it or upright. Taking the wrong one ruins the answer silently.
"""

import io
import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array

AS_STORED = 1
_EXIF_TAG = 0x0112
_PNG_NOTES = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")


class _Orientation(NamedTuple):
    name: str
    transposed: bool
    flipped_axes: tuple[int, ...]
    """Once it is transposed."""


_ORIENTATIONS = {
    1: _Orientation("upright", False, ()),
    2: _Orientation("mirrored left to right", False, (1,)),
    3: _Orientation("upside down", False, (0, 1)),
    4: _Orientation("mirrored top to bottom", False, (0,)),
    5: _Orientation("mirrored and on its side", True, ()),
    6: _Orientation("on its side", True, (1,)),
    7: _Orientation("mirrored and on its side", True, (0, 1)),
    8: _Orientation("on its side", True, (0,)),
}
_INVERSES = {each: each for each in _ORIENTATIONS} | {6: 8, 8: 6}


def with_orientation(decoded: Array, data: bytes) -> tuple[Array, int]:
    """A decoded file's pixels as they are stored, and its EXIF orientation from 1 to 8."""
    image = Image.open(io.BytesIO(data))
    if image.format == "PNG" and not any(note in data for note in _PNG_NOTES):
        return decoded, AS_STORED  # Pillow would decode it all again, as the note may follow the pixels
    try:
        orientation = image.getexif().get(_EXIF_TAG, AS_STORED)
    except (OSError, ValueError, SyntaxError, EOFError, struct.error):
        return decoded, AS_STORED  # as every viewer shows it, so both guesses at its partner's way up agree
    if orientation not in _ORIENTATIONS:
        return decoded, AS_STORED
    if image.format == "TIFF":  # the one format that Pillow turns unasked
        decoded = _upright(decoded, _INVERSES[orientation])
    return decoded, orientation


def _upright(pixels: Array, orientation: int) -> Array:
    _, transposed, flipped_axes = _ORIENTATIONS[orientation]
    return np.ascontiguousarray(np.flip(pixels.swapaxes(0, 1) if transposed else pixels, flipped_axes))


def matched(stored: Array, orientation: int, unturned_sizes: Iterable[tuple[int, int]], what: str) -> Array:
    """The pixels the same way up as the files and calibrations that go with them and state no orientation.

    Their widths and heights are the only evidence, and it shows only a quarter turn.
    """
    if not (sizes := list(unturned_sizes)):
        return _upright(stored, orientation)
    name, transposed, _ = _ORIENTATIONS[orientation]
    rows, columns = stored.shape[:2]
    lie_as_stored = {(width > height) == (columns > rows) for width, height in sizes if width != height}
    if transposed and rows != columns and len(lie_as_stored) == 1:
        return stored if True in lie_as_stored else _upright(stored, orientation)
    raise AdadsError(
        f"{what} is {name} by its EXIF orientation ({orientation}), and the files that go with it do not show which "
        "way up they are. If they match its stored pixels, remove the tag: `exiftool -Orientation= FILE`. "
        "If they are upright, turn it: `mogrify -auto-orient FILE`"
    )
