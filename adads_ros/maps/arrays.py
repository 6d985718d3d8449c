"""The array types of this package, their size limits, and operations on depth with holes."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from adads_ros.errors import AdadsError

Array = NDArray[Any]
"""Depth is float32 metres with NaN for no measurement, and colour is uint8 RGB."""

MAX_SIDE_PX = 8192
MAX_PIXELS = 4096 * 4096
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@cache
def keep_freed_memory() -> None:
    """glibc gives a frame's freed arrays back to the kernel, and the next frame then spends a tenth of its time on
    page faults. It keeps twice the largest block that it has ever unmapped, up to 32 MB, so make and drop one."""
    np.empty(30 * 2**20, np.uint8)


def check_size(width: int, height: int, what: str) -> None:
    """Refuse a claimed size before anything of that size is allocated."""
    if width < 1 or height < 1:
        raise AdadsError(f"{what} is empty ({width}x{height})")
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise AdadsError(f"{what} is {width}x{height}, over the limit of {MAX_SIDE_PX} a side and {MAX_PIXELS} pixels")


def transposition(colour_size: tuple[int, ...], size: tuple[int, ...]) -> str:
    """For depth that is said to have the colour image's view: a message if it has the transposed shape, or ""."""
    shape, own = colour_size[0] / colour_size[1], size[0] / size[1]
    if abs(shape * own - 1) > 0.03 or abs(shape / own - 1) < 0.2:
        return ""
    return "the depth is {}x{} and the colour image {}x{}: one is transposed, or on its side".format(
        *size, *colour_size
    )


def fill_holes(depth: Array) -> tuple[Array, Array]:
    """Give each hole its nearest measurement. Also return how far away that is, in pixels."""
    holes = np.isnan(depth)
    if not holes.any():
        return depth, np.zeros_like(depth)
    if holes.all():
        return depth, np.full_like(depth, np.inf)
    source, distance_px = nearest_measured(depth)
    return depth.take(source), distance_px


def nearest_measured(depth: Array) -> tuple[Array, Array]:
    """For each pixel, the flat index of the nearest that is not NaN, and its distance. There must be one."""
    holes = np.isnan(depth)
    distance_px, labels = cv2.distanceTransformWithLabels(
        holes.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.flatnonzero(~holes).take(np.asarray(labels, np.intp) - 1), distance_px


def local_min(image: Array) -> Array:
    """The least of each 3x3 neighbourhood. `image` must hold no NaN."""
    return cv2.erode(image, _NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)


def local_max(image: Array) -> Array:
    """The greatest of each 3x3 neighbourhood. `image` must hold no NaN."""
    return cv2.dilate(image, _NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)


def padded(image: Array, margin: int, value: float | None = None) -> Array:
    """With this value all around it, or else its own border. NumPy's `pad` takes five times as long."""
    border = cv2.BORDER_REPLICATE if value is None else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(image, margin, margin, margin, margin, border, value=(value or 0,) * 4)


def resize_nearest(image: Array, width: int, height: int) -> Array:
    """Resize without blending, keeping pixel centres in place (cv2.INTER_NEAREST shifts them)."""
    rows = ((np.arange(height) + 0.5) * (image.shape[0] / height)).astype(np.intp)
    columns = ((np.arange(width) + 0.5) * (image.shape[1] / width)).astype(np.intp)
    return image.take(columns, axis=1).take(rows, axis=0)


def shrunk(image: Array, size: tuple[int, int]) -> Array:
    """Each pixel is the mean of sixteen of the image's. OpenCV's exact mean over an area takes several times longer."""
    return cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size)


def to_millimetres(depth: Array) -> Array:
    """uint16 as in REP 118: 0 for no answer, which includes depth beyond 65.535 m."""
    millimetres = np.rint(depth * 1000)
    return np.where((millimetres > 0) & (millimetres <= 65535), millimetres, 0).astype(np.uint16)
