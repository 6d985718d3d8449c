"""Which of a bag's topics are the pipeline's inputs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from adads_ros.bags.recording import Entry, Recording
from adads_ros.bags.types import COMPRESSED_IMAGE, TF_MESSAGE
from adads_ros.errors import AdadsError
from adads_ros.pipeline import intake, outputs
from adads_ros.pipeline.messages import CAMERA_INFO, IMAGE, POINT_CLOUD
from adads_ros.sensor.images import UNNAMED_COLOURS, decode_colour, decode_depth
from adads_ros.settings import Settings

COLOUR_TYPES = (IMAGE, COMPRESSED_IMAGE)
DEPTH_TYPES = (*COLOUR_TYPES, POINT_CLOUD)
_METRIC = ("16UC1", "mono16", "32FC1")
_TRANSPORT = re.compile(r"/(compressed|compressedDepth)$")
_NOT_DEPTH = re.compile(r"(^|[/_])(ir|infra\w*|ab|amplitude|conf|confidence|gr[ae]y|intensity|noise|status)($|[/_])")
_OF_DEPTH = re.compile(r"(^|_)(depth|disparity|range|distance|confidence|colou?r_?map|colori[sz]ed)($|_(?!cam))")
_UNREADABLE = re.compile(r"/(zstd|theora|ffmpeg|h26[45]|foxglove)$")
_OUR_OUTPUT = re.compile(rf"/adads/({'|'.join(outputs.TOPICS)})$")


@dataclass(frozen=True)
class Choices:
    """The topics that the user named. Those left empty are found."""

    rgb: str = ""
    tof: str = ""
    rgb_info: str = ""
    tof_info: str = ""
    confidence: str = ""
    tf: str = ""


class Finder:
    """Judges topics by their first message, and by their names only where that cannot tell."""

    def __init__(self, bag: Recording) -> None:
        self._bag = bag

    def inputs(self, choices: Choices, settings: Settings, besides: Collection[str] = ()) -> dict[str, str]:
        """The bag's topic for each of `intake`'s image and CameraInfo topics that the settings need."""
        taken = [*besides, choices.rgb, choices.tof, choices.confidence]
        rgb = self.named(choices.rgb, "--rgb", COLOUR_TYPES) or self._image("colour", "--rgb", taken)
        tof = self.named(choices.tof, "--tof", DEPTH_TYPES) or self._image("depth", "--tof", [*taken, rgb])
        if rgb == tof:
            raise AdadsError(f"--rgb and --tof are both {rgb}")
        found = {intake.RGB_IMAGE: rgb, intake.TOF_IMAGE: tof}
        if not (settings.rgb.calibration or settings.rgb.fov_deg):
            found[intake.RGB_INFO] = self._needed_info(rgb, choices.rgb_info, "rgb")
        if not (settings.tof.calibration or settings.tof.registered or settings.tof.fov_deg):
            found[intake.TOF_INFO] = self._needed_info(tof, choices.tof_info, "tof")
        if settings.tof.confidence != "none":
            found[intake.TOF_CONFIDENCE] = self.named(choices.confidence, "--confidence", [IMAGE]) or self._confidence()
        elif choices.confidence:
            raise AdadsError("--confidence needs the setting tof.confidence, which says how to read it")
        return found

    def transforms(self, chosen: str) -> list[str]:
        """The topics that give the pose between the cameras."""
        usual = [name for name in self.of_type([TF_MESSAGE]) if is_static(name) or name.rpartition("/")[2] == "tf"]
        return list(dict.fromkeys([*usual, self.named(chosen, "--tf", [TF_MESSAGE])])) if chosen else usual

    def of_type(self, types: Collection[str]) -> list[str]:
        return sorted(name for name, topic in self._bag.topics.items() if topic.type in types)

    def named(self, name: str, flag: str, types: Collection[str]) -> str:
        """The user's choice as the bag spells it, or "" for no choice."""
        if not name:
            return ""
        candidates = self.of_type(types)
        for spelling in (name, f"/{name}", name.lstrip("/")):
            if spelling in candidates:
                return spelling
        problem = f"is a {self._bag.topics[name].type}" if name in self._bag.topics else "has no message in the bag"
        raise AdadsError(f"{flag} {name} {problem}; the candidates are {self._listed(candidates)}")

    def info_of(self, image: str, flag: str) -> str:
        """The CameraInfo that suits this image, unless it suits another image better. "" if there is none."""
        fits = {
            info: fit
            for info in self.of_type([CAMERA_INFO])
            if any(fit := self._fit(image, info)) and all(self._fit(other, info) <= fit for other in self._images)
        }
        best = [info for info, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise AdadsError(f"several CameraInfo topics suit {image}, so choose with {flag}: {self._listed(best)}")
        return best[0] if best else ""

    @cached_property
    def firsts(self) -> dict[str, Entry]:
        """The first message of each image, cloud and CameraInfo topic."""
        entries = map(self._bag.first, self.of_type([*DEPTH_TYPES, CAMERA_INFO]))
        return {entry.topic: entry for entry in entries if entry is not None}

    @cached_property
    def sizes(self) -> dict[str, str]:
        """Of the same messages, as in `640x480`."""
        return {topic: _size(entry.message) for topic, entry in self.firsts.items()}

    @cached_property
    def _images(self) -> list[str]:
        names = [name for name in self.of_type(DEPTH_TYPES) if name in self.firsts]
        return [name for name in names if not (_OUR_OUTPUT.search(name) or _UNREADABLE.search(name))]

    def _image(self, kind: str, flag: str, taken: Collection[str]) -> str:
        taken = [_stream(name).lstrip("/") for name in taken if name]
        rank = _colour_rank if kind == "colour" else _depth_rank
        free = [name for name in self._images if _stream(name).lstrip("/") not in taken]
        ranks = {name: rank(name, self.firsts[name].message) for name in free}
        best = [name for name in free if ranks[name] and ranks[name] == max(ranks.values())]
        # One stream that was recorded raw and compressed is no ambiguity.
        best = [name for name in best if name == _stream(name) or _stream(name) not in best]
        if not best:
            raise AdadsError(f"the bag has no {kind} topic; its images are {self._listed(self._images)}")
        if len(best) > 1:
            raise AdadsError(f"the bag has several {kind} topics, so choose with {flag}: {self._listed(best)}")
        return best[0]

    def _needed_info(self, image: str, chosen: str, camera: str) -> str:
        flag = f"--{camera}-info"
        if info := self.named(chosen, flag, [CAMERA_INFO]) or self.info_of(image, flag):
            return info
        cures = [f"give a calibration file with -p {camera}.calibration:=FILE"]
        cures.append(f"a field of view with -p {camera}.fov_deg:=DEGREES")
        if camera == "tof":
            cures.append("set -p tof.registered:=true if both images share a field of view")
        if others := self.of_type([CAMERA_INFO]):
            cures.append(f"choose with {flag}: {self._listed(others)}")
        raise AdadsError(f"the bag has no CameraInfo for {image}: {', or '.join(cures)}")

    def _confidence(self) -> str:
        images = self.of_type([IMAGE])
        named = [name for name in images if "conf" in name.lower()]
        if len(named) != 1:
            raise AdadsError(f"tof.confidence is set, so choose with --confidence: {self._listed(named or images)}")
        return named[0]

    def _fit(self, image: str, info: str) -> tuple[int, ...]:
        """Whether they are siblings, share a frame, how much of their names they share, and whether their sizes."""
        if image not in self.firsts or info not in self.firsts or _OUR_OUTPUT.search(info):
            return ()
        frames = [self.firsts[name].message.header.frame_id.lstrip("/") for name in (image, info)]
        folders = [_stream(name).strip("/").split("/")[:-1] for name in (image, info)]
        siblings = folders[0] == folders[1]
        if all(frames) and frames[0] != frames[1] and not siblings:
            return ()
        same_frame = all(frames) and frames[0] == frames[1]
        shared = sum(takewhile(bool, map(str.__eq__, *folders)))
        return siblings, same_frame, shared, self.sizes[image] == self.sizes[info]

    def _listed(self, names: Collection[str]) -> str:
        return ", ".join(map(self._described, names)) or "none"

    def _described(self, name: str) -> str:
        message = self.firsts[name].message if name in self.firsts else None
        count = self._bag.topics[name].count
        facts = [f"{self.sizes.get(name, '')} {_encoding(message)}".strip(), f"{count} message{'s' * (count != 1)}"]
        return f"{name} ({', '.join(filter(None, facts))})"


def is_static(tf_topic: str) -> bool:
    return tf_topic.endswith("tf_static")


def _colour_rank(name: str, message: Any) -> int:
    """2 for colour, 1 for grey or for what may be a false-colour picture of the depth, and 0 for what cannot guide."""
    encoding, (folder, leaf) = _encoding(message), f"/{_stream(name).lower()}".split("/")[-2:]
    if _depth_rank(name, message) or (_OF_DEPTH.search(leaf) and "_to_" not in leaf):
        return 0
    if encoding[:1].isdigit() and encoding not in ("8UC1", *UNNAMED_COLOURS):
        return 0
    return 1 if encoding in ("mono8", "8UC1", "mono16") or _OF_DEPTH.search(folder) else 2


def _depth_rank(name: str, message: Any) -> int:
    """3 for a depth image, 2 for an organised cloud, 1 for another cloud, and 0 for the rest."""
    if hasattr(message, "fields"):
        return 1 + (message.height > 1)
    looks_metric = _encoding(message) in _METRIC
    return 3 if looks_metric and not _NOT_DEPTH.search("/".join(_stream(name).lower().split("/")[-2:])) else 0


def _encoding(message: Any) -> str:
    if not hasattr(message, "format"):
        return getattr(message, "encoding", "")
    png = bytes(message.data[:26])
    if ";" not in message.format and png.startswith(b"\x89PNG") and png[24:] == b"\x10\x00":  # 16-bit grey
        return "16UC1"
    return message.format.partition(";")[0].strip()


def _size(message: Any) -> str:
    if hasattr(message, "width"):
        return f"{message.width}x{message.height}"
    try:
        pixels = decode_depth(message) if _encoding(message) in _METRIC else decode_colour(message)
    except AdadsError:
        return ""
    return f"{pixels.shape[1]}x{pixels.shape[0]}"


def _stream(name: str) -> str:
    return _TRANSPORT.sub("", name)
