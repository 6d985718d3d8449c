"""Every layout by name, and the choice among them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from adads_ros.datasets import benchmarks, folder, hypersim
from adads_ros.datasets.frames import Entry
from adads_ros.errors import AdadsError


class Layout(NamedTuple):
    title: str
    expected: str
    find: Callable[[Path], list[Entry]]
    """Returns nothing for another layout, and raises FileNotFoundError for its own with a part missing."""


LAYOUTS = {
    "folder": Layout("a plain folder", folder.LAYOUT, folder.find),
    "rgbdd": Layout("RGB-D-D", benchmarks.RGBDD_LAYOUT, benchmarks.find_rgbdd),
    "nyu": Layout("NYUv2", benchmarks.NYU_LAYOUT, benchmarks.find_nyu),
    "scannet": Layout("ScanNet", benchmarks.SCANNET_LAYOUT, benchmarks.find_scannet),
    "hypersim": Layout("Hypersim", hypersim.LAYOUT, hypersim.find),
    "tofdsr": Layout("TOFDSR", benchmarks.TOFDSR_LAYOUT, benchmarks.find_tofdsr),
}


def open_dataset(root: Path, names: Sequence[str] = tuple(LAYOUTS)) -> tuple[str, list[Entry]]:
    """The first of the layouts `names` that `root` has, and its test frames."""
    if not root.is_dir():
        raise AdadsError(f"{root} is not a folder")
    for name in names:
        if entries := _find(LAYOUTS[name], root):
            return name, entries
    expected = "; or ".join(f"{LAYOUTS[name].title}: {LAYOUTS[name].expected}" for name in names)
    raise AdadsError(f"{root} holds no frames. Expected {expected}")


def training_split(root: Path) -> tuple[list[Entry], list[Entry]]:
    """Frames to train on, and frames to hold out. The benchmarks' test frames are never offered."""
    if (root / hypersim.SPLITS).exists():
        layout = LAYOUTS["hypersim"]
        return (
            _find(layout._replace(find=lambda root: hypersim.find(root, "train")), root),
            _find(layout._replace(find=lambda root: hypersim.find(root, "val")), root),
        )
    _, entries = open_dataset(root, ("hypersim", "folder"))
    if len(entries) < 2:
        raise AdadsError(f"{root} has one frame: training needs two at least, since a tenth is held out")
    # The last tenth and not a random one, because neighbours in a recording are nearly the same picture.
    count = max(len(entries) // 10, 1)
    return entries[:-count], entries[-count:]


def _find(layout: Layout, root: Path) -> list[Entry]:
    try:
        return layout.find(root)
    except AdadsError:
        raise
    except (FileNotFoundError, ValueError) as error:
        raise AdadsError(f"{root} is not laid out as {layout.title}: {error}. Expected {layout.expected}") from error
