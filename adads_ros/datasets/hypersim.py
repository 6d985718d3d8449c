"""Hypersim (Roberts et al. 2021), which stores distance along the ray and not z."""

import logging
import math
from functools import partial
from pathlib import Path

import numpy as np

from adads_ros.datasets.frames import Entry, TruthFrame, with_nan_holes
from adads_ros.datasets.tables import read_columns
from adads_ros.decoding.image_files import read_colour
from adads_ros.errors import AdadsError, needs_extra
from adads_ros.maps.arrays import Array

LAYOUT = (
    "ai_VVV_NNN/images/scene_cam_XX_final_preview/frame.IIII.tonemap.jpg and "
    "ai_VVV_NNN/images/scene_cam_XX_geometry_hdf5/frame.IIII.depth_meters.hdf5"
)
SPLITS = "metadata_images_split_scene_v1.csv"
CAMERAS = "metadata_camera_parameters.csv"
FARTHEST_M = 65.0  # beyond it lie the backdrops outside windows
_SPLIT_COLUMNS = ("split_partition_name", "scene_name", "camera_name", "frame_id")
_CAMERA_COLUMNS = [f"M_cam_from_uv_{row}{column}" for row, column in np.ndindex(3, 3)]
_WITHOUT = {SPLITS: "the published split is not used", CAMERAS: "every scene gets the nominal 60-degree camera"}
_HALF_WIDTH = math.tan(math.radians(30))
_NOMINAL_CAMERA = np.diag([_HALF_WIDTH, 0.75 * _HALF_WIDTH, -1])


def find(root: Path, split: str = "test") -> list[Entry]:
    """The frames of `split`, or all of them where the split file is not in `root`."""
    images = sorted(root.glob("ai_*/images/scene_cam_*_final_preview/frame.[0-9]*.tonemap.jpg"))
    cameras = _cameras(root / CAMERAS, {rgb.parents[2].name for rgb in images})
    wanted, entries = _members(root / SPLITS, split), []
    for rgb in images:
        scene, number = rgb.parents[2].name, rgb.name.split(".")[1]
        camera = rgb.parent.name.removeprefix("scene_").removesuffix("_final_preview")
        if wanted is not None and (scene, camera, int(number)) not in wanted:
            continue
        distance = rgb.parents[1] / f"scene_{camera}_geometry_hdf5" / f"frame.{number}.depth_meters.hdf5"
        if not distance.is_file():
            raise FileNotFoundError(f"{distance} is missing")
        reader = partial(_read, rgb, distance, cameras[scene])
        entries.append(Entry(f"{scene}/{camera}/{number}", reader))
    if wanted is not None and not entries:
        raise FileNotFoundError(f"it has no frame of the `{split}` split in {SPLITS}")
    for name, consequence in _WITHOUT.items():
        if entries and split != "val" and not (root / name).exists():  # training has warned of `train` already
            logging.getLogger(__name__).warning("%s has no %s, so %s", root, name, consequence)
    return entries


def along_z(distance: Array, camera_from_uv: Array) -> Array:
    """u runs right and v up, from -1 to 1 across the image."""
    height, width = distance.shape
    u, v = (2 * np.arange(width) + 1) / width - 1, 1 - (2 * np.arange(height)[:, None] + 1) / height
    x, y, z = (row[0] * u + row[1] * v + row[2] for row in camera_from_uv)
    return distance * np.abs(z) / np.sqrt(x * x + y * y + z * z)


def _read(rgb: Path, distance: Path, camera_from_uv: Array) -> TruthFrame:
    with needs_extra("eval"):
        import h5py

    try:
        with h5py.File(distance) as file:
            depth = along_z(file["dataset"][()], camera_from_uv)
    except (OSError, KeyError, ValueError) as error:
        raise AdadsError(f"{distance} is not Hypersim's depth: {error}") from error
    return TruthFrame(read_colour(rgb), with_nan_holes(np.where(depth < FARTHEST_M, depth, 0)))


def _members(path: Path, split: str) -> set[tuple[str, str, int]] | None:
    if not path.exists():
        return None
    members = set()
    for partition, scene, camera, number in read_columns(path, *_SPLIT_COLUMNS):
        if partition.lower() not in ("train", "val", "test", "") or (partition and not number.isdecimal()):
            raise AdadsError(
                f"{path} puts frame {number!r} of {scene} in {partition!r}: a frame is a whole number, and its split "
                "is train, val, test or empty"
            )
        if partition.lower() == split:
            members.add((scene, camera, int(number)))
    return members


def _cameras(path: Path, scenes: set[str]) -> dict[str, Array]:
    if not path.exists():
        return dict.fromkeys(scenes, _NOMINAL_CAMERA)
    rows = {scene: matrix for scene, *matrix in read_columns(path, "scene_name", *_CAMERA_COLUMNS)}
    cameras = {}
    for scene in sorted(scenes):
        try:
            cameras[scene] = np.asarray_chkfinite(rows.get(scene, ()), float).reshape(3, 3)
        except ValueError as error:
            raise AdadsError(f"{path} needs nine numbers for {scene}, and has {rows.get(scene, 'no row')}") from error
    return cameras
