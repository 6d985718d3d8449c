"""Tiles that paint, emboss or cut surfaces. Paint makes colour edges that are not depth edges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

SIZE = 256
# CC0 or public domain, and inside scikit-image's wheel. Its stereo pair is test data and stays out.
PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "grass", "gravel", "camera", "text", "retina")
_Y, _X = np.mgrid[:SIZE, :SIZE].astype(np.float32)


@dataclass(frozen=True)
class Tiles:
    """Stacks of SIZE x SIZE tiles."""

    paint: np.ndarray  # [n, SIZE, SIZE, 3] in 0..1
    relief: np.ndarray  # [n, SIZE, SIZE], about unit variance
    stencil: np.ndarray  # [n, SIZE, SIZE], material where above 0.5


def make_tiles(rng: Generator) -> Tiles:
    painters: tuple[Callable[[Generator], np.ndarray], ...]
    painters = (_photograph, _photograph, _photograph, _patches, _patches, _lettering, _stripes, _mottle)
    paint = [painter(rng) for painter in painters for _ in range(6)]
    relief = [fractal(rng, rng.uniform(1.0, 1.8)) for _ in range(8)]
    relief += [2 * cv2.GaussianBlur(_stencil(rng), (0, 0), rng.uniform(1, 3)) - 1 for _ in range(4)]
    stencil = [_stencil(rng) for _ in range(16)]
    return Tiles(*(np.stack(tiles).astype(np.float32) for tiles in (paint, relief, stencil)))


def fractal(rng: Generator, smoothness: float, size: int = SIZE) -> np.ndarray:
    """Unit-variance noise whose amplitude falls as frequency to the power of `smoothness`."""
    field = np.zeros((size, size), np.float32)
    cells = 4
    while cells <= size // 2:
        octave = rng.standard_normal((cells, cells), np.float32)
        field += cv2.resize(octave, (size, size), interpolation=cv2.INTER_CUBIC) * cells**-smoothness
        cells *= 2
    return (field - field.mean()) / field.std()


def colour(rng: Generator) -> np.ndarray:
    """Mostly muted, as things indoors are."""
    saturation = rng.uniform(0, 1) ** 1.2
    return rng.uniform(0.15, 1) * (1 - saturation * rng.uniform(0, 1, 3) ** 0.7)


@cache
def _load_photograph(name: str) -> np.ndarray:
    return np.atleast_3d(getattr(data, name)()) * np.ones(3, np.float32) / 255


def _photograph(rng: Generator) -> np.ndarray:
    image = _load_photograph(str(rng.choice(PHOTOGRAPHS)))
    side = int(min(image.shape[:2]) * rng.uniform(0.4, 1))
    y, x = (rng.integers(extent - side + 1) for extent in image.shape[:2])
    tile = cv2.resize(image[y : y + side, x : x + side], (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    return tile[..., rng.permutation(3)]


def _patches(rng: Generator) -> np.ndarray:
    palette = [colour(rng) for _ in range(rng.integers(2, 8))]
    tile = np.full((SIZE, SIZE, 3), palette[0] * 255, np.uint8)
    for _ in range(int(np.exp(rng.uniform(1.5, 5)))):
        ink = (palette[rng.integers(len(palette))] * 255).tolist()
        centre, reach = rng.integers(SIZE, size=2), np.exp(rng.uniform(1.2, 4.2, 2)).astype(int)
        kind = rng.integers(4)
        if kind == 0:
            cv2.ellipse(tile, centre.tolist(), reach.tolist(), rng.uniform(0, 180), 0, 360, ink, -1, cv2.LINE_AA)
        elif kind == 1:
            cv2.rectangle(tile, (centre - reach).tolist(), (centre + reach).tolist(), ink, -1)
        else:
            corners = (centre + rng.normal(size=(4, 2)) * reach).astype(np.int32)
            if kind == 2:
                cv2.fillPoly(tile, [corners], ink, cv2.LINE_AA)
            else:
                cv2.polylines(tile, [corners], False, ink, int(rng.integers(1, 4)), cv2.LINE_AA)
    return tile / 255


def _lettering(rng: Generator) -> np.ndarray:
    ink = np.zeros((SIZE, SIZE), np.uint8)
    y = 0
    while y < SIZE:
        scale = np.exp(rng.uniform(-1, 0.7))
        y += int(scale * rng.uniform(28, 60))
        word = "".join(map(chr, rng.integers(48, 123, rng.integers(3, 24))))
        cv2.putText(ink, word, (int(rng.integers(60)), y), 0, scale, (255,), int(1 + scale * 2), cv2.LINE_AA)
    return _two_tone(rng, ink / 255)


def _waves(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Two crossed waves in -1..1, straight or wandering."""
    period = np.exp(rng.uniform(2.3, 4.6)) * np.array([1, rng.choice([1, rng.uniform(0.4, 2.5)])])
    wander = fractal(rng, 2) * rng.choice([0, 0, rng.uniform(0, 8)])
    x, y = (_X, _Y) if rng.random() < 0.7 else ((_X + _Y) / 1.4, (_X - _Y) / 1.4)
    return np.sin((x + wander) * (2 * np.pi / period[0])), np.sin((y + wander) * (2 * np.pi / period[1]))


def _stripes(rng: Generator) -> np.ndarray:
    across, down = _waves(rng)
    pattern = (across, across * down, np.maximum(across, down) - 0.8, across + down - 1)[rng.integers(4)]
    return _two_tone(rng, np.clip(0.5 + pattern * np.exp(rng.uniform(-0.5, 3)), 0, 1))


def _mottle(rng: Generator) -> np.ndarray:
    return _two_tone(rng, np.clip(0.5 + fractal(rng, rng.uniform(0, 1.2)) * np.exp(rng.uniform(-2, 1.5)), 0, 1))


def _two_tone(rng: Generator, share: np.ndarray) -> np.ndarray:
    return colour(rng) * share[..., None] + colour(rng) * (1 - share[..., None])


def _stencil(rng: Generator) -> np.ndarray:
    """Slats, a grille, punched holes or foliage."""
    across, down = _waves(rng)
    field = (across, np.maximum(across, down) - 0.4, 0.8 - across - down, fractal(rng, rng.uniform(0.7, 1.6)))
    return np.clip(0.5 + 2 * (field[rng.choice(4, p=(0.2, 0.2, 0.15, 0.45))] - rng.uniform(-0.5, 0.4)), 0, 1).astype(
        np.float32
    )
