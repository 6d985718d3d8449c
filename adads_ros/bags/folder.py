"""A folder of frames, read as a recording of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adads_ros.bags.recording import END_OF_TIME_NS, Entry, Recording, Topic
from adads_ros.bags.types import TF_MESSAGE, bag_messages
from adads_ros.datasets.folder import natural_order
from adads_ros.decoding.image_files import Beside, read_colour, read_depth
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.messages import CAMERA_INFO, IMAGE
from adads_ros.settings import Settings
from adads_ros.settings_files import load_settings

_PERIOD_NS = 10**9  # files have no stamps, and neighbours need not follow each other
_USUAL_VIEW_DEG = 60
_CAMERAS = {
    **dict.fromkeys(("rgb", "color", "colour"), "rgb"),
    **dict.fromkeys(("tof", "lr", "depth"), "tof"),
    **dict.fromkeys(("gt", "truth"), "truth"),
}
_FRAMES = {"rgb": "camera_optical_frame", "tof": "tof_optical_frame", "truth": "camera_optical_frame"}
_SUFFIXES = {"rgb": (".png", ".jpg", ".jpeg"), "tof": (".png", ".npy"), "truth": (".png", ".npy")}


def find_frames(folder: Path) -> dict[str, dict[str, Path]]:
    """Each frame's files by camera, from `<id>_<camera>.*` or `<camera>/<id>.*`."""
    frames: dict[str, dict[str, Path]] = defaultdict(dict)
    inner = [file for each in folder.iterdir() if each.name.lower() in _CAMERAS for file in each.glob("*")]
    for path in sorted([*folder.iterdir(), *inner], key=natural_order):
        beside = re.fullmatch(r"(.*)[_.-](.*)", path.stem)
        name, word = (path.stem, path.parent.name) if path.parent != folder else beside.groups() if beside else ("", "")
        camera = _CAMERAS.get(word.lower())
        if not camera or path.suffix.lower() not in _SUFFIXES[camera] or path.name.startswith("."):
            continue
        if (other := frames[name].setdefault(camera, path)) != path:
            raise AdadsError(f"{other} and {path} are both there: keep one")
    return dict(frames)


class FrameFolder(Recording):
    """Frames are a second apart. `rgb.yaml`, `tof.yaml` and `pose.yaml` stand for CameraInfo and TF."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.warnings, self._messages = path, list[str](), bag_messages()
        found = find_frames(path)
        self._frames = [files for files in found.values() if files.keys() >= {"rgb", "tof"}]
        lone = [file.name for files in found.values() if not files.keys() >= {"rgb", "tof"} for file in files.values()]
        if not self._frames:
            raise AdadsError(f"{path} has no colour and depth files of one name, such as 1_rgb.png and 1_tof.png")
        if lone:
            self.warnings.append(f"{len(lone)} files have no partner of their name, such as {lone[0]}")
        self.start_ns, self.end_ns = _PERIOD_NS, len(self._frames) * _PERIOD_NS + 1
        self._calibrations = {
            role: given or (file if (file := path / f"{role}.yaml").is_file() else "")
            for role, given in (("rgb", settings.rgb.calibration), ("tof", settings.tof.calibration))
        }
        self._context = self._read_rig(settings)
        self.topics = {topic: Topic(topic, kind, 1) for topic, (kind, _) in self._context.items()}
        for camera in _SUFFIXES:
            if count := sum(camera in files for files in self._frames):
                self.topics[f"/{camera}/image"] = Topic(f"/{camera}/image", IMAGE, count)
        self.truth = "/truth/image" if "/truth/image" in self.topics else ""

    def entries(self, topics: Collection[str], start_ns: int = 0, stop_ns: int = END_OF_TIME_NS) -> Iterator[Entry]:
        for topic, (_, message) in self._context.items():
            if topic in topics and start_ns <= self.start_ns < stop_ns:
                yield Entry(topic, self.start_ns, message)
        for number, files in enumerate(self._frames, 1):
            for camera in files if start_ns <= number * _PERIOD_NS < stop_ns else ():
                if f"/{camera}/image" in topics and (message := self._image(camera, files, number * _PERIOD_NS)):
                    yield Entry(f"/{camera}/image", number * _PERIOD_NS, message)

    def _pixels(self, camera: str, files: dict[str, Path]) -> Array:
        read = read_colour if camera == "rgb" else read_depth
        return read(files[camera], Beside(list(files.values()), self._calibrations))

    def _image(self, camera: str, files: dict[str, Path], stamp_ns: int) -> Any:
        try:
            pixels = self._pixels(camera, files)
        except AdadsError as error:
            if str(error) not in self.warnings:
                self.warnings.append(str(error))
            return None
        return self._messages.image(self._messages.header(stamp_ns, _FRAMES[camera]), pixels)

    def _read_rig(self, settings: Settings) -> dict[str, tuple[str, Any]]:
        context: dict[str, tuple[str, Any]] = {}
        rgb, tof, pose = (self.path / f"{name}.yaml" for name in ("rgb", "tof", "pose"))
        for role, file in (("tof", tof), ("rgb", rgb)):
            if file.is_file():
                context[f"/{role}/camera_info"] = self._info(role, Intrinsics.from_file(file, role))
        if not (tof.is_file() or settings.tof.calibration or settings.tof.registered or settings.tof.fov_deg):
            raise AdadsError(
                f"{self.path} has no tof.yaml: give -p tof.calibration:=FILE, "
                "or -p tof.registered:=true if both images share a field of view"
            )
        if not (rgb.is_file() or settings.rgb.calibration or settings.rgb.fov_deg):
            if not settings.tof.registered:
                raise AdadsError(f"{self.path} has no rgb.yaml: give -p rgb.calibration:=FILE, or rgb.fov_deg")
            self.warnings.append(f"without rgb.calibration, the field of view is taken to be {_USUAL_VIEW_DEG} degrees")
            height, width = self._pixels("rgb", self._frames[0]).shape[:2]
            context["/rgb/camera_info"] = self._info(
                "rgb", Intrinsics.of(Camera.from_fov(width, height, _USUAL_VIEW_DEG))
            )
        if numbers := settings.tof.pose or (pose.is_file() and load_settings([pose]).tof.pose):
            context["/tf_static"] = TF_MESSAGE, self._messages.transform(_FRAMES["rgb"], _FRAMES["tof"], numbers)
        return context

    def _info(self, role: str, calibration: Intrinsics) -> tuple[str, Any]:
        info = self._messages.camera_info(self._messages.header(0, _FRAMES[role]), calibration.raw)
        if calibration.raw_fault:
            info = replace(info, k=np.zeros(9))
        if calibration.warning:
            self.warnings.append(f"a calibration in {self.path} is doubtful: {calibration.warning}")
        return CAMERA_INFO, replace(info, p=np.hstack([calibration.rectified.matrix, np.zeros((3, 1))]).ravel())
