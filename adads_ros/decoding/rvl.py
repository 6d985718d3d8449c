"""The RVL codec of `compressedDepth`: runs of zeros and of zigzag deltas, as integers of 3-bit groups."""

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, check_size

_MAX_NIBBLES = 9  # enough for a run of MAX_PIXELS
_MAX_BYTES_PER_PIXEL = 4  # two run lengths and a six-nibble delta


def decode_rvl(payload: bytes) -> Array:
    """A uint16 image from columns, rows and the stream."""
    if len(payload) < 8:
        raise AdadsError("RVL depth is cut short before its size")
    width, height = np.frombuffer(payload, "<u4", 2).tolist()
    check_size(width, height, "RVL depth")
    pixels = width * height
    numbers = _integers(payload[8 : 12 + _MAX_BYTES_PER_PIXEL * pixels])
    starts, end = _run_starts(numbers, pixels)

    is_delta = np.ones(end, bool)
    is_delta[starts] = is_delta[starts + 1] = False
    zigzag = numbers[:end][is_delta]
    measured = np.repeat(np.tile([False, True], len(starts)), numbers[:end][~is_delta])
    image = np.zeros(pixels, np.uint16)
    image[measured] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).astype(np.uint16)  # the encoder's shorts wrap too
    return image.reshape(height, width)


def _integers(stream: bytes) -> Array:
    """Every complete integer. Nibbles fill little-endian words from the top, and their top bit means "more"."""
    octets = np.frombuffer(stream, "<u4", len(stream) // 4).astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    last = np.flatnonzero(nibbles < 8)
    lengths = np.diff(last, prepend=-1)
    numbers = nibbles[last].astype(np.int32)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, _MAX_NIBBLES):
        numbers[longer] = numbers[longer] << 3 | nibbles[last[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers[: longer[0]] if len(longer) else numbers  # nothing after an overlong integer can be trusted


def _run_starts(numbers: Array, pixels: int) -> tuple[Array, int]:
    """Where each pair of run lengths stands among the integers, and where the last run ends."""
    values, starts, position = numbers.data, [], 0
    while pixels > 0 and position + 2 <= len(values):
        zeros, measured = values[position], values[position + 1]
        if zeros + measured == 0:
            break
        starts.append(position)
        pixels -= zeros + measured
        position += 2 + measured
    if pixels != 0 or position > len(values):
        raise AdadsError("RVL depth is cut short or corrupt: its runs do not add up to its size")
    return np.array(starts), position
