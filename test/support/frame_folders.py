"""Generated frames in the plain folder layout, and small untrained models to run on them."""

import numpy as np
import torch
from PIL import Image

from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.weights import Weights


def scene(index=0, height=48, width=64):
    """A bright disc before a slanted wall: uint8 RGB, and metres in whole millimetres."""
    y, x = np.mgrid[:height, :width]
    disc = np.hypot(y - height / 2, x - width * (0.35 + 0.05 * (index % 7))) < height / 3.5
    rgb = np.dstack([50 + 150 * disc, 60 + 100 * x / width, 180 - 120 * disc]).astype(np.uint8)
    return rgb, np.where(disc, 1.2, 2 + x / width + 0.1 * index).round(3).astype(np.float32)


def save(path, pixels):
    """Float metres become millimetres."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if pixels.dtype.kind == "f":
        pixels = np.rint(1000 * np.nan_to_num(pixels)).astype(np.uint16)
    Image.fromarray(pixels).save(path, quality=100)


def block_means(depth, ratio):
    return depth.reshape(depth.shape[0] // ratio, ratio, -1, ratio).mean((1, 3))


def write_folder(folder, count=3, tof=None, **size):
    """`tof` makes the ToF frame from the truth."""
    for index in range(count):
        rgb, truth = scene(index, **size)
        save(folder / f"{index}_rgb.png", rgb)
        save(folder / f"{index}_gt.png", truth)
        if tof:
            save(folder / f"{index}_lr.png", tof(truth))
    return folder


def compact_model():
    """Seeded, with the output layers woken so that every part changes the answer."""
    torch.manual_seed(0)
    model = CompactArchitecture().build().eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.02 * torch.randn_like(parameter)
    return model


def write_compact(path, **training):
    Weights.of(compact_model(), CompactArchitecture(), training).write(path)
    return path
