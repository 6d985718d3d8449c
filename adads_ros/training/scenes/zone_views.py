"""Whole views for the zones model, each with what a ToF's light meets there and with the backbone's tokens."""

from functools import cache

import cv2
import numpy as np
import torch
from numpy.random import Generator

from adads_ros.maps.arrays import resize_nearest
from adads_ros.model.zones.backbone import TAPS, Backbone
from adads_ros.model.zones.sizes import SIDE, TOKENS, WIDTH
from adads_ros.training.colour_faults import sense_colour
from adads_ros.training.scenes.cards import cards
from adads_ros.training.scenes.floors import from_the_floor
from adads_ros.training.scenes.render import Photograph, cluttered
from adads_ros.training.scenes.shapes import log_uniform
from adads_ros.training.scenes.textures import make_tiles

RAYS = 64
"""Along a side of the view, for simulating the sensor."""
VIEW = np.dtype(
    [
        ("rgb", np.uint8, (SIDE, SIDE, 3)),
        ("depth", np.float32, (SIDE, SIDE)),
        ("reflectance", np.float32, (RAYS, RAYS)),
        ("tokens", np.int8, (len(TAPS), TOKENS**2, WIDTH)),
        ("cluttered", bool),
    ]
)
TOKEN_UNIT = 1 / 400
BLACK = 0.02
"""The highest reflectance of a material that returns almost nothing."""
_BLACK_SHARE = 0.04  # of materials, which return almost nothing whatever their colour


def render_views(rng: Generator, count: int) -> np.ndarray:
    tiles, views = make_tiles(rng), np.zeros(count, VIEW)
    for view in views:
        kind, size = rng.random(), (SIDE, SIDE)
        if kind < 0.06:
            scene = _of_cards(size, rng)
        elif kind < 0.53:
            scene, view["cluttered"] = cluttered(rng, tiles, size, most_things=45), True
        else:
            scene = from_the_floor(rng, tiles, size)
        scene = _squeezed(scene, rng) if rng.random() < 0.2 else scene
        view["rgb"] = scene.rgb if kind < 0.04 else _photographed(scene.rgb, rng)
        view["depth"], view["reflectance"] = scene.depth, _infrared_reflectance(scene, rng)
    views["tokens"] = _tokens(views["rgb"])
    return views


def _of_cards(size: tuple[int, int], rng: Generator) -> Photograph:
    rgb, depth = cards(size, rng)
    return Photograph(rgb, depth, (rgb.mean(2) / 255) ** 2, rgb.sum(2, dtype=int))


def _squeezed(scene: Photograph, rng: Generator) -> Photograph:
    """The model sees every view as a square."""
    keep = np.s_[:, : round(SIDE * rng.uniform(0.7, 0.95))][:: 1 if rng.random() < 0.25 else -1]
    return Photograph(cv2.resize(scene.rgb[keep], (SIDE, SIDE)), *(_stretched(maps[keep]) for maps in scene[1:]))


def _stretched(values: np.ndarray) -> np.ndarray:
    return resize_nearest(values.astype(np.float32), SIDE, SIDE).astype(values.dtype)


def _photographed(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """Cameras beside such sensors are often grey and soft, and may see less than the ToF does."""
    if rng.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.6, 1.6))
    if rng.random() < 0.3:
        y, x = np.indices(rgb.shape[:2]) / SIDE - rng.normal(0.5, 0.1, (2, 1, 1))
        vignette = np.exp(-rng.uniform(0, 1.5) * (x * x + y * y)) * rng.uniform(0.8, 1.3)
        rgb = (rgb * vignette[..., None]).clip(0, 255).astype(np.uint8)
    rgb = sense_colour(rgb, rng)
    if rng.random() < 0.3:
        rgb = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.06:
        unseen, turned = rng.integers(4, SIDE // 6), np.rot90(rgb, int(rng.integers(4)))
        turned[:unseen] = turned[unseen]
    return rgb


def _infrared_reflectance(scene: Photograph, rng: Generator) -> np.ndarray:
    """It follows the colour only loosely."""
    count = scene.material.max() + 1
    own = np.exp(rng.normal(0, log_uniform(rng, 0.05, 0.6), count))
    own[rng.random(count) < _BLACK_SHARE] = BLACK
    reflectance = (scene.albedo + 0.02) ** rng.uniform(0.15, 0.8) * own[scene.material]
    return resize_nearest(reflectance.astype(np.float32), RAYS, RAYS)


@torch.inference_mode()
def _tokens(rgb: np.ndarray) -> np.ndarray:
    backbone = _backbone()
    images = torch.from_numpy(rgb.copy()).permute(0, 3, 1, 2).to(backbone.get_buffer("mean").device) / 255
    tokens = torch.cat([backbone(some) for some in images.split(5)])
    return (tokens / TOKEN_UNIT).round().clamp(-127, 127).to("cpu", torch.int8).numpy()


@cache
def _backbone() -> Backbone:
    """In bfloat16 where that is quicker. It is as exact as the eight bits that are kept."""
    backbone = Backbone().to("cuda" if torch.cuda.is_available() else "cpu")
    if torch.cuda.is_available() or getattr(torch.cpu, "_is_avx512_bf16_supported", bool)():
        backbone.vit.bfloat16()
    return backbone
