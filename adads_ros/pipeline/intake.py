"""Input messages, in the order they arrive, gathered into frames."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from adads_ros.sensor.pairing import RGB, TOF, NearestPairer, Pair, Pairer, stamp_ns
from adads_ros.sensor.transforms import TransformTree
from adads_ros.settings import Settings, SyncSettings

RGB_IMAGE, RGB_INFO = "rgb/image", "rgb/camera_info"
TOF_IMAGE, TOF_INFO, TOF_CONFIDENCE = "tof/image", "tof/camera_info", "tof/confidence"
TF_STATIC = "/tf_static"


@dataclass(frozen=True)
class Frame:
    """A pair of undecoded messages, and what was known of the cameras when it was made."""

    rgb: Any
    tof: Any
    rgb_info: Any = None
    tof_info: Any = None
    confidence: Any = None
    transforms: TransformTree = field(default_factory=TransformTree)
    skew_s: float = 0.0

    def messages(self) -> dict[str, Any]:
        """What a driver would publish, by topic, with CameraInfo first so that the images find it."""
        infos = {RGB_INFO: self.rgb_info, TOF_INFO: self.tof_info}
        messages = {**infos, TOF_CONFIDENCE: self.confidence, RGB_IMAGE: self.rgb, TOF_IMAGE: self.tof}
        return {topic: message for topic, message in messages.items() if message is not None}


class Intake:
    """Caches CameraInfo and TF, whose stamps mean nothing, and pairs the images. Decodes nothing, so it is quick."""

    def __init__(self, settings: Settings, make_pairer: Callable[[SyncSettings], Pairer] = NearestPairer) -> None:
        self._make_pairer = make_pairer
        self._wants_confidence = settings.tof.confidence != "none"
        self._infos: dict[str, Any] = {}
        self._transforms = TransformTree()
        self.restart(settings.sync)

    def restart(self, sync: SyncSettings) -> None:
        """Drop the waiting images and pair by these settings from now on. CameraInfo and TF stay."""
        self.pairer = self._make_pairer(sync)
        self.confidence_pairer = NearestPairer(SyncSettings(tolerance_s=0.005, queue_size=sync.queue_size))

    def add(self, topic: str, message: Any) -> list[Frame]:
        """Take a message of one of this module's topics, and return the frames that it completes."""
        if topic == RGB_IMAGE:
            return self._frames(self.pairer.add(RGB, stamp_ns(message), message))
        if topic == TOF_IMAGE and not self._wants_confidence:
            return self._add_tof(message, None)
        if topic in (TOF_IMAGE, TOF_CONFIDENCE):
            stream = TOF if topic == TOF_IMAGE else RGB
            return self._add_joined(self.confidence_pairer.add(stream, stamp_ns(message), message))
        if topic == TF_STATIC:
            self._transforms = self._transforms.updated(message)
        else:
            self._infos[topic] = message
        return []

    def flush(self) -> list[Frame]:
        """The frames that were waiting for a better partner, once the input has ended or paused."""
        return self._add_joined(self.confidence_pairer.flush()) + self._frames(self.pairer.flush())

    def _add_joined(self, joined: list[Pair]) -> list[Frame]:
        return [frame for confidence, tof, _ in joined for frame in self._add_tof(tof, confidence)]

    def _add_tof(self, tof: Any, confidence: Any) -> list[Frame]:
        return self._frames(self.pairer.add(TOF, stamp_ns(tof), (tof, confidence)))

    def _frames(self, pairs: list[Pair]) -> list[Frame]:
        infos = self._infos.get(RGB_INFO), self._infos.get(TOF_INFO)
        return [
            Frame(rgb, tof, *infos, confidence, self._transforms, skew_s) for rgb, (tof, confidence), skew_s in pairs
        ]
