"""Why a ToF's cells return nothing, drawn at random."""

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.training.scenes.cards import card_outline
from adads_ros.training.scenes.shapes import log_uniform

FINE_RATIO = 6
"""Pixels to a cell, under which a sensor resolves its lamp's shadows and the mixed pixels along an outline."""


def without(low: np.ndarray, holes: np.ndarray) -> np.ndarray:
    return np.where(holes & ~holes.all(), 0, low).astype(np.float32)


def dropouts(low: np.ndarray, ratio: float, rng: Generator) -> np.ndarray:
    holes = rng.random(low.shape) < log_uniform(rng, 0.005, 0.1 if rng.random() < 0.85 else 0.6)
    if rng.random() < 0.65:  # dark or shiny patches
        field = cv2.GaussianBlur(rng.standard_normal(low.shape), (0, 0), rng.uniform(0.8, 2.5))
        holes |= field > field.std() * rng.uniform(1, 2.4)
    if rng.random() < (0.55 if ratio < FINE_RATIO else 0.2):
        dim = rng.random(low.shape) < rng.uniform(0.5, 1.6)  # some cells there may still get a return
        holes |= _lamp_shadows(low, max(log_uniform(rng, 4, 32) / ratio, 1), rng) & dim
    if rng.random() < (0.55 if ratio < FINE_RATIO else 0.12):  # a driver's filter for mixed pixels
        side = 1 + max(round(rng.uniform(1, 5) / ratio), 1)
        holes |= cv2.morphologyEx(low, cv2.MORPH_GRADIENT, np.ones((side, side))) > low * log_uniform(rng, 0.05, 0.4)
    if rng.random() < 0.15:  # the edge of the sensor's view
        y, x = np.indices(low.shape)
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
        outward = x * np.cos(angle) + y * np.sin(angle)
        holes |= outward > np.quantile(outward, rng.uniform(0.75, 0.97))
    return holes


def _lamp_shadows(low: np.ndarray, widest: float, rng: Generator) -> np.ndarray:
    """The background in the shadow that a near thing casts from the ToF's lamp, which is beside its lens."""
    nearness, angle = 1 / low, rng.integers(4) * np.pi / 2 + rng.normal(0, 0.4)
    cells_per_nearness = widest / max(np.ptp(nearness), 0.4 * nearness.mean())
    unlit = np.zeros(low.shape, bool)
    for step in range(1, int(widest + 1.5)):
        move = np.array([[1, 0, step * np.cos(angle)], [0, 1, step * np.sin(angle)]])
        caster = cv2.warpAffine(nearness, move, low.shape[::-1], flags=cv2.INTER_NEAREST)
        unlit |= (caster - nearness) * cells_per_nearness > step - 0.5
    return unlit


def weak_returns(depth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """The cells with the least signal: they see what is far, dark or turned away, or only a little of the rest."""
    reflectance = (rgb.mean(2, dtype=np.float32) / 255 + log_uniform(rng, 0.03, 1)) ** rng.uniform(0.3, 1.5)
    light = reflectance * facing(depth, focal_px=500) ** rng.uniform(0, 1.2) / depth**2
    signal = cv2.resize(light, cells[::-1], interpolation=cv2.INTER_AREA)
    signal *= rng.lognormal(0, log_uniform(rng, 0.02, 0.3), cells)
    return signal < np.quantile(signal, log_uniform(rng, 0.04, 0.6))


def facing(depth: np.ndarray, focal_px: float) -> np.ndarray:
    """About the cosine between each surface and the light."""
    edged, slopes = np.pad(np.log(depth), 1, "reflect"), []
    for steps in (np.abs(np.diff(edged[:, 1:-1], axis=0)), np.abs(np.diff(edged[1:-1], axis=1)).T):
        slopes.append(np.minimum(steps[1:], steps[:-1]) * focal_px)  # the side that crosses no outline
    return 1 / np.sqrt(1 + slopes[0] ** 2 + slopes[1].T ** 2)


def with_a_silent_thing(
    rgb: np.ndarray, low: np.ndarray, truth: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add what returns nothing, and may be at any distance: a black post, a mirror, a doorway."""
    thing = card_outline(truth.shape, rng, widths=(0.03, 0.6))
    if not thing.any():
        return rgb, low, truth
    around = truth[thing]
    distance = around.min() / log_uniform(rng, 1.1, 4) if rng.random() < 0.7 else around.max() * rng.uniform(1.1, 3)
    paint = rgb * rng.uniform(0, 0.15) if rng.random() < 0.7 else rng.uniform(0, 1, 3) * rgb.max()
    covered = cv2.resize(thing.astype(np.float32), low.shape[::-1], interpolation=cv2.INTER_AREA)
    return (
        np.where(thing[..., None], paint, rgb).astype(np.uint8),
        without(low, covered > rng.uniform(0.2, 0.7)),
        np.where(thing, np.float32(distance), truth),
    )
