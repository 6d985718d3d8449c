"""What real depth sensors and colour cameras do to a scene, drawn at random."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from adads_ros.training.scenes.shapes import log_uniform


def sense_depth(truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """Return a faulty reading of `truth` on a grid of `cells`, with 0 where nothing was measured."""
    if rng.random() < 0.15:
        truth = _loosen_edges(truth, rng)
    low = np.maximum(_integrate(truth, rgb, cells, rng), 0.7 * truth.min())
    if rng.random() < 0.12:
        low = cv2.GaussianBlur(low, (0, 0), rng.uniform(0.35, 0.8))
    typical = float(low.mean())
    if rng.random() < 0.55:
        noise = rng.standard_normal(cells, np.float32)
        if rng.random() < 0.12:
            noise = 2 * cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.5, 1))
        low = low + noise * log_uniform(rng, 0.0015, 0.04) * typical * (low / typical) ** rng.uniform(0, 1.5)
    if rng.random() < 0.1:
        step = typical * log_uniform(rng, 0.004, 0.08)
        low = np.round(low / step) * step
    low = np.maximum(low, 0.5 * truth.min()).astype(np.float32)
    if rng.random() < 0.08:
        low = _guess_some(low, rng)
    if rng.random() < 0.4:
        holes = _holes(low, rng)
        if not holes.all():
            low[holes] = 0
    return low


def _integrate(truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """What a cell reports when it sees several surfaces."""
    size = cells[::-1]
    multizone = truth.shape[0] > 19.5 * cells[0]
    kind = rng.choice(5, p=(0.15, 0.15, 0.15, 0.05, 0.5) if multizone else (0.2, 0.42, 0.3, 0.04, 0.04))
    if kind == 0:
        return cv2.resize(truth, size, interpolation=cv2.INTER_AREA)
    if kind == 1:
        return np.array(Image.fromarray(truth).resize(size, Image.BICUBIC))
    if kind == 2:  # near and bright surfaces return more light
        light = 1 / (truth * truth)
        if rng.random() < 0.25:
            light *= rgb[..., 0] + np.float32(128)
        total, weighted = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (light, light * truth))
        return weighted / total
    samples = 1 if kind == 3 else 5  # the cell's centre, or its dominant surface
    points = np.array(Image.fromarray(truth).resize((size[0] * samples, size[1] * samples), Image.NEAREST))
    return np.median(points.reshape(cells[0], samples, cells[1], samples), axis=(1, 3))


def _loosen_edges(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Outlines that wander by a pixel or two, as a structured-light or stereo sensor's do."""
    height, width = truth.shape
    wander = rng.normal(0, rng.uniform(0.5, 2), (height // 12 + 2, width // 12 + 2, 2)).astype(np.float32)
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    source = grid + cv2.resize(wander, (width, height))
    return cv2.remap(truth, source[..., 0], source[..., 1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _guess_some(low: np.ndarray, rng: Generator) -> np.ndarray:
    """A driver that fills its own holes from some of their neighbours, without saying so."""
    gone = rng.random(low.shape) < rng.uniform(0.1, 0.4)
    kernel = rng.uniform(0, 1, (3, 3)) ** 2 * [[0.15, 1, 0.15], [1, 0, 1], [0.15, 1, 0.15]]
    total, weight = (ndimage.convolve(x * ~gone, kernel) for x in (low, np.ones_like(low)))
    return np.where(gone & (weight > 1e-4), total / np.maximum(weight, 1e-4), low).astype(np.float32)


def _holes(low: np.ndarray, rng: Generator) -> np.ndarray:
    holes = rng.random(low.shape) < log_uniform(rng, 0.005, 0.1 if rng.random() < 0.85 else 0.6)
    if rng.random() < 0.65:  # dark or shiny patches
        field = cv2.GaussianBlur(rng.standard_normal(low.shape), (0, 0), rng.uniform(0.8, 2.5))
        holes |= field > field.std() * rng.uniform(1, 2.4)
    if rng.random() < 0.2:  # the background that a near object hides from a sensor beside the camera
        axis, side = int(rng.random() < 0.8), int(rng.choice([-1, 1]))
        for cells in range(1, rng.integers(2, 4)):
            holes |= np.roll(low, side * cells, axis) < low * (1 - 0.1 * cells)
    if rng.random() < 0.1:  # a driver's filter for mixed pixels
        holes |= cv2.morphologyEx(low, cv2.MORPH_GRADIENT, np.ones((2, 2))) > low * rng.uniform(0.1, 0.4)
    if rng.random() < 0.15:  # the edge of the sensor's view
        y, x = np.indices(low.shape)
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
        outward = x * np.cos(angle) + y * np.sin(angle)
        holes |= outward > np.quantile(outward, rng.uniform(0.75, 0.97))
    return holes


def sense_colour(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """Return uint8 RGB that is soft, noisy and sometimes misaligned, dark or saturated."""
    image = rgb[..., rng.permutation(3)].astype(np.float32)
    shift = rng.normal(0, 0.25, 2) if rng.random() < 0.86 else rng.normal(0, rng.uniform(1, 4), 2)
    move = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
    image = cv2.warpAffine(image, move, rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    soft = cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.5, 1.8))
    softness = rng.uniform(-0.6, 1)  # below zero, a camera's sharpening
    image = cv2.addWeighted(image, 1 - softness, soft, softness, 0)
    exposure = rng.choice([rng.uniform(0.7, 1.25), rng.uniform(1.5, 4), log_uniform(rng, 0.03, 0.4), 0], p=_EXPOSURES)
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.7, 1.5)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * exposure * rng.uniform(0.88, 1.12, (3, 1))
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, rng.uniform(0, 12))]))
    noise = rng.random(image.shape, np.float32) - 0.5
    image = (image + noise * log_uniform(rng, 2, 20)).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))))[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image


_EXPOSURES = (0.88, 0.04, 0.035, 0.045)  # normal, saturated, dim, lights off
