"""Where two images can show their motion, and in which direction. A plain wall shows none, and a straight edge half."""

import cv2
import numpy as np

from adads_ros.maps.arrays import Array

_WINDOW = (7, 7)
_OVER_NOISE = 4.0  # how much stronger than their difference the pattern that both share must be
_FAINT, _JAGGED = 0.5, 0.03  # squared grey levels a pixel, as of banding; and a straight edge's share along it
_HALF_FIRM = 2.0  # squared grey levels a pixel
_MAX_SPECKLE = 4.0  # grey levels
_PEAK = 0.6  # a landmark's share of the steepest gradient around it


def firmness(grey: Array, other: Array, moves: Array) -> Array:
    """[3, ...]: xx, xy and yy of a matrix for each pixel, whose eigenvalues go from 0 for no evidence to 1.

    `other` has been brought onto `grey` by `moves`. Only what both show counts, so noise is no texture.
    Nor is a fine speckle that has stayed where it was, which may be the sensor's own.
    """
    first, second = grey * np.float32(0.5), other * np.float32(0.5)
    (xx, xy, yy), (noise_xx, _, noise_yy) = _structure(first + second), _structure(first - second)
    mean, half = (xx + yy) / 2, (xx - yy) / 2
    spread = cv2.magnitude(half, xy)
    noise = (noise_xx + noise_yy) / 2
    noise += np.median(noise[::5, ::5]) + _speckle(first + second) * (cv2.magnitude(*cv2.split(moves)) < 0.5)
    floor = _OVER_NOISE * noise + _JAGGED * (mean + spread) + _FAINT
    across, along = (np.maximum(each - floor, 0) for each in (mean + spread, mean - spread))
    across, along = across / (across + _HALF_FIRM), along / (along + _HALF_FIRM)
    even, directed = (across + along) / 2, (across - along) / (2 * spread + 1e-6)
    return np.stack([even + directed * half, directed * xy, even - directed * half])


def landmarks(grey: Array, stride: int) -> Array:
    """Flat indices: the steepest pixel in each square. The flow beside an edge only repeats it."""
    rows, columns = (side // stride for side in grey.shape)
    steepness = cv2.magnitude(*_gradients(grey.astype(np.float32)))
    steepness *= steepness >= _PEAK * cv2.dilate(steepness, np.ones((_WINDOW[0] + 2,) * 2, np.uint8))
    squares = steepness[: rows * stride, : columns * stride].reshape(rows, stride, columns, stride).swapaxes(1, 2)
    down, across = np.divmod(squares.reshape(rows, columns, -1).argmax(-1), stride)
    pixels = (np.arange(rows)[:, None] * stride + down) * grey.shape[1] + np.arange(columns) * stride + across
    return pixels[steepness.take(pixels) > 0]


def _speckle(image: Array) -> np.float32:
    """The variance that it gives the gradients. A fourth derivative shows its level, as scenes have little of one."""
    level = np.median(np.abs(cv2.Sobel(image, -1, 2, 2)[::3, ::3])) / (6 * 0.6745)
    return np.float32(min(level, _MAX_SPECKLE) ** 2 / 2)  # white noise gives 3/16, and resampled noise more


def _gradients(image: Array) -> tuple[Array, Array]:
    x, y = (cv2.Sobel(image, -1, *order, scale=1 / 8, borderType=cv2.BORDER_REPLICATE) for order in ((1, 0), (0, 1)))
    return x, y


def _structure(image: Array) -> tuple[Array, Array, Array]:
    """The covariance of the gradients around each pixel. An even shading has none: it may be the lens's or a lamp's."""
    x, y = _gradients(image)
    mean_x, mean_y, xx, xy, yy = (cv2.blur(each, _WINDOW) for each in (x, y, x * x, x * y, y * y))
    return xx - mean_x * mean_x, xy - mean_x * mean_y, yy - mean_y * mean_y
