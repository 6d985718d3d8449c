"""Which cells without a reading are chance dropouts, and which have the shape of a thing."""

import math

import cv2
import numpy as np

from adads_ros.maps.arrays import Array
from adads_ros.trust.surfaces import ZONE_DEG

PATCH_DEG = 1.2
"""The side of the smallest square that is a thing."""
_SPARSE_DEG = 0.6  # up to which the usual gap of a sensor that is mostly holes is no hole
_SPARSE_SHARE = 0.6  # such a sensor has fewer readings among the nine cells around each of its own
_LINE_DEG = 2.0  # the shortest line that is a thing
_LINE_CELLS, _LONGEST_CHANCE = (4, 8), 24  # the limits of that line, and of one that dropouts could form


def without_dropouts(holes: Array, cell_deg: float) -> Array:
    """The holes that are a patch, or a line at any slant that is too long to be chance. A whole zone is a thing."""
    if cell_deg >= ZONE_DEG:
        return holes
    measured = (~holes).view(np.uint8)
    if cv2.mean(cv2.boxFilter(measured, -1, (3, 3), normalize=False), measured)[0] < 9 * _SPARSE_SHARE:
        holes = cv2.dilate(measured, np.ones((2 * max(int(_SPARSE_DEG / cell_deg), 1) + 1,) * 2, np.uint8)) == 0
    patches = in_squares(holes, max(round(PATCH_DEG / cell_deg), 2))
    if not (loose := np.count_nonzero(holes & ~patches)):
        return patches
    # A chance line starts at any dropout, in four directions, and goes on if either of two cells is another.
    goes_on = min(2 * loose / np.count_nonzero(~patches), 0.9)
    by_chance = min(1 + math.ceil(math.log(4 * loose) / -math.log(goes_on)), _LONGEST_CHANCE)
    return patches | in_lines(holes, max(int(np.clip(round(_LINE_DEG / cell_deg), *_LINE_CELLS)), by_chance))


def in_squares(mask: Array, side: int) -> Array:
    """Where a square fits in. OpenCV's own opening shifts one that has no middle."""
    kernel = np.ones((side, side), np.uint8)
    fits = cv2.erode(mask.view(np.uint8), kernel, anchor=(0, 0), borderValue=(0,))
    return cv2.dilate(fits, kernel, anchor=(side - 1, side - 1)).view(bool)


def swept(mask: Array, farthest: Array) -> Array:
    """1 on all that the mask, carried on past its border, passes as it moves by up to `farthest`, across and down."""
    end = np.round(farthest).astype(int)
    reach = min(int(np.abs(end).max()), max(mask.shape))
    line = cv2.line(np.zeros((2 * reach + 1,) * 2, np.uint8), (reach, reach), (reach + end).tolist(), (1,))
    return cv2.dilate(mask.view(np.uint8), line, borderType=cv2.BORDER_REPLICATE)


def in_lines(mask: Array, length: int) -> Array:
    """A path opening: each step of a line goes along one axis, or along one diagonal beside it."""
    padded = np.pad(mask, 1)
    row, found = padded.shape[1], 0
    cells = int.from_bytes(np.packbits(padded, bitorder="little").tobytes(), "little")  # a shift moves all at once
    for straight, slanted in ((1, row + 1), (row, row + 1), (row, row - 1), (-1, row - 1)):
        ends = cells
        for _ in range(length - 1):
            ends = cells & (_shifted(ends, straight) | _shifted(ends, slanted))
        for _ in range(length - 1):
            ends |= cells & (_shifted(ends, -straight) | _shifted(ends, -slanted))
        found |= ends
    packed = np.frombuffer(found.to_bytes(-(-padded.size // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=padded.size, bitorder="little").view(bool).reshape(padded.shape)[1:-1, 1:-1]


def _shifted(bits: int, by: int) -> int:
    return bits << by if by > 0 else bits >> -by
