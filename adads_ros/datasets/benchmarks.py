"""The test frames of the paper's four benchmarks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from adads_ros.datasets.folder import natural_order
from adads_ros.datasets.frames import Entry, TruthFrame, file_entry, with_nan_holes
from adads_ros.datasets.tables import read_rows
from adads_ros.errors import AdadsError, needs_extra

RGBDD_LAYOUT = "<category>/<category>_test/<id>/<id>_RGB.jpg, <id>_HR_gt.png and <id>_LR_fill_depth.png"
TOFDSR_LAYOUT = "one *Test*.txt whose lines are `rgb,gt,lr` paths, such as TOFDC_split/Test/RGB/<id>_rgb_crop.png"
NYU_LAYOUT = "nyu_depth_v2_labeled.mat and splits.mat"
SCANNET_LAYOUT = "sceneNNNN_NN/color/<i>.jpg and sceneNNNN_NN/depth/<i>.png"
SCANNET_FRAMES = 500
TOFDSR_RANGE_M, TOFDSR_BORDER_PX = (0.1, 5.0), 6


def find_rgbdd(root: Path) -> list[Entry]:
    return [
        file_entry(
            f"{path.parents[1].name}/{path.name}",
            *(path / f"{path.name}_{part}" for part in ("RGB.jpg", "HR_gt.png", "LR_fill_depth.png")),
        )
        for path in sorted({file.parent for file in root.glob("*/*_test/*/*_RGB.jpg")})
    ]


def find_tofdsr(root: Path) -> list[Entry]:
    lists = sorted(root.glob("*[Tt]est*.txt"))
    if len(lists) > 1:
        raise FileNotFoundError(f"it has several lists of test frames ({', '.join(path.name for path in lists)})")
    entries = []
    for row in read_rows(lists[0]) if lists else ():
        names = [name.replace("\\", "/") for name in row if name]
        if len(names) != 3:
            raise FileNotFoundError(f"{lists[0].name} has the line {','.join(row)[:80]!r}")
        if not (root / "TOFDC_split").is_dir():  # some downloads lack this folder
            names = [name.removeprefix("TOFDC_split/") for name in names]
        entry = file_entry(Path(names[0]).stem.removesuffix("_rgb_crop"), *(root / name for name in names))
        entries.append(entry._replace(reader=partial(_tofdsr_scoring, entry.reader)))
    if lists and not entries:
        raise FileNotFoundError(f"{lists[0].name} is empty")
    return entries


def find_nyu(root: Path) -> list[Entry]:
    labelled, splits = root / "nyu_depth_v2_labeled.mat", root / "splits.mat"
    if not labelled.is_file():
        return []
    if not splits.is_file():
        raise FileNotFoundError(f"{splits} is missing")
    with needs_extra("eval"):
        from scipy.io.matlab import MatReadError, loadmat

    try:
        numbers = loadmat(splits)["testNdxs"].ravel()
    except (MatReadError, KeyError, ValueError, IndexError) as error:
        raise AdadsError(f"{splits} is not NYUv2's split, with `testNdxs`: {error}") from error
    return [Entry(f"{number:04}", partial(_read_nyu, labelled, int(number) - 1)) for number in numbers]


def find_scannet(root: Path) -> list[Entry]:
    """Frames at even steps through all the scenes."""
    paths = sorted(root.glob("scene*_*/depth/[0-9]*.png"), key=natural_order)
    entries = []
    for index in np.linspace(0, len(paths) - 1, min(len(paths), SCANNET_FRAMES)).round().astype(int):
        scene, number = paths[index].parents[1], paths[index].stem
        entry = file_entry(f"{scene.name}/{number}", scene / "color" / f"{number}.jpg", paths[index])
        entries.append(entry._replace(reader=partial(_at_depth_size, entry.reader)))
    return entries


def _tofdsr_scoring(read: Callable[[], TruthFrame]) -> TruthFrame:
    frame = read()
    inside = (slice(TOFDSR_BORDER_PX, -TOFDSR_BORDER_PX),) * 2
    truth = np.full_like(frame.truth, np.nan)
    truth[inside] = frame.truth[inside]
    truth[(truth < TOFDSR_RANGE_M[0]) | (truth > TOFDSR_RANGE_M[1])] = np.nan
    return replace(frame, truth=truth, fuller_truth=frame.truth)


def _read_nyu(path: Path, index: int) -> TruthFrame:
    """`depths` is the publishers' own colourisation of `rawDepths`."""
    with needs_extra("eval"):
        import h5py

    try:
        with h5py.File(path) as file:
            rgb, raw, filled = (np.ascontiguousarray(file[key][index].T) for key in ("images", "rawDepths", "depths"))
    except (OSError, KeyError, IndexError) as error:
        raise AdadsError(f"{path} is not NYUv2's labelled set: {error}") from error
    return TruthFrame(rgb, with_nan_holes(raw), fuller_truth=with_nan_holes(filled))


def _at_depth_size(read: Callable[[], TruthFrame]) -> TruthFrame:
    frame = read()
    return replace(frame, rgb=cv2.resize(frame.rgb, frame.truth.shape[::-1], interpolation=cv2.INTER_AREA))
