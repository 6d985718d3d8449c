"""Input messages, in the order they arrive, gathered into frames."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from adads_ros.geometry.transforms import TransformTree
from adads_ros.pipeline.pairing import RGB, TOF, Pair, Pairer
from adads_ros.pipeline.rig_sources import needs_tf
from adads_ros.settings import Settings, SyncSettings
from adads_ros.stamps import stamp_ns

RGB_IMAGE, RGB_INFO = RGB, "rgb/camera_info"
TOF_IMAGE, TOF_INFO, TOF_CONFIDENCE = TOF, "tof/camera_info", "tof/confidence"
TF_STATIC, TF = "/tf_static", "/tf"

_CONFIDENCE_TOLERANCE_S = 0.005
_MAX_AWAITING = 30
_TF_PATIENCE_NS = 300_000_000
"""How long a frame waits for the transform at its stamps."""


@dataclass(frozen=True)
class Frame:
    """A pair of undecoded messages, and what was known of the cameras then. `tof` is None for colour by itself."""

    rgb: Any
    tof: Any
    rgb_info: Any = None
    tof_info: Any = None
    confidence: Any = None
    transforms: TransformTree = field(default_factory=TransformTree)
    skew_s: float = 0.0
    arrived_ns: int = 0
    """When the later image came, by the steady clock or by a recorder's."""
    run: int = 0
    """It changes whenever time starts again. Nothing is carried from one run to another."""

    def messages(self) -> dict[str, Any]:
        """What a driver would publish, by topic, with CameraInfo first so that the images find it."""
        infos = {RGB_INFO: self.rgb_info, TOF_INFO: self.tof_info}
        messages = {**infos, TOF_CONFIDENCE: self.confidence, RGB_IMAGE: self.rgb, TOF_IMAGE: self.tof}
        return {topic: message for topic, message in messages.items() if message is not None}


class Intake:
    """Caches CameraInfo and TF, and pairs the images. Decodes nothing, so it is quick."""

    def __init__(self, settings: Settings, make_pairer: Callable[[SyncSettings], Pairer] = Pairer) -> None:
        self._make_pairer, self.settings = make_pairer, settings
        self._infos: dict[str, Any] = {}
        self._transforms = TransformTree()
        self._frame_ids: tuple[str, str] | None = None
        self._pair_by(settings.sync, earlier_runs=0)

    def apply(self, settings: Settings) -> None:
        if settings.sync != self.settings.sync:
            self._pair_by(settings.sync, earlier_runs=self.run + 1)
        self.settings = settings

    def restart(self) -> None:
        """Drop the waiting images. CameraInfo and TF stay."""
        self._pair_by(self.settings.sync, earlier_runs=self.run + 1)

    def _pair_by(self, sync: SyncSettings, earlier_runs: int) -> None:
        self.pairer, self._earlier_runs = self._make_pairer(sync), earlier_runs
        close = SyncSettings(tolerance_s=_CONFIDENCE_TOLERANCE_S, queue_size=sync.queue_size)
        self.confidence_pairer = Pairer(close, lead=TOF_IMAGE, partner=TOF_CONFIDENCE)
        self._awaiting_tf: deque[Frame] = deque()

    @property
    def run(self) -> int:
        """That of the frames that are made now."""
        return self._earlier_runs + self.pairer.jumps

    def forget_joints(self) -> None:
        """Drop what /tf has said, as tf2 does when time starts again. /tf_static stays."""
        self._transforms = TransformTree(
            {child: link for child, link in self._transforms.links.items() if not link.stamps_ns}
        )

    @property
    def carries(self) -> bool:
        """Whether each colour frame also comes out by itself. Without stamps an answer's age would be unknown."""
        return self.settings.output.rate == "rgb" and not self.pairer.is_repeating(RGB_IMAGE)

    @property
    def follows_tf(self) -> bool:
        """False while the pose is known without /tf."""
        return needs_tf(self.settings.tof) and not (self._frame_ids and self._transforms.is_static(*self._frame_ids))

    def add(self, topic: str, message: Any, arrived_ns: int | None = None) -> list[Frame]:
        """Take a message of one of this module's topics, and return the frames that it completes."""
        now_ns = time.monotonic_ns() if arrived_ns is None else arrived_ns
        if topic == RGB_IMAGE:
            self._hold(self.pairer.add(topic, stamp_ns(message), message, now_ns))
        elif topic == TOF_IMAGE and self.settings.tof.confidence == "none":
            self._add_tof([Pair(message, None, 0.0, now_ns)])
        elif topic in (TOF_IMAGE, TOF_CONFIDENCE):
            self._add_tof(self.confidence_pairer.add(topic, stamp_ns(message), message, now_ns))
        elif topic in (TF_STATIC, TF):
            self._transforms = self._transforms.updated(message, static=topic == TF_STATIC)
        else:
            self._infos[topic] = message
        is_alone = topic == RGB_IMAGE and self.carries and self.pairer.jumped_first != TOF_IMAGE  # or of the last run
        return ([self.frame_of(message, None, now_ns)] if is_alone else []) + self._released(now_ns)

    def flush(self, now_ns: float = math.inf) -> list[Frame]:
        """The frames that have waited long enough for a nearer partner or a transform. By default, all of them."""
        self._add_tof(self.confidence_pairer.flush(now_ns))
        self._hold(self.pairer.flush(now_ns))
        return self._released(now_ns)

    def frame_of(self, rgb: Any, tof: Any, arrived_ns: int = 0) -> Frame:
        """Images, with what is known of their cameras now."""
        infos = self._infos.get(RGB_INFO), self._infos.get(TOF_INFO)
        return Frame(rgb, tof, *infos, transforms=self._transforms, arrived_ns=arrived_ns, run=self.run)

    def _released(self, now_ns: float) -> list[Frame]:
        frames = []
        while self._awaiting_tf and not self._must_wait(self._awaiting_tf[0], now_ns):
            frames.append(replace(self._awaiting_tf.popleft(), transforms=self._transforms))
        return frames

    def _must_wait(self, frame: Frame, now_ns: float) -> bool:
        crowded = len(self._awaiting_tf) > max(self.pairer.settings.queue_size, _MAX_AWAITING)
        if crowded or not needs_tf(self.settings.tof) or now_ns - frame.arrived_ns > _TF_PATIENCE_NS:
            return False
        self._frame_ids = frame.rgb.header.frame_id, frame.tof.header.frame_id
        rgb_ns = stamp_ns(frame.rgb)
        return self._transforms.is_awaited(*self._frame_ids, rgb_ns, rgb_ns + round(frame.skew_s * 1e9))

    def _add_tof(self, with_confidence: list[Pair]) -> None:
        for tof, confidence, _, arrived_ns in with_confidence:
            self._hold(self.pairer.add(TOF_IMAGE, stamp_ns(tof), (tof, confidence), arrived_ns))

    def _hold(self, pairs: list[Pair]) -> None:
        self._awaiting_tf.extend(
            replace(self.frame_of(rgb, tof, arrived_ns), confidence=confidence, skew_s=skew_s)
            for (tof, confidence), rgb, skew_s, arrived_ns in pairs
        )
