"""Which of a bag's topics are the pipeline's inputs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from adads_ros.bags.recording import Entry, Recording
from adads_ros.bags.types import COMPRESSED_IMAGE, TF_MESSAGE
from adads_ros.decoding import images
from adads_ros.errors import AdadsError
from adads_ros.names import is_static, without_transport
from adads_ros.pipeline import intake, outputs
from adads_ros.pipeline.messages import CAMERA_INFO, IMAGE, POINT_CLOUD
from adads_ros.settings import Settings

COLOUR_TYPES = (IMAGE, COMPRESSED_IMAGE)
DEPTH_TYPES = (*COLOUR_TYPES, POINT_CLOUD)
_NOT_DEPTH = re.compile(
    r"(^|[/_])(ir|infra\w*|ab|amplitude|conf|confidence|disparity|gr[ae]y|intensity|noise|status)($|[/_])"
)
_NAMED_DEPTH = re.compile("depth|distance|range|tof|xyz")
_OF_DEPTH = re.compile(r"(^|_)(depth|disparity|range|distance|confidence|colou?r_?map|colori[sz]ed)($|_(?!cam))")
_VIDEO_TOPIC, _VIDEO_TYPE = re.compile(r"/(theora|ffmpeg|h26[45]|foxglove)$"), re.compile("Video|Packet$|H26[45]")
_OTHER_DEPTH_TYPE = re.compile("PointCloud|Disparity|RGBD|MultiArray")
_MAX_LISTED = 30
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
    usual: tuple[str, ...] = ()
    """How the images' names end under a preset's driver. Those win over others that would fit."""


class Finder:
    """Judges topics by their first message, and by their names only where that cannot tell."""

    def __init__(self, bag: Recording) -> None:
        self._bag = bag

    def inputs(self, choices: Choices, settings: Settings, besides: Collection[str] = ()) -> dict[str, str]:
        """The bag's topic for each of `intake`'s image and CameraInfo topics that the settings need."""
        taken = [*besides, choices.rgb, choices.tof, choices.confidence]
        rgb = self.named(choices.rgb, "--rgb", COLOUR_TYPES) or self._image("colour", "--rgb", taken, choices.usual)
        taken.append(rgb)
        tof = self.named(choices.tof, "--tof", DEPTH_TYPES) or self._image("depth", "--tof", taken, choices.usual)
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
        spelt = next((each for each in (name, f"/{name}", name.lstrip("/")) if each in self._bag.topics), "")
        if spelt in candidates:
            return spelt
        problem = "has no message in the bag"
        if spelt:
            kind = "colour" if flag == "--rgb" else "depth"
            problem = self._fault(spelt, kind) or f"is a {self._bag.topics[spelt].type}"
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
        return [name for name in names if not (_OUR_OUTPUT.search(name) or _transport_fault(name))]

    def _image(self, kind: str, flag: str, taken: Collection[str], usual: tuple[str, ...]) -> str:
        taken = [without_transport(name).lstrip("/") for name in taken if name]
        rank = _colour_rank if kind == "colour" else _depth_rank
        free = [name for name in self._images if without_transport(name).lstrip("/") not in taken]
        ranks = {
            name: (f"/{without_transport(name)}".endswith(usual), fitness)
            for name in free
            if (fitness := rank(name, self.firsts[name].message))
        }
        best = [name for name in ranks if ranks[name] == max(ranks.values())]
        # One stream that was recorded raw and compressed is no ambiguity.
        best = [name for name in best if name == without_transport(name) or without_transport(name) not in best]
        if not best:
            raise AdadsError(self._why_none(kind, flag, taken))
        if len(best) > 1:
            raise AdadsError(f"the bag has several {kind} topics, so choose with {flag}: {self._listed(best)}")
        return best[0]

    def _why_none(self, kind: str, flag: str, taken: Collection[str]) -> str:
        others = [name for name in sorted(self._bag.topics) if without_transport(name).lstrip("/") not in taken]
        if faults := [f"{name} {fault}" for name in others if (fault := self._fault(name, kind))]:
            return f"the bag's {kind} cannot be read: {'; '.join(faults[:_MAX_LISTED])}"
        likeliest = sorted(self._bag.topics, key=lambda name: (not re.search("image|cam|depth|point", name), name))
        return (
            f"no topic looks like {kind} in a sensor_msgs Image, CompressedImage or PointCloud2: name it with {flag}, "
            f"or record it as one of those. The bag holds {self._listed(likeliest)}"
        )

    def _fault(self, name: str, kind: str) -> str:
        """Why a topic that may well hold this `kind` of image cannot be read, with the cure. Otherwise empty."""
        type_, message = self._bag.topics[name].type, self.firsts[name].message if name in self.firsts else None
        if kind == "depth" and type_ != POINT_CLOUD and _OTHER_DEPTH_TYPE.search(type_):
            return f"is a {type_}: record the driver's depth Image or its PointCloud2"
        of_depth = _NAMED_DEPTH.search(_leaves(name)) or re.match("(16|32|64)[USF]C", _encoding(message))
        if bool(of_depth) != (kind == "depth"):
            return ""
        if _VIDEO_TYPE.search(type_):
            return f"is a {type_}, which is {images.VIDEO_FAULT}"
        if type_ not in COLOUR_TYPES or message is None:
            return ""
        return _transport_fault(name) or (
            images.depth_fault(_encoding(message)) if kind == "depth" else images.colour_fault(message)
        )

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
        folders = [without_transport(name).strip("/").split("/")[:-1] for name in (image, info)]
        siblings = folders[0] == folders[1]
        if all(frames) and frames[0] != frames[1] and not siblings:
            return ()
        same_frame = all(frames) and frames[0] == frames[1]
        shared = sum(takewhile(bool, map(str.__eq__, *folders)))
        return siblings, same_frame, shared, self.sizes[image] == self.sizes[info]

    def _listed(self, names: Collection[str]) -> str:
        more = [f"{len(names) - _MAX_LISTED} more"] if len(names) > _MAX_LISTED else []
        return ", ".join([*map(self._described, islice(names, _MAX_LISTED)), *more]) or "none"

    def _described(self, name: str) -> str:
        topic, first = self._bag.topics[name], self.firsts.get(name)
        content = f"{self.sizes[name]} {_encoding(first.message)}".strip() if first else topic.type
        return f"{name} ({content or topic.type}, {topic.count} message{'s' * (topic.count != 1)})"


def _colour_rank(name: str, message: Any) -> int:
    """2 for colour, 1 for grey or for what may be a false-colour picture of the depth, and 0 for what cannot guide."""
    encoding, (folder, leaf) = _encoding(message), f"/{without_transport(name).lower()}".split("/")[-2:]
    if _depth_rank(name, message) or (_OF_DEPTH.search(leaf) and "_to_" not in leaf):
        return 0
    if images.colour_fault(message) or encoding in ("16UC1", "32FC1"):
        return 0
    return 1 if encoding in ("mono8", "8UC1", "mono16") or _OF_DEPTH.search(folder) else 2


def _depth_rank(name: str, message: Any) -> int:
    """3 for a depth image, 2 for an organised cloud, 1 for another cloud, and 0 for the rest."""
    if hasattr(message, "fields"):
        return 1 + (message.height > 1)
    encoding, leaves = _encoding(message), _leaves(name)
    # Labels and disparities come in the less usual types too.
    encodings = images.DEPTH_ENCODINGS if _NAMED_DEPTH.search(leaves) else images.USUAL_DEPTH_ENCODINGS
    return 3 if encoding in encodings and not _NOT_DEPTH.search(leaves) else 0


def _transport_fault(name: str) -> str:
    if name.endswith("/zstd"):
        return "is of the zstd transport: have image_transport's `republish` make it raw or compressed"
    return f"is {images.VIDEO_FAULT}" if _VIDEO_TOPIC.search(name) else ""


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
        decode = images.decode_depth if _encoding(message) in images.DEPTH_ENCODINGS else images.decode_colour
        pixels = decode(message)
    except AdadsError:
        return ""
    return f"{pixels.shape[1]}x{pixels.shape[0]}"


def _leaves(name: str) -> str:
    """The last two parts of a name, which say what it holds. Those before name the robot or the camera."""
    return "/".join(without_transport(name).lower().split("/")[-2:])
