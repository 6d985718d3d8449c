"""Training batches for the compact model: crops of scenes, as a random sensor sees them."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from adads_ros.model.compact.architecture import MAX_RATIO
from adads_ros.training.colour_faults import sense_colour
from adads_ros.training.edge_faults import emboss, loosen_edges, patch_over, terrace
from adads_ros.training.faults import resized, sense_depth
from adads_ros.training.parallax import RandomRig
from adads_ros.training.scenes.cards import cards, plane
from adads_ros.training.scenes.render import HEIGHT
from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.silence import with_a_silent_thing

Size = tuple[int, int]
Sample = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Colour, cells and truth."""
_FAULTLESS_SHARE = (3, 4, 8, 16, 20), (0.05, 0.5, 0.22, 0.15, 0.03)  # pixels to a cell, and the share there


class Batch(NamedTuple):
    rgb: Tensor  # [B, 3, H, W] in 0..1
    depth: Tensor  # [B, 1, h, w] metres, 0 for no measurement
    truth: Tensor  # [B, 1, H, W] metres, without holes
    known: Tensor  # [B, 1, H, W], 1 where the truth counts


class Scenes(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class SceneBatches:
    """An endless sequence of batches of about `pixels` each. A batch depends only on the seed and its index.

    With `many_cells`, scenes are shrunk to four pixels a cell, for a network that sees only the cells.
    `silent_things` is the share of crops with a thing that returns nothing. It can teach doubt, but no depth.
    """

    scenes: Scenes
    pixels: int
    seed: int
    many_cells: bool = False
    silent_things: float = 0

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.seed, index])
        crop, size, cells = _shrunken_geometry(rng) if self.many_cells else _geometry(rng)
        count = max(round(self.pixels / (size[0] * size[1])), 1)
        samples = [self._sample(crop, size, cells, rng) for _ in range(count)]
        samples = [with_a_silent_thing(*each, rng) if rng.random() < self.silent_things else each for each in samples]
        rgb, depth, truth = (torch.from_numpy(np.stack(maps)) for maps in zip(*samples, strict=True))
        truth = truth[:, None]
        return Batch(rgb.permute(0, 3, 1, 2).contiguous() / 255, depth[:, None], truth, torch.ones_like(truth))

    def _sample(self, crop: Size, size: Size, cells: Size, rng: Generator) -> Sample:
        if rng.random() < 0.1:
            return _sample_of_cards(size, cells, rng)
        rgb, truth = self.scenes[int(rng.integers(len(self.scenes)))]
        y, x = (rng.integers(max(whole - part, 0) + 1) for whole, part in zip(truth.shape, crop, strict=True))
        rgb, truth = (whole[y : y + crop[0], x : x + crop[1]] for whole in (rgb, truth))
        if truth.shape != size:
            rgb = cv2.resize(rgb, size[::-1], interpolation=cv2.INTER_AREA)
            truth = cv2.resize(truth, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        if rng.random() < 0.5:
            rgb, truth = cv2.flip(rgb, 1), cv2.flip(truth, 1)
        if rng.random() < 0.1:  # the scene as paint on a wall
            wall = plane(size, float(truth.mean()), rng.uniform(-0.6, 0.6, 2))
            return sense_colour(rgb, rng), sense_depth(wall, rgb, cells, rng, beside=0), wall
        # Adding to inverse depth deepens or flattens the scene, and keeps its planes flat.
        truth = 1 / (1 / truth + np.float32((log_uniform(rng, 0.35, 6) - 1) / truth.max()))
        if rng.random() < 0.04:  # a near thing before a far scene
            truth = truth ** np.float32(rng.uniform(1.5, 3))
        if rng.random() < 0.15:
            truth = terrace(truth, rng)
        if rng.random() < np.interp(size[0] / cells[0], *_FAULTLESS_SHARE):
            # A sensor without faults knows an outline better than the colour does, so it must be told from the rest.
            truth = loosen_edges(truth, rng, most_px=rng.choice([1, 1, 4])) if rng.random() < 0.7 else truth
            truth = patch_over(truth, rng) if rng.random() < 0.15 else truth
            truth = emboss(truth, rng) if rng.random() < 0.25 else truth  # under noise it would teach to keep the noise
            return sense_colour(rgb, rng), resized(truth, cells, rng), truth
        if rng.random() < (0.3 if size[0] < 2 * cells[0] else 0.2):
            sense = partial(sense_depth, rgb=rgb, cells=cells, rng=rng, beside=0)
            return RandomRig(truth, rng).as_the_pipeline_shows_it(sense_colour(rgb, rng), sense)
        if rng.random() < 0.2:
            truth = loosen_edges(truth, rng, most_px=rng.choice([1, 4]))
        if rng.random() < 0.08:
            truth = patch_over(truth, rng)
        return sense_colour(rgb, rng), sense_depth(truth, rgb, cells, rng), truth


def _sample_of_cards(size: Size, cells: Size, rng: Generator) -> Sample:
    rgb, truth = cards(size, rng)
    if rng.random() < 0.2:  # or high steps would teach that colour is always right
        truth = loosen_edges(patch_over(truth, rng) if rng.random() < 0.4 else truth, rng, most_px=2.5)
        return sense_colour(rgb, rng), sense_depth(truth, rgb, cells, rng, beside=0), truth
    seen = rgb if rng.random() < 0.6 else sense_colour(rgb, rng)
    return seen, sense_depth(truth, rgb, cells, rng, beside=0.25), truth


def _shrunken_geometry(rng: Generator) -> tuple[Size, Size, Size]:
    cells = int(rng.choice([10, 16, 20, 20, 26, 26, 32]))
    crop = 4 * cells * int(rng.choice([1, 2, 2, 3, 4, 4]))
    return (crop, crop) if crop <= HEIGHT else (HEIGHT, HEIGHT), (4 * cells, 4 * cells), (cells, cells)


def _geometry(rng: Generator) -> tuple[Size, Size, Size]:
    """Return the crop, the size at which the networks see it, and the sensor's cells. Ratios run from 1 to 80."""
    dense = max(log_uniform(rng, 0.9, 2), 1) if rng.random() < 0.42 else rng.uniform(2, 3.8)
    choices = (4, 8, 16, dense, log_uniform(rng, 3, MAX_RATIO), log_uniform(rng, MAX_RATIO, 80))
    kind = rng.choice(len(choices), p=(0.15, 0.28, 0.19, 0.26, 0.09, 0.03))
    ratios = np.full(2, float(choices[kind]))
    if kind > 2 and rng.random() < 0.5:
        ratios = (ratios * np.exp(rng.normal(0, 0.25, 2))).clip(1, 80)
    # Coarser sensors need larger crops, or most cells would lie on the border.
    sides = np.full(2, 96 if ratios.max() < 5 else 128 if ratios.max() < 11 else 192)
    if kind > 2 and rng.random() < 0.5:
        sides -= rng.integers(0, 14, 2)  # so that the model meets its own padding
    cells = np.where(ratios > MAX_RATIO, 8 if rng.random() < 0.8 else 4, np.round(sides / ratios)).astype(int)
    size = np.where(ratios > MAX_RATIO, cells * MAX_RATIO, sides)
    crop = np.where(ratios > MAX_RATIO, cells * ratios, sides).astype(int)
    return (int(crop[0]), int(crop[1])), (int(size[0]), int(size[1])), (int(cells[0]), int(cells[1]))
