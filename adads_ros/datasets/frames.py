"""One frame with its truth, and how it is read from image files."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adads_ros.decoding.image_files import ALONE, Beside, read_colour, read_depth
from adads_ros.decoding.readings import PLAUSIBLE_M
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, transposition


@dataclass(frozen=True)
class TruthFrame:
    """Depth is float32 metres along z, with NaN for none. All maps share one field of view."""

    rgb: Array
    truth: Array
    """At the colour image's size. Only these pixels are scored."""
    tof: Array | None = None
    """What a real sensor measured."""
    fuller_truth: Array | None = None
    """Where the data set has more depth than it scores: inputs are made from this."""


class Entry(NamedTuple):
    """A frame that is not read yet."""

    name: str
    reader: Callable[[], TruthFrame]
    has_tof: bool = False

    def read(self) -> TruthFrame:
        frame = self.reader()
        height, width = frame.rgb.shape[:2]
        if frame.truth.shape != (height, width):
            rows, columns = frame.truth.shape
            raise AdadsError(f"{self.name}: the truth is {columns}x{rows}, but the colour image is {width}x{height}")
        if frame.tof is not None and (frame.tof.shape[0] > height or frame.tof.shape[1] > width):
            raise AdadsError(f"{self.name}: the ToF frame is larger than the colour image")
        if frame.tof is not None and (message := transposition((width, height), frame.tof.shape[::-1])):
            raise AdadsError(f"{self.name}: {message}")
        return frame


def file_entry(name: str, rgb: Path, truth: Path, tof: Path | None = None) -> Entry:
    """A missing file is reported now, and not hours into a run."""
    for path in (rgb, truth, tof):
        if path and not path.is_file():
            raise FileNotFoundError(f"{path} is missing")
    return Entry(name, partial(_read_files, rgb, truth, tof), tof is not None)


def read_metres(path: Path, beside: Beside = ALONE) -> Array:
    """A 16-bit PNG holds millimetres, and a `.npy` file metres."""
    values = read_depth(path, beside)
    metres = with_nan_holes(values / 1000 if values.dtype == np.uint16 else values)
    if np.isfinite(metres).any() and not PLAUSIBLE_M[0] / 10 <= (median := np.nanmedian(metres)) <= PLAUSIBLE_M[1]:
        raise AdadsError(
            f"{path} looks like the wrong unit, with a median of {median:.3g} m: "
            "a .npy file holds metres, and a 16-bit PNG millimetres"
        )
    return metres


def with_nan_holes(metres: Array) -> Array:
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.nan).astype(np.float32)


def _read_files(rgb: Path, truth: Path, tof: Path | None) -> TruthFrame:
    beside = Beside([path for path in (rgb, truth, tof) if path])
    return TruthFrame(read_colour(rgb, beside), read_metres(truth, beside), read_metres(tof, beside) if tof else None)
