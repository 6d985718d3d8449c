"""A folder of rendered scenes, filled on demand and read through memory maps."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from adads_ros.decoding.image_files import write_npy
from adads_ros.training.scenes.render import HEIGHT, WIDTH, render
from adads_ros.training.scenes.textures import make_tiles

CHUNK = 25  # scenes that share a set of tiles and a file
_SCENE = np.dtype([("rgb", np.uint8, (HEIGHT, WIDTH, 3)), ("depth", np.float32, (HEIGHT, WIDTH))])

Renderer = Callable[[Generator, int], np.ndarray]
"""Makes that many scenes, as a structured array."""


def render_scenes(rng: Generator, count: int) -> np.ndarray:
    """uint8 RGB and float32 depth, at 0.9 MB each."""
    tiles = make_tiles(rng)
    return np.array([render(rng, tiles) for _ in range(count)], _SCENE)


class SceneBank:
    """The first `count` scenes of the endless sequence that `seed` names."""

    def __init__(
        self, folder: Path, count: int, seed: int, workers: int = 0, renderer: Renderer = render_scenes
    ) -> None:
        self._count = count
        self._paths = [folder / f"{seed}-{chunk:05}.npy" for chunk in range(-(-count // CHUNK))]
        self._chunks: dict[int, np.ndarray] = {}
        jobs = [(renderer, path, seed, chunk) for chunk, path in enumerate(self._paths) if not path.exists()]
        with ProcessPoolExecutor(max(workers, 1), get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
            done = (pool.map if workers > 1 else map)(_render_chunk, jobs)
            for _ in tqdm(done, "rendering", len(jobs), unit_scale=CHUNK, unit="scene", disable=not jobs):
                pass

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        """The scene's fields in their order, read-only."""
        chunk, row = divmod(range(self._count)[index], CHUNK)
        if chunk not in self._chunks:
            self._chunks[chunk] = np.asarray(np.load(self._paths[chunk], mmap_mode="r"))
        scenes = self._chunks[chunk]
        return tuple(scenes[name][row] for name in scenes.dtype.names or ())


def _render_chunk(job: tuple[Renderer, Path, int, int]) -> None:
    renderer, path, seed, chunk = job
    write_npy(path, renderer(np.random.default_rng([seed, chunk]), CHUNK))
