"""Images, depth and clouds as files. A command writes them through `OutputFiles.writing`."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image

from adads_ros.decoding.images import decompress, decompress_depth_png
from adads_ros.decoding.orientation import AS_STORED, matched, with_orientation
from adads_ros.errors import AdadsError
from adads_ros.files import atomic_path
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.maps.arrays import MAX_PIXELS, Array, check_size, to_millimetres

MAX_FILE_BYTES = 9 * MAX_PIXELS
_PLY_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("r", "u1"), ("g", "u1"), ("b", "u1")])
_PLY_PROPERTIES = ("float x", "float y", "float z", "uchar red", "uchar green", "uchar blue")


@dataclass(frozen=True)
class Beside:
    """What an image must lie the same way up as. Alone, it is turned as its EXIF says."""

    images: Sequence[Path] = ()
    """All the files of its frame. It may be among them."""
    calibrations: Mapping[str, str | Path] = field(default_factory=dict)
    """The files of the `rgb` and `tof` cameras, or "" for none."""

    def unturned_sizes(self) -> Iterator[tuple[int, int]]:
        for path in self.images:
            pixels, orientation = _stored(path)
            if orientation == AS_STORED:
                yield pixels.shape[1], pixels.shape[0]
        yield from (Intrinsics.from_file(name, role).raw.size for role, name in self.calibrations.items() if name)


ALONE = Beside()


def read_colour(path: Path, beside: Beside = ALONE) -> Array:
    """uint8 RGB from a JPEG or PNG file."""
    data = _read(path)
    pixels = decompress(data, str(path))
    if pixels.dtype != np.uint8:
        raise AdadsError(f"{path} is 16-bit grey, like depth: the colour image comes first")
    return _turned(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), data, path, beside)


def read_depth(path: Path, beside: Beside = ALONE) -> Array:
    """A 16-bit PNG as uint16, or a `.npy` file as float32, in the file's own units."""
    if path.suffix.lower() == ".npy":
        return _read_npy(path)
    data = _read(path)
    return _turned(decompress_depth_png(data, str(path)), data, path, beside)


def _turned(decoded: Array, data: bytes, path: Path, beside: Beside) -> Array:
    stored, orientation = with_orientation(decoded, data)
    return stored if orientation == AS_STORED else matched(stored, orientation, beside.unturned_sizes(), str(path))


def _stored(path: Path) -> tuple[Array, int]:
    if path.suffix.lower() == ".npy":
        return _read_npy(path), AS_STORED
    data = _read(path)
    return with_orientation(decompress(data, str(path)), data)


def _read_npy(path: Path) -> Array:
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
