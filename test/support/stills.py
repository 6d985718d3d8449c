"""Small pairs of arrays whose right answer is known."""

import cv2
import numpy as np


def disc(height=240, width=320):
    """An orange disc at 1 m before a slanted blue wall: colour, and true depth."""
    y, x = np.mgrid[:height, :width]
    inside = np.hypot(y / height - 0.48, (x - 0.53 * width) / height) < 0.3
    rgb = np.where(inside[..., None], (220, 130, 40), (50, 80, 160)).astype(np.uint8)
    return rgb, np.where(inside, 1, 1 / (0.5 - 0.1 * x / width)).astype(np.float32)


def sensed(truth, cells, noise=0.0, seed=0):
    low = cv2.resize(truth, cells[::-1], interpolation=cv2.INTER_AREA)
    return (low * np.random.default_rng(seed).normal(1, noise, cells)).astype(np.float32)


def rmse(depth, truth):
    return np.sqrt(np.nanmean((depth - truth) ** 2))


def disagreement(one, other):
    """In metres a metre, on 99% of pixels."""
    return np.quantile(np.abs(one / other - 1), 0.99)
