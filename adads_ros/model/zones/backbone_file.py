"""DINOv2's published weights: where they are on this machine, and how they get here."""

import os
from pathlib import Path

from adads_ros.errors import AdadsError, needs_extra

NAME = "vit_small_patch14_dinov2.lvd142m"
_FILE = f"timm/{NAME}", "model.safetensors"
_REVISION = "4610ca143709d58a633b6397a74412c2c3842454"


def find_backbone() -> Path:
    """The file that ADADS_BACKBONE names, or the fetched one. This never uses the network."""
    if named := os.environ.get("ADADS_BACKBONE"):
        if not Path(named).is_file():
            raise AdadsError(f"ADADS_BACKBONE names no file: {named}")
        return Path(named)
    with needs_extra("zones"):
        from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(*_FILE, revision=_REVISION)
    if not isinstance(path, str):
        raise AdadsError("DINOv2's weights are not on this machine: run `adads fetch`")
    return Path(path)


def fetch_backbone() -> Path:
    """Download 88 MB into Hugging Face's cache, unless they are there."""
    with needs_extra("zones"):
        from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(*_FILE, revision=_REVISION))
    except OSError as error:
        raise AdadsError(
            f"cannot download {'/'.join(_FILE)} from Hugging Face: copy it from another machine, "
            "and name it in ADADS_BACKBONE"
        ) from error
