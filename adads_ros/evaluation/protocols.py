"""How a frame's coarse input is made, by name."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from adads_ros.datasets import degradations
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, fill_holes

FAULTS: dict[str, Callable[[Array, Generator], Array]] = {
    "noise": degradations.add_noise,
    "blur": lambda depth, rng: degradations.blur(depth),
    "sparse": degradations.remove_and_fill,
    "lowbit": lambda depth, rng: degradations.quantise(depth),
}
TABLES = {
    "table1": ("tof:192x144", "tof:64x48", "tof:32x24"),
    "table2": ("x16", *(f"x16+{fault}" for fault in FAULTS)),
    "table3": ("tof:64x48",),
}
DEFAULTS = {"rgbdd": "table1", "tofdsr": "table1", "nyu": "table2", "scannet": "table2", "hypersim": "table2"}
_NAME = re.compile(
    r"(?:(?P<recorded>tof)|(?P<tof>tof:)?(?:x(?P<ratio>\d+(?:\.\d+)?)|(?P<columns>[1-9]\d*)x(?P<rows>[1-9]\d*)))"
    rf"(?P<faults>(?:\+(?:{'|'.join(FAULTS)}))*)"
)


@dataclass(frozen=True)
class Protocol:
    """A size, as a `ratio` to the image or in `cells` or neither, and the faults that follow downsampling."""

    name: str
    from_tof: bool
    ratio: float | None
    cells: tuple[int, int] | None
    faults: tuple[str, ...]

    @classmethod
    def parse(cls, name: str) -> "Protocol":
        match = _NAME.fullmatch(name)
        if not match or float(match["ratio"] or 1) < 1:
            raise AdadsError(
                f"unknown protocol `{name}`: give {', '.join(TABLES)}; a ratio from 1 up or a size, such as x8 or "
                f"64x48; or tof, tof:x8 or tof:64x48 for the recorded ToF. Any may end in +{', +'.join(FAULTS)}"
            )
        return cls(
            name,
            from_tof=bool(match["recorded"] or match["tof"]),
            ratio=float(match["ratio"]) if match["ratio"] else None,
            cells=(int(match["rows"]), int(match["columns"])) if match["rows"] else None,
            faults=tuple(match["faults"].split("+")[1:]),
        )

    def make_input(self, source: Array, pixels: tuple[int, ...], frame_name: str) -> Array:
        """From the ToF frame or the filled truth. Random faults depend only on the two names."""
        cells = self.cells or (source.shape[0], source.shape[1])
        if self.ratio:
            cells = max(round(pixels[0] / self.ratio), 1), max(round(pixels[1] / self.ratio), 1)
        if cells[0] > source.shape[0] or cells[1] > source.shape[1]:
            raise AdadsError(
                f"`{self.name}` needs {cells[1]}x{cells[0]} samples, and {frame_name} has only "
                f"{source.shape[1]}x{source.shape[0]}"
            )
        filled, _ = fill_holes(source)
        low = degradations.downsample(filled, cells)
        rng = np.random.default_rng(zlib.crc32(f"{frame_name} {self.name}".encode()))
        for fault in self.faults:
            low = FAULTS[fault](low, rng)
        measured = cv2.resize(np.isfinite(source).astype(np.float32), cells[::-1], interpolation=cv2.INTER_AREA)
        return np.where(measured >= 0.5, degradations.keep_positive(low, filled), np.float32(np.nan))


def parse_protocols(names: Iterable[str]) -> list[Protocol]:
    """A table's name stands for its columns."""
    return [Protocol.parse(each) for each in dict.fromkeys(x for name in names for x in TABLES.get(name, (name,)))]
