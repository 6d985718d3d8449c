"""Smooth maps from one image's pixels to coordinates in another, held at a node for every few pixels."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array

NODE_PX = 6
"""The distance between nodes."""
NOWHERE_PX = np.float32(-1e6)
"""Stands for NaN in a map, far outside every image."""
_ROW = 1024  # OpenCV's maps hold under 32768 a side


def pixels(width: int, height: int) -> Array:
    """[height, width, 2]: each pixel's own column and row."""
    return _grid(np.arange(width), np.arange(height))


def nodes(width: int, height: int) -> Array:
    """The coordinates of an image's nodes. The outermost lie outside it, so that its borders interpolate too."""
    return _grid(*((np.arange(-(-side // NODE_PX) + 2) - 0.5) * NODE_PX - 0.5 for side in (width, height)))


def _grid(columns: Array, rows: Array) -> Array:
    grid = np.empty((len(rows), len(columns), 2), np.float32)
    grid[..., 0], grid[..., 1] = columns, rows[:, None]
    return grid


def to_pixels(at_nodes: Array, width: int, height: int) -> Array:
    """Values at the nodes, interpolated at every pixel."""
    whole = cv2.resize(at_nodes, None, fx=NODE_PX, fy=NODE_PX)
    return whole[NODE_PX : NODE_PX + height, NODE_PX : NODE_PX + width]


def between_nodes(at_nodes: Array, at: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Values at the nodes, interpolated at these coordinates."""
    return sample(at_nodes, at * np.float32(1 / NODE_PX) + np.float32(0.5 / NODE_PX + 0.5), interpolation)


def before_displacement(at: Array, displacement: Array) -> Array:
    """The coordinates that a smooth `displacement`, held at the nodes, takes to these."""
    return at - between_nodes(displacement, at - between_nodes(displacement, at))


def coordinates(columns: Array, rows: Array) -> Array:
    """[..., 2]."""
    return np.fmax(np.stack([columns, rows], axis=-1), NOWHERE_PX, dtype=np.float32)


def rescaled(at: Array, source: tuple[int, ...], target: tuple[int, ...]) -> Array:
    """Coordinates in an image of the shape `source`, as coordinates in the same view with the shape `target`."""
    if source[:2] == target[:2] or not at.size:
        return at
    across, down = target[1] / source[1], target[0] / source[0]
    matrix = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
    return cv2.transform(at.reshape(1, -1, 2), matrix).reshape(at.shape)


def sample(image: Array, at: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """The image at a list or a map of coordinates. Beyond its border, the border goes on."""
    if at.ndim == 3:
        return cv2.remap(image, at, None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return sample(image, _folded(at), interpolation).reshape(-1, *image.shape[2:])[: len(at)]


def take(image: Array, at: Array, outside: float) -> Array:
    """Whole pixels of a one-channel image at a list or a map of coordinates, so that nothing blends."""
    if at.ndim == 3:
        return cv2.remap(image, at, None, cv2.INTER_NEAREST, borderValue=(outside,))  # type: ignore[call-overload]
    return take(image, _folded(at), outside).ravel()[: len(at)]


def nearest_pixels(indices: Array, columns: Array, rows: Array) -> Array:
    """What an int32 image holds at a list or a map of coordinates, and -1 outside it."""
    if columns.ndim == 2:
        return cv2.remap(indices, columns, rows, cv2.INTER_NEAREST, borderValue=(-1,))
    return nearest_pixels(indices, _folded(columns), _folded(rows)).ravel()[: len(columns)]


def _folded(values: Array) -> Array:
    """A list as rows of a map."""
    folded = np.zeros((len(values) // _ROW + 1, _ROW, *values.shape[1:]), np.float32)
    folded.reshape(-1, *values.shape[1:])[: len(values)] = values
    return folded
