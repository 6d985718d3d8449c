"""Training batches for the zones model: whole views, as a random multizone ranger sees them."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from adads_ros.maps.arrays import resize_nearest
from adads_ros.model.zones.sizes import MAX_ZONES, SIDE, TOKENS
from adads_ros.training.multizone import sense_zones
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.scenes.zone_views import BLACK, RAYS, TOKEN_UNIT


class ZoneBatch(NamedTuple):
    """A `Batch`, with the backbone's answer for each image, and 1 in `unlit` on black things in silent zones."""

    rgb: Tensor
    depth: Tensor
    truth: Tensor
    known: Tensor
    tokens: Tensor
    unlit: Tensor


@dataclass(frozen=True)
class ZoneBatches:
    """An endless sequence. A batch depends only on the seed and its index."""

    views: SceneBank
    size: int
    seed: int

    def __getitem__(self, index: int) -> ZoneBatch:
        rng = np.random.default_rng([self.seed, index])
        any_grid = rng.integers(2, MAX_ZONES + 1) + rng.integers(-2, 3) * np.array([0, 1])
        rows, columns = [(8, 8), (4, 4), any_grid.clip(2, MAX_ZONES)][rng.choice(3, p=(0.7, 0.08, 0.22))]
        samples = [self._sample((int(rows), int(columns)), rng) for _ in range(self.size)]
        rgb, depth, truth, tokens, unlit = (torch.from_numpy(np.stack(maps)) for maps in zip(*samples, strict=True))
        rgb, truth = rgb.permute(0, 3, 1, 2).contiguous() / 255, truth[:, None]
        return ZoneBatch(rgb, depth[:, None], truth, torch.ones_like(truth), tokens, unlit[:, None].float())

    def _sample(self, zones: tuple[int, int], rng: Generator) -> tuple[np.ndarray, ...]:
        rgb, truth, reflectance, tokens, cluttered = self.views[int(rng.integers(len(self.views)))]
        tokens = tokens.reshape(len(tokens), TOKENS, TOKENS, -1)
        if rng.random() < 0.5:
            rgb, truth, reflectance, tokens = rgb[:, ::-1], truth[:, ::-1], reflectance[:, ::-1], tokens[:, :, ::-1]
        if rng.random() < 0.06:  # a sensor on its side, or upside down
            turns = int(rng.integers(1, 4))
            rgb, truth, reflectance = (np.rot90(each, turns) for each in (rgb, truth, reflectance))
            tokens = np.rot90(tokens, turns, (1, 2))
        truth = np.ascontiguousarray(_deepened(truth, rng) if cluttered else truth)
        if rng.random() < 0.4:
            reflectance = _black_where_darkest(reflectance, rgb, rng)
        depth = sense_zones(resize_nearest(truth, RAYS, RAYS), reflectance, zones, rng)
        unlit = (resize_nearest(np.ascontiguousarray(reflectance), SIDE, SIDE) <= BLACK) & (
            resize_nearest(depth, SIDE, SIDE) == 0
        )
        return rgb[..., rng.permutation(3)], depth, truth, tokens.reshape(len(tokens), TOKENS**2, -1), unlit


def _black_where_darkest(reflectance: np.ndarray, rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """What is far darker than the rest of a photograph often returns nothing, however near it is."""
    brightness = cv2.resize(np.ascontiguousarray(rgb), (RAYS, RAYS), interpolation=cv2.INTER_AREA).mean(2)
    return np.where(brightness < rng.uniform(0.15, 0.4) * np.median(brightness), np.float32(1e-4), reflectance)


def _deepened(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """The same photograph could be of a shallow shelf or of a deep room."""
    near, far = np.quantile(truth[::8, ::8], [0.01, 0.99])
    power = min(np.log(log_uniform(rng, 1.5, 7)) / max(np.log(far / near), 1e-3), 6)
    return (truth / np.float32(far)).clip(float(near / far / 1.5), 1.3) ** np.float32(power)


def stored_tokens(batch: ZoneBatch) -> Tensor:
    """As the backbone gave them. They travel in eight bits."""
    one = torch.ones(1, 1, device=batch.tokens.device)
    dtype = (one @ one).dtype  # autocast's, which torch 2.1 cannot be asked for by device
    return batch.tokens.to(dtype) * TOKEN_UNIT
