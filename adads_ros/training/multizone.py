"""A multizone ranger that runs out of light, drawn at random. Each zone reports its strongest echo, if it is enough."""

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.silence import facing

_BINS = 40


def sense_zones(depth: np.ndarray, reflectance: np.ndarray, zones: tuple[int, int], rng: Generator) -> np.ndarray:
    """Readings of the view that these two square maps show, with 0 in a silent zone. At least one zone returns."""
    if rng.random() < 0.2:
        readings, signal = _medians(depth, zones), np.ones(zones)
        returned = rng.random(zones) > rng.choice([0, 0.1], p=(0.8, 0.2))
    else:
        cosine = facing(depth, focal_px=1.2 * len(depth))  # a view of 45°
        light = reflectance * cosine ** rng.choice([0, rng.uniform(0.3, 1.2)], p=(0.35, 0.65)) / depth**2
        light[depth > _reach(depth, rng)] *= 1e-4
        readings, signal = _strongest_echoes(depth, light, _footprints(zones, len(depth), rng), rng)
        signal *= rng.lognormal(0, rng.uniform(0.05, 0.4), zones)
        least = 0 if rng.random() < 0.12 else np.quantile(signal, rng.uniform(0.1, 0.8))
        returned = (signal > max(least, 1e-3 * np.quantile(signal, 0.9))) & (rng.random(zones) > rng.choice([0, 0.06]))
    returned.flat[signal.argmax()] = True
    return (readings * rng.normal(1, log_uniform(rng, 0.004, 0.025), zones) * returned).astype(np.float32)


def _reach(depth: np.ndarray, rng: Generator) -> float:
    """The end of its range, which cuts the background off in a room and not at a desk."""
    return np.inf if rng.random() < 0.5 else max(depth.max() * rng.uniform(0.3, 1), 2 * np.quantile(depth, 0.1))


def _footprints(zones: tuple[int, int], rays: int, rng: Generator) -> list[np.ndarray]:
    """[zones, rays] for each axis. A zone sees past its own square, and is not quite where the calibration puts it."""
    blur, glare = rng.uniform(0.04, 0.25), rng.choice([0, log_uniform(rng, 0.003, 0.05)])
    astray, weights = rng.choice([0, 0.08, 0.2], p=(0.4, 0.35, 0.25)), []
    for count in zones:
        centres = (np.arange(count) - (count - 1) / 2) * (1 + rng.normal(0, astray / 5)) + rng.normal(0, astray)
        distance = np.abs(((np.arange(rays) + 0.5) / rays - 0.5) * count - centres[:, None])
        weight = 1 - np.tanh((distance - 0.5) / blur) + 2 * glare * np.exp(-(distance**2))
        weights.append((weight / weight.sum(1, keepdims=True)).astype(np.float32))
    return weights


def _strongest_echoes(
    depth: np.ndarray, light: np.ndarray, footprints: list[np.ndarray], rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each zone's histogram of range, and the mean and the strength of its highest peak."""
    log_depth = np.log(depth / depth.min())
    bin_width = max(float(log_depth.max()), 1) / (_BINS - 1)
    echoes = np.zeros((depth.size, 2, _BINS), np.float32)
    echoes[np.arange(depth.size), :, np.rint(log_depth / bin_width).astype(int).ravel()] = np.dstack(
        [light, light * depth]
    ).reshape(-1, 2)
    rows = (footprints[0] @ echoes.reshape(len(depth), -1)).reshape(-1, len(depth), 2 * _BINS)
    histograms = (footprints[1] @ rows).reshape(len(rows), -1, 2, _BINS)
    apart = np.abs(np.arange(_BINS)[:, None] - np.arange(_BINS)) * bin_width
    pulses = histograms @ np.clip((rng.uniform(0.07, 0.2) - apart) / bin_width + 1, 0, 1).astype(np.float32)
    peak = np.take_along_axis(pulses, pulses[:, :, :1].argmax(3)[..., None], 3)[..., 0]
    return peak[..., 1] / peak[..., 0], peak[..., 0]


def _medians(depth: np.ndarray, zones: tuple[int, int]) -> np.ndarray:
    """An ideal ranger, as a simulator has it."""
    points = cv2.resize(depth, (7 * zones[1], 7 * zones[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.median(points.reshape(zones[0], 7, zones[1], 7), axis=(1, 3))
