"""safetensors files with a checksum. Without one, a file whose end is zeros loads like any other."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from adads_ros.errors import AdadsError
from adads_ros.files import atomic_path

if TYPE_CHECKING:
    from torch import Tensor


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], metadata: Mapping[str, str]) -> None:
    arrays = {name: value.detach().cpu().contiguous().numpy() for name, value in tensors.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(arrays, {**metadata, "sha256": _checksum(arrays)}))


def read_metadata(path: Path) -> dict[str, str]:
    with safe_open(path, "np") as file:
        return file.metadata() or {}


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays = load_file(path)
    if (stated := read_metadata(path).get("sha256")) and stated != _checksum(arrays):
        raise AdadsError(f"{path} is damaged: its tensors do not match its checksum, so copy it again")
    return arrays


def read_tensors(path: Path) -> dict[str, "Tensor"]:
    import torch

    return {name: torch.from_numpy(array) for name, array in read_arrays(path).items()}


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    """Of each name and its bytes, in the order of the names."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
