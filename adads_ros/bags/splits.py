"""Which files make up a recording, and in what order."""

import re
from pathlib import Path

from adads_ros.bags.storage import METADATA, Warn, is_storage_file
from adads_ros.errors import AdadsError
from adads_ros.yaml_files import read_yaml


def find_splits(path: Path, warn: Warn) -> list[list[Path]]:
    """A bare file, or a folder's splits in the order of their recording, each as its copies with the plain one first.

    A recorder that is killed while it compresses leaves two copies, and a metadata.yaml that is short or missing.
    """
    if not path.exists():
        raise AdadsError(f"{path} does not exist")
    if not path.is_dir():
        return find_splits(path.parent, warn) if path.name == METADATA else [[path]]
    found: dict[str, list[Path]] = {}
    for file in sorted(filter(is_storage_file, path.iterdir())):
        found.setdefault(_split_name(file.name), []).append(file)
    if not found:
        raise AdadsError(f"{path} is not a bag: it holds no .mcap, .db3 or .bag file, and no frames")
    listed = _listed_splits(path)
    if not any(name in found for name in listed):
        if len({re.sub(r"\d+", "", name) for name in found}) > 1:
            raise AdadsError(f"{path} holds several recordings, so name one: {', '.join(found)}")
        return [found[name] for name in sorted(found, key=_numbers)]
    if missing := [name for name in listed if name not in found]:
        warn(f"{METADATA} lists files that are missing: {', '.join(missing)}")
    recordings = set(map(_recording, listed))
    unlisted = [name for name in found if name not in listed and _recording(name) in recordings]
    if foreign := [name for name in found if _recording(name) not in recordings]:
        warn(f"files of another recording than {METADATA}'s are left out: {', '.join(foreign)}")
    return [found[name] for name in (sorted(listed + unlisted, key=_numbers) if unlisted else listed) if name in found]


def _listed_splits(folder: Path) -> list[str]:
    try:
        listed = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]["relative_file_paths"]
        return list(dict.fromkeys(_split_name(Path(name).name) for name in listed))
    except (OSError, AdadsError, KeyError, TypeError):
        return []


def _split_name(file_name: str) -> str:
    return file_name.removesuffix(".zstd").removesuffix(".active")


def _recording(split: str) -> str:
    """rosbag2 calls a split `name_3.mcap`, or lately `3_name_<date and time>.mcap`."""
    return re.sub(r"^\d+_(.*)_\d{4}(?:[_-]\d\d){5}(?=\.\w+$)|_\d+(?=\.\w+$)", r"\1", split)


def _numbers(split: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", split)))
