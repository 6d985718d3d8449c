"""Depth whose outlines are not where the colour image has them, drawn at random."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from adads_ros.training.scenes.shapes import log_uniform


def smooth_noise(shape: tuple[int, ...], spacing: float, rng: Generator) -> np.ndarray:
    """A field of about unit variance, whose values are unrelated `spacing` pixels apart."""
    knots = rng.standard_normal([int(side / spacing) + 2 for side in shape], np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def displace(depth: np.ndarray, rng: Generator) -> np.ndarray:
    """What a calibration's error or a late frame leaves: mostly what alignment misses, and sometimes all of it."""
    shift = rng.normal(0, rng.uniform(0.2, 1.3) if rng.random() < 0.85 else rng.uniform(1.5, 4.5), 2)
    warp, ragged = rng.uniform(0, 1.6), rng.uniform(0.3, 1.2) * (rng.random() < 0.3)
    warp_px, ragged_px = log_uniform(rng, 50, 250), log_uniform(rng, 4, 16)
    rows, columns = (
        axis
        + offset
        + warp * smooth_noise(depth.shape, warp_px, rng)
        + ragged * smooth_noise(depth.shape, ragged_px, rng)
        for axis, offset in zip(np.indices(depth.shape, np.float32), shift.tolist(), strict=True)
    )
    return cv2.remap(depth, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def change_rims(depth: np.ndarray, rng: Generator) -> np.ndarray:
    """Near things lose their rims, which return little light, or grow where their light scatters in the lens."""
    side = int(rng.choice([3, 3, 3, 5, 5, 7]))
    shape = cv2.getStructuringElement(cv2.MORPH_ELLIPSE if side > 3 else cv2.MORPH_RECT, (side, side))
    changed = (cv2.dilate if rng.random() < 0.7 else cv2.erode)(depth, shape)
    at_step = np.abs(changed - depth) > rng.uniform(0.015, 0.05) * depth
    if rng.random() < 0.4:
        at_step &= smooth_noise(depth.shape, log_uniform(rng, 8, 40), rng) > rng.uniform(-1, 0.3)
    return np.where(at_step, changed, depth)


def loosen_edges(truth: np.ndarray, rng: Generator, most_px: float) -> np.ndarray:
    """Outlines that stray from the colour's, as they do after any registration."""
    height, width = truth.shape
    wander = rng.normal(0, most_px * rng.uniform(0.3, 1), (height // 16 + 2, width // 16 + 2, 2)).astype(np.float32)
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    source = grid + cv2.resize(wander, (width, height))
    loose = cv2.remap(truth, source[..., 0], source[..., 1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    growth_px = int(rng.uniform(0, most_px + 0.4))  # of near surfaces
    loose = cv2.erode(loose, np.ones((2 * growth_px + 1,) * 2, np.uint8))
    return np.where(np.abs(loose - truth) > 0.03 * truth, loose, truth)


def patch_over(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Depth edges that the colour does not show, as hole filling leaves them."""
    field = cv2.resize(rng.standard_normal((6, 6), np.float32), truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    holes = field > max(rng.uniform(0.5, 1.5), field.min())
    return truth[tuple(ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True))]


def terrace(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Slopes in small steps of disparity, as a stereo camera or a scanner gives them."""
    step = np.float32(log_uniform(rng, 0.001, 0.006)) / truth.max()
    return 1 / (np.round(1 / (truth * step)) * step)


def emboss(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Shallow relief that the colour does not show, such as a curtain's folds."""
    (height, width), spacing = truth.shape, log_uniform(rng, 5, 24)
    knots = [
        int(side / spacing / stretch) + 2
        for side, stretch in zip(truth.shape, rng.permutation([1, rng.uniform(1, 8)]), strict=True)
    ]
    folds = cv2.resize(rng.standard_normal(knots, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    where = (smooth_noise(truth.shape, 60, rng) + rng.uniform(-0.3, 1)).clip(0, 1)
    return truth * np.exp(np.float32(spacing * log_uniform(rng, 1e-4, 1e-3)) * folds * where)
