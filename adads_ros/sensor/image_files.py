"""Images, depth and clouds as files. A command writes them through `OutputFiles.writing`."""

import io
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image

from adads_ros.errors import AdadsError
from adads_ros.files import atomic_path
from adads_ros.sensor.arrays import MAX_PIXELS, Array, check_size, to_millimetres
from adads_ros.sensor.images import decompress, decompress_depth_png

MAX_FILE_BYTES = 9 * MAX_PIXELS
_PLY_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("r", "u1"), ("g", "u1"), ("b", "u1")])
_PLY_PROPERTIES = ("float x", "float y", "float z", "uchar red", "uchar green", "uchar blue")


def read_colour(path: Path) -> Array:
    """uint8 RGB from a JPEG or PNG file."""
    pixels = decompress(_read(path), str(path), upright=True)
    if pixels.dtype != np.uint8:
        raise AdadsError(f"{path} is 16-bit grey, like depth: the colour image comes first")
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def read_depth(path: Path) -> Array:
    """A 16-bit PNG as uint16, or a `.npy` file as float32, in the file's own units."""
    if path.suffix.lower() != ".npy":
        return decompress_depth_png(_read(path), str(path), upright=True)
    try:
        values = np.lib.format.open_memmap(path, mode="r").squeeze()
    except (ValueError, EOFError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise AdadsError(f"{path} is not a readable .npy array: {error}") from error
    if values.ndim != 2 or values.dtype.kind not in "fiu":
        raise AdadsError(f"{path} must hold rows and columns of numbers, not {values.dtype} of shape {values.shape}")
    check_size(values.shape[1], values.shape[0], str(path))
    return np.array(values, np.float32)


def write_png(path: Path, pixels: Array) -> None:
    """uint8 RGB as it is, or float metres as 16-bit millimetres with 0 for no answer."""
    Image.fromarray(to_millimetres(pixels) if pixels.dtype.kind == "f" else pixels).save(path, compress_level=3)


def write_npy(path: Path, values: Array) -> None:
    """Atomically, as a cache takes any file that exists for whole."""
    with atomic_path(path) as partial:
        np.save(content := io.BytesIO(), values)  # written directly, a full disk would go unnamed
        partial.write_bytes(content.getbuffer())


def write_ply(path: Path, cloud: Array) -> None:
    """A binary PLY file of `cloud.POINT`s."""
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud)}"]
    lines += [f"property {name}" for name in _PLY_PROPERTIES] + ["end_header", ""]
    path.write_bytes("\n".join(lines).encode() + cloud[list("xyzrgb")].astype(_PLY_POINT).tobytes())


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise AdadsError(f"{path} is over the limit of {MAX_FILE_BYTES} bytes for an image")
    return path.read_bytes()
