"""The paper's ways of spoiling depth (its Appendix A). Each default is Table 2's value."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.spatial import cKDTree

from adads_ros.datasets.kernels import BICUBIC
from adads_ros.maps.arrays import Array


def downsample(depth: Array, cells: tuple[int, int]) -> Array:
    """Antialiased bicubic to (rows, columns), as in the literature. `depth` has no holes."""
    return np.array(Image.fromarray(depth).resize(cells[::-1], BICUBIC))


def add_noise(depth: Array, rng: Generator, sigma_m: float = 0.05) -> Array:
    return (depth + rng.normal(0, sigma_m, depth.shape)).astype(np.float32)


def blur(depth: Array, sigma_px: float = 0.5, size_px: int = 3) -> Array:
    return cv2.GaussianBlur(depth, (size_px, size_px), sigma_px)


def remove_and_fill(depth: Array, rng: Generator, share: float = 0.3) -> Array:
    """Replace a random `share` of the pixels by the mean of the three nearest that remain."""
    gone = (rng.permutation(depth.size) < int(share * depth.size)).reshape(depth.shape)
    kept = depth[~gone]
    _, nearest = cKDTree(np.argwhere(~gone)).query(np.argwhere(gone), k=list(range(1, min(3, kept.size) + 1)))
    filled = depth.copy()
    filled[gone] = kept[nearest].mean(1)
    return filled


def quantise(depth: Array) -> Array:
    """To the nearest decimetre."""
    return np.round(depth, 1)


def keep_positive(low: Array, source: Array) -> Array:
    """Ringing and noise may cross zero, which would read as no measurement."""
    return np.maximum(low, source.min() / 2)


def degrade_at_random(truth: Array, rgb: Array, cells: tuple[int, int], rng: Generator) -> Array:
    """Section 4.1's training input: downsampled, then each of three faults half of the time."""
    low = downsample(truth, cells)
    if rng.random() < 0.5:
        low = add_noise(low, rng, rng.uniform(0, 0.08))
    if rng.random() < 0.5:
        filters = blur(low, rng.uniform(0.3, 1.2), 5), cv2.blur(low, (3, 3)), cv2.medianBlur(low, 3)
        low = filters[rng.integers(len(filters))]
    if rng.random() < 0.5:
        low = remove_and_fill(low, rng, rng.uniform(0, 0.5))
    return keep_positive(low, truth)
