"""What real depth sensors do to a scene, drawn at random. The truth stays with the colour image: the ToF moves."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from adads_ros.datasets.kernels import BICUBIC, BOX, NEAREST
from adads_ros.training import drivers
from adads_ros.training.edge_faults import change_rims, displace, smooth_noise
from adads_ros.training.parallax import RandomRig
from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.silence import FINE_RATIO, dropouts, weak_returns, without

_SHARP_RATIO, _DENSE_RATIO, _MULTIZONE_RATIO = 2, 3.9, 19.5
"""Pixels to a cell: between the first two most sensors are blurry."""


def sense_depth(
    truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator, beside: float = 0.03
) -> np.ndarray:
    """Return a faulty reading of `truth` on a grid of `cells`, with 0 where nothing was measured.

    Faults come together as they do in life: a raw ToF frame is noisy and has holes, a driver's smoothed one is
    displaced and blotchy, and a resized one is neither. `beside` is the chance that a driver has registered it.
    """
    ratio = truth.shape[0] / cells[0]
    if rng.random() < beside:
        return RandomRig(truth, rng).as_a_driver_registers_it(lambda seen: sense_depth(seen, rgb, cells, rng, 0))
    if ratio < FINE_RATIO and rng.random() < (0.1 if ratio < _DENSE_RATIO else 0.48):
        return _sparse(truth, cells, rng)
    if rng.random() < (
        0.25 if ratio < _SHARP_RATIO else 0.75 if ratio < _DENSE_RATIO else 0.12 if ratio < FINE_RATIO else 0.02
    ):
        return _smoothed(truth, rgb, cells, rng)
    multizone = ratio > _MULTIZONE_RATIO
    raw = rng.random() < (0.8 if multizone or ratio < _DENSE_RATIO else 0.55)
    seen = displace(truth, rng) if raw and rng.random() < 0.14 else truth
    if raw and rng.random() < 0.08:
        seen = change_rims(seen, rng)
    low = _time_of_flight(seen, rgb, cells, multizone, rng) if raw else resized(seen, cells, rng)
    low = np.maximum(_noisy(low, raw, rng), 0.5 * truth.min()).astype(np.float32)
    if rng.random() < (0.03 if raw else 0.18):
        low = drivers.guess_some(low, rng)
    if raw and not multizone and rng.random() < 0.22:
        low = _with_false_returns(low, rng)
    if raw and not multizone and rng.random() < 0.08:
        low = _with_false_patches(low, rng)
    if rng.random() > (0.06 if not raw else 0.4 if multizone else 0.85):
        return low
    holes = dropouts(low, ratio, rng)
    return without(low, holes | weak_returns(seen, rgb, cells, rng) if raw and rng.random() < 0.25 else holes)


def _smoothed(truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """A dense ToF behind its maker's filters, with far less detail than pixels."""
    seen = displace(truth, rng) if rng.random() < 0.9 else truth
    if rng.random() < 0.7:
        seen = change_rims(seen, rng)
    ramps = rng.random() < 0.7
    if ramps:
        seen = drivers.ramp_over_steps(seen, rng)
    if not ramps or rng.random() < 0.8:
        seen = cv2.GaussianBlur(seen, (0, 0), log_uniform(rng, 0.7, 2.8))
    enlargement = rng.uniform(1.3, 3) if rng.random() < 0.2 else 1
    own = max(round(cells[0] / enlargement), 1), max(round(cells[1] / enlargement), 1)
    low = _time_of_flight(seen, rgb, own, False, rng) if rng.random() < 0.4 else resized(seen, own, rng)
    blotches = log_uniform(rng, 0.0005, 0.006) * smooth_noise(own, log_uniform(rng, 2, 10), rng)
    grain = log_uniform(rng, 0.0002, 0.008 if rng.random() < 0.35 else 0.001) * rng.standard_normal(own, np.float32)
    low = low * np.exp(blotches + grain)
    if rng.random() < 0.12:
        low = _with_false_returns(low, rng)
    low, ratio = drivers.enlarge(low, cells, rng) if own != cells else low, truth.shape[0] / cells[0]
    return without(low, dropouts(low, ratio, rng)) if rng.random() < 0.35 else low


def _sparse(truth: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """A scanner's lines or a projector's spots: point samples on a grid that is mostly empty."""
    seen = displace(truth, rng) if rng.random() < 0.25 else truth
    points = np.array(Image.fromarray(seen).resize(cells[::-1], NEAREST))
    points *= 1 + log_uniform(rng, 0.001, 0.012) * rng.standard_normal(cells, np.float32)
    y, x = np.indices(cells) if rng.random() < 0.8 else np.indices(cells)[::-1]
    spacing, tilt = rng.uniform(2.5, 7), rng.normal(0, 0.08)
    lines = (y + tilt * x + rng.uniform(0, spacing)) % spacing < 1
    spots = lines & ((x - tilt * y) % rng.uniform(1.5, spacing) < 1)
    scattered = rng.random(cells) < log_uniform(rng, 0.04, 0.4)
    return without(points, ~(lines, lines, spots, scattered)[rng.integers(4)])


def resized(truth: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """Depth that software has made smaller."""
    kernel = BICUBIC if rng.random() < 0.8 else BOX
    low = np.maximum(np.array(Image.fromarray(truth).resize(cells[::-1], kernel)), 0.7 * truth.min())
    return cv2.GaussianBlur(low, (0, 0), rng.uniform(0.35, 0.7)) if rng.random() < 0.18 else low


def _time_of_flight(
    truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], multizone: bool, rng: Generator
) -> np.ndarray:
    """What a cell reports when it sees several surfaces."""
    size = cells[::-1]
    if rng.random() < (0.7 if multizone else 0.1):
        samples = 5 if multizone else rng.choice([1, 5])  # its dominant surface, or its centre
        points = np.array(Image.fromarray(truth).resize((size[0] * samples, size[1] * samples), NEAREST))
        return np.median(points.reshape(cells[0], samples, cells[1], samples), axis=(1, 3))
    light = 1 / (truth * truth) if rng.random() < 0.85 else np.ones_like(truth)  # near surfaces return more light
    if rng.random() < 0.15:  # and so do bright ones
        light *= rgb[..., 0] + np.float32(128)
    total, weighted = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (light, light * truth))
    low: np.ndarray = weighted / total
    return cv2.GaussianBlur(low, (0, 0), rng.uniform(0.35, 0.7)) if rng.random() < 0.07 else low


def _noisy(low: np.ndarray, raw: bool, rng: Generator) -> np.ndarray:
    typical = float(np.exp(np.log(low).mean()))
    if rng.random() < (0.95 if raw else 0.22):
        noise: np.ndarray = rng.standard_normal(low.shape, np.float32)
        if rng.random() < 0.1:
            noise = 2 * cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.5, 1))
        strength = log_uniform(rng, 0.002, 0.025) if raw else log_uniform(rng, 0.005, 0.05)
        low = low + noise * strength * typical * (low / typical) ** rng.uniform(0, 1.5 if raw else 0.3)
    if rng.random() < (0.04 if raw else 0.26):
        step = typical * log_uniform(rng, 0.008, 0.08)
        low = np.round(low / step) * step
    return low


def _with_false_returns(low: np.ndarray, rng: Generator) -> np.ndarray:
    """Single cells at any range, as a wrapped phase or stray light gives them. They may gather along steps."""
    at_step = cv2.morphologyEx(low, cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0.2 * low
    wild = rng.random(low.shape) < log_uniform(rng, 0.002, 0.03) * np.where(at_step, 1, rng.choice([1, 1, 0.1]))
    return np.where(wild, low * np.exp(rng.uniform(-1.8, 1.3, low.shape)), low).astype(np.float32)


def _with_false_patches(low: np.ndarray, rng: Generator) -> np.ndarray:
    """Gathered ones, as from glare or a shiny thing. Unlike a surface's, their cells are ragged and disagree."""
    field = smooth_noise(low.shape, rng.uniform(2.5, 6), rng) + rng.uniform(0.1, 0.5) * rng.standard_normal(low.shape)
    patches = field > np.quantile(field, 1 - log_uniform(rng, 0.01, 0.06))
    error = rng.choice([-1, -1, 1]) * rng.uniform(0.25, 1.2) + rng.normal(0, log_uniform(rng, 0.04, 0.5), low.shape)
    return np.where(patches, low * np.exp(error), low).astype(np.float32)
