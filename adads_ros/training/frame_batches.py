"""Training batches from frames on disk, with a real ToF frame or one made from the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image

from adads_ros.datasets.frames import Entry, TruthFrame
from adads_ros.datasets.kernels import BICUBIC, NEAREST
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, fill_holes
from adads_ros.training.batches import Batch, Size

MAX_DRAWS = 100
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in the frame's pixels."""


@dataclass(frozen=True)
class SimulatedSensor:
    """Degrades the truth, by one ratio for each step. It sees the `whole` frame, shrunk to `pixels`, or a crop."""

    pixels: Size
    ratios: tuple[float, float]
    degrade: Callable[[Array, Array, Size, Generator], Array]
    whole: bool

    def cells(self, rng: Generator) -> Size:
        ratio = np.exp(rng.uniform(*np.log(self.ratios)))
        return max(round(self.pixels[0] / ratio), 2), max(round(self.pixels[1] / ratio), 2)

    def look(self, frame: TruthFrame, cells: Size, rng: Generator) -> tuple[Array, Array, Array]:
        """Colour, input and truth. The input is all NaN where there is no truth to make it from."""
        height, width = frame.truth.shape
        scale = min(height / self.pixels[0], width / self.pixels[1], np.inf if self.whole else 1)
        rows, columns = (round(scale * side) for side in self.pixels)
        top, left = int(rng.integers(height - rows + 1)), int(rng.integers(width - columns + 1))
        rgb, truth = _view(frame, (left, top, left + columns, top + rows), self.pixels)
        if rng.random() < 0.5:
            rgb, truth = rgb[:, ::-1].copy(), truth[:, ::-1].copy()
        if np.isnan(truth).all():
            return rgb, np.full(cells, np.nan, np.float32), truth
        return rgb, self.degrade(fill_holes(truth)[0], rgb, cells, rng), truth


@dataclass(frozen=True)
class RecordedSensor:
    """Crops whole cells from a frame's own ToF image. It mirrors nothing, so a rig's quirks can be learnt."""

    pixels: Size
    crop: Size

    @classmethod
    def like(cls, frame: TruthFrame, pixels: Size, max_ratio: int) -> "RecordedSensor":
        """Crops of about `pixels`, at the ratio at which `Upsampler` would show `frame` to the networks."""
        assert frame.tof is not None
        ratios = np.minimum(np.divide(frame.truth.shape, frame.tof.shape), max_ratio or np.inf)
        cells = np.clip(np.round(pixels / ratios), 2, frame.tof.shape)
        rows, columns = np.round(cells * ratios)
        return cls((int(rows), int(columns)), (int(cells[0]), int(cells[1])))

    def cells(self, rng: Generator) -> Size:
        return self.crop

    def look(self, frame: TruthFrame, cells: Size, rng: Generator) -> tuple[Array, Array, Array]:
        assert frame.tof is not None
        (height, width), (rows, columns) = frame.truth.shape, frame.tof.shape
        if rows < cells[0] or columns < cells[1]:
            raise AdadsError(
                f"a ToF frame of {columns}x{rows} is smaller than the first: train on one sensor at a time"
            )
        top, left = int(rng.integers(rows - cells[0] + 1)), int(rng.integers(columns - cells[1] + 1))
        bottom, right = top + cells[0], left + cells[1]
        box = left * width / columns, top * height / rows, right * width / columns, bottom * height / rows
        rgb, truth = _view(frame, box, self.pixels)
        return rgb, frame.tof[top:bottom, left:right], truth


@dataclass(frozen=True)
class FrameBatches:
    """Each step's `size` samples, cut into `pieces` batches. The samples are the same however they are cut."""

    entries: Sequence[Entry]
    sensor: SimulatedSensor | RecordedSensor
    max_invalid: float
    """A sample with a larger share of unknown truth is drawn again."""
    seed: int
    size: int = 1
    pieces: int = 1

    def __post_init__(self) -> None:
        if self.size % self.pieces:
            raise AdadsError(f"batch_size {self.size} must be a multiple of processes x accumulation, {self.pieces}")

    def __getitem__(self, index: int) -> Batch:
        cells = self.sensor.cells(np.random.default_rng([self.seed, 0, index // self.pieces]))
        count = self.size // self.pieces
        samples = [self._sample(number, cells) for number in range(index * count, (index + 1) * count)]
        rgb, *maps = (torch.from_numpy(np.stack(each)) for each in zip(*samples, strict=True))
        return Batch(rgb.permute(0, 3, 1, 2).contiguous() / 255, *(each[:, None].float() for each in maps))

    def fixed(self, entries: Sequence[Entry], count: int) -> list[Batch]:
        """`count` single samples of other frames, for validation."""
        singles = replace(self, entries=entries, size=1, pieces=1)
        return [singles[index] for index in range(count)]

    def _sample(self, number: int, cells: Size) -> tuple[Array, ...]:
        rng = np.random.default_rng([self.seed, 1, number])
        epoch, place = divmod(number, len(self.entries))
        entry = self.entries[_order(self.seed, epoch, len(self.entries))[place]]
        for _ in range(MAX_DRAWS):
            rgb, low, truth = self.sensor.look(entry.read(), cells, rng)
            known = np.isfinite(truth)
            if known.any() and 1 - known.mean() <= self.max_invalid and np.isfinite(low).any():
                return rgb, np.nan_to_num(low), fill_holes(truth)[0], known
            entry = self.entries[int(rng.integers(len(self.entries)))]
        raise AdadsError(
            f"{MAX_DRAWS} samples in a row, such as {entry.name}, had no input, or lacked more than "
            f"{self.max_invalid:.0%} of their truth: check the depth files, or raise max_invalid"
        )


@lru_cache(4)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([seed, 2, epoch]).permutation(count)


def _view(frame: TruthFrame, box: Box, pixels: Size) -> tuple[Array, Array]:
    """Truth takes the nearest pixel, because a blend of two surfaces is on neither."""
    rgb = Image.fromarray(frame.rgb).resize(pixels[::-1], BICUBIC, box)
    truth = Image.fromarray(frame.truth).resize(pixels[::-1], NEAREST, box)
    return np.array(rgb), np.array(truth)
