"""A user's own frames, side by side in one folder."""

import re
from collections import defaultdict
from pathlib import Path

from adads_ros.datasets.frames import Entry, file_entry
from adads_ros.errors import AdadsError

LAYOUT = "<id>_rgb.png or .jpg, <id>_gt.png and optionally <id>_lr.png, with depth as 16-bit mm or .npy metres"
_NAME = re.compile(r"([^.].*)_(?:(rgb)\.(?:png|jpe?g)|(gt|lr)\.(?:png|npy))", re.IGNORECASE)


def find(root: Path) -> list[Entry]:
    frames: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in sorted(root.glob("*"), key=natural_order):
        if match := _NAME.fullmatch(path.name):
            other = frames[match[1]].setdefault((match[2] or match[3]).lower(), path)
            if other != path:
                raise AdadsError(f"{other} and {path.name} are both there: keep one")
    return [
        file_entry(
            name, files.get("rgb", root / f"{name}_rgb.png"), files.get("gt", root / f"{name}_gt.png"), files.get("lr")
        )
        for name, files in frames.items()
    ]


def natural_order(path: Path) -> list[str | int]:
    """Sorts frame 9 before frame 10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", str(path)))]
