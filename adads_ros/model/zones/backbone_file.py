"""DINOv2's published weights: where they are on this machine, and how they get here."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import SafetensorError
from safetensors.numpy import load_file

from adads_ros.errors import AdadsError
from adads_ros.model.zones.sizes import TOKENS, WIDTH

NAME = "vit_small_patch14_dinov2.lvd142m"
_FILE = f"timm/{NAME}", "model.safetensors"
_REVISION = "4610ca143709d58a633b6397a74412c2c3842454"
_POSITIONS = 37  # along a side, as published


def read_backbone() -> dict[str, np.ndarray]:
    """By timm's names, with the position embedding resampled for our tokens as timm does it."""
    path = find_backbone()
    try:
        arrays = load_file(path)
        of_class, grid = arrays["pos_embed"][:, :1], arrays["pos_embed"][:, 1:].reshape(_POSITIONS, _POSITIONS, WIDTH)
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise AdadsError(f"{path} is not the safetensors file of {NAME}: {error}") from error
    identity = Image.fromarray(np.eye(_POSITIONS, dtype=np.float32))
    shrink = np.asarray(identity.resize((_POSITIONS, TOKENS), Image.BICUBIC))  # type: ignore[attr-defined]
    grid = np.einsum("ay,bx,yxc->abc", shrink, shrink, grid, optimize=True).reshape(1, -1, WIDTH)
    return {**arrays, "pos_embed": np.concatenate([of_class, grid], 1)}


def find_backbone() -> Path:
    """The file that ADADS_BACKBONE names, or the fetched one. This never uses the network."""
    if named := os.environ.get("ADADS_BACKBONE"):
        if not Path(named).is_file():
            raise AdadsError(f"ADADS_BACKBONE names no file: {named}")
        return Path(named)
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(*_FILE, revision=_REVISION)
    if not isinstance(path, str):
        raise AdadsError("DINOv2's weights are not on this machine: run `adads fetch`")
    return Path(path)


def fetch_backbone() -> Path:
    """Download 88 MB into Hugging Face's cache, unless they are there."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(*_FILE, revision=_REVISION))
    except OSError as error:
        raise AdadsError(
            f"cannot download {'/'.join(_FILE)} from Hugging Face: copy it from another machine, "
            "and name it in ADADS_BACKBONE"
        ) from error
