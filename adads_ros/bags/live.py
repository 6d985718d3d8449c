"""A recording that is made in memory from live topics, until it covers enough for a calibration."""

import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import cv2
import numpy as np

from adads_ros.bags.calibrate import source_of
from adads_ros.bags.footage import Decoders
from adads_ros.bags.frames import FrameSource, Selection
from adads_ros.bags.recording import END_OF_TIME_NS, Entry, Recording, Topic
from adads_ros.bags.topics import DEPTH_TYPES, Choices
from adads_ros.bags.types import TF_MESSAGE
from adads_ros.decoding.images import decode_colour
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.waving.coverage import Coverage, shown_zones
from adads_ros.names import is_static
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_IMAGE
from adads_ros.pipeline.messages import CAMERA_INFO
from adads_ros.settings import Settings

_DISCOVERY_S, _PATIENCE_S, _TURN_S = 2, 15, 0.25
LONGEST_S = 120
_KEPT_S, _MAX_BYTES = 30, 10**9
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 95


class Topics(Protocol):
    def topics(self) -> dict[str, str]:
        """The type of each that has a publisher."""

    def follow(self, names: Collection[str]) -> None:
        """These, and no others."""

    def listen(self, seconds: float) -> list[tuple[str, int, Any]]:
        """Each message with its topic and the time of its arrival."""


class Heard(Recording):
    """The last half minute, within a gigabyte. CameraInfo and /tf_static may come only once, so the first stay."""

    def __init__(self) -> None:
        self.path, self.warnings, self.truth = Path(), [], ""
        self.topics, self.start_ns, self.end_ns = {}, 0, 0
        self._lasting: list[Entry] = []
        self._recent: deque[Entry] = deque()
        self._bytes = 0

    def extend(self, entries: list[Entry], types: dict[str, str]) -> None:
        for entry in entries:
            is_first = all(each.topic != entry.topic for each in self._lasting)
            if (is_first and types[entry.topic] == CAMERA_INFO) or is_static(entry.topic):
                self._lasting.append(entry)
            elif types[entry.topic] != CAMERA_INFO:
                self._recent.append(entry)
                self._bytes += _size(entry)
        recent = self._recent
        while recent and (self._bytes > _MAX_BYTES or recent[-1].time_ns - recent[0].time_ns > _KEPT_S * 10**9):
            self._bytes -= _size(recent.popleft())
        if everything := [*self._lasting, *recent]:
            self.start_ns, self.end_ns = min(each.time_ns for each in everything), everything[-1].time_ns + 1
        counts = Counter(each.topic for each in everything)
        self.topics = {name: Topic(name, types[name], count) for name, count in counts.items()}

    def entries(self, topics: Collection[str], start_ns: int = 0, stop_ns: int = END_OF_TIME_NS) -> Iterator[Entry]:
        chosen = [each for each in (*self._lasting, *self._recent) if each.topic in topics]
        return iter(
            sorted((each for each in chosen if start_ns <= each.time_ns < stop_ns), key=lambda each: each.time_ns)
        )


def record(
    live: Topics, settings: Settings, choices: Choices, most_s: float, show: Callable[[Coverage], object]
) -> Heard:
    """It stops after `most_s` at the latest, and leaves the calibration to say what is missing."""
    heard, types, source = _discovered(live, settings, choices)
    live.follow([*source.inputs.values(), *_transforms(types, choices)])
    decode = Decoders(source, source.settings.tof)
    depths: deque[tuple[float, Any]] = deque()
    end_s = time.monotonic() + most_s
    while time.monotonic() < end_s:
        entries = [Entry(*each) for each in live.listen(_TURN_S)]
        heard.extend([_packed(each) if each.topic == source.inputs[RGB_IMAGE] else each for each in entries], types)
        for entry in (each for each in entries if each.topic == source.inputs[TOF_IMAGE]):
            with suppress(AdadsError):  # the calibration counts what cannot be read
                capture = decode.depth(entry.message)
                depths.append((capture.stamp_ns / 1e9, shown_zones(capture.depth)))
        while len(depths) > heard.topics.get(source.inputs[TOF_IMAGE], Topic("", "", 0)).count:
            depths.popleft()
        if depths:
            show(coverage := Coverage.of(*map(np.array, zip(*depths, strict=True))))
            if coverage.is_enough:
                break
    return heard


def _discovered(live: Topics, settings: Settings, choices: Choices) -> tuple[Heard, dict[str, str], FrameSource]:
    """Listens to every camera until the inputs are clear, as they would be in a bag."""
    heard, types, start_s = Heard(), dict[str, str](), time.monotonic()
    while True:
        types |= live.topics()
        cameras = [name for name, kind in types.items() if kind in (*DEPTH_TYPES, CAMERA_INFO)]
        live.follow([*cameras, *_transforms(types, choices)])
        heard.extend([Entry(*each) for each in live.listen(_TURN_S)], types)
        if (waited_s := time.monotonic() - start_s) > _PATIENCE_S and not heard.topics:
            raise AdadsError(f"no camera was heard in {_PATIENCE_S} s: start both drivers, and check ROS_DOMAIN_ID")
        if heard.topics and time.monotonic() - heard.start_ns / 1e9 > _DISCOVERY_S:
            try:
                return heard, types, source_of(heard, settings, Selection(choices))
            except AdadsError as error:
                if waited_s > _PATIENCE_S:
                    raise AdadsError(f"after recording every camera for {_PATIENCE_S} s, {error}") from error


def _transforms(types: dict[str, str], choices: Choices) -> list[str]:
    return [
        name
        for name, kind in types.items()
        if kind == TF_MESSAGE
        and (is_static(name) or name.endswith("/tf") or name.lstrip("/") == choices.tf.lstrip("/"))
    ]


def _packed(entry: Entry) -> Entry:
    """A raw colour image as a JPEG, or half a minute would not fit in memory."""
    with suppress(AdadsError):
        if hasattr(entry.message, "encoding"):
            data = cv2.imencode(".jpg", cv2.cvtColor(decode_colour(entry.message), cv2.COLOR_RGB2BGR), _JPEG)[1]
            return entry._replace(
                message=SimpleNamespace(header=entry.message.header, format="jpeg", data=data.tobytes())
            )
    return entry


def _size(entry: Entry) -> int:
    return len(getattr(entry.message, "data", ()))
