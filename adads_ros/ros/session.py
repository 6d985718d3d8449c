"""All that lives from `configure` to `cleanup`: messages in, pairs to the worker, outputs out."""

import itertools
import time
from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode

from adads_ros.errors import AdadsError
from adads_ros.inference.estimate import AnyModel
from adads_ros.pipeline.intake import RGB_INFO, TOF_INFO, Frame, Intake
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.rig_sources import topic_warning
from adads_ros.ros.inputs import Inputs
from adads_ros.ros.meters import Meter
from adads_ros.ros.processor import Processor
from adads_ros.ros.publishers import Publishers
from adads_ros.ros.sync import make_pairer
from adads_ros.settings import FIXED_ONCE_CONFIGURED, Settings

TICK_S = 0.05
_TICKS_A_DISCOVERY = 5


class Session:
    def __init__(self, node: LifecycleNode, settings: Settings, model: AnyModel, warn: Callable[[str], None]) -> None:
        self.active, self._ticks = False, itertools.count()
        self.intake = Intake(settings, make_pairer)
        self.inputs = Inputs(node, settings, self._receive)
        self.pairs = Meter()
        """Each pair's skew."""
        self.publishers = Publishers(node)
        self.pipeline = Pipeline(settings, model, warn)
        self.processor = Processor(self.pipeline, self.publishers, self.intake, warn)

    @property
    def settings(self) -> Settings:
        return self.pipeline.settings

    def activate(self) -> None:
        self.pairs = Meter()
        self.inputs.open()
        self.inputs.follow_tf(self.intake.follows_tf)
        self.active = True

    def deactivate(self) -> None:
        self.active = False
        self.inputs.close()
        self.intake.restart()
        self.processor.pause()

    def close(self) -> None:
        self.deactivate()
        self.publishers.close()
        self.processor.stop()

    def apply(self, settings: Settings) -> None:
        """Use these settings from the next frame on, or refuse them and change nothing."""
        old, new = self.settings.values(), settings.values()
        if fixed := [name for name in FIXED_ONCE_CONFIGURED if old[name] != new[name]]:
            raise AdadsError(f"{fixed[0]} is read on configure: deactivate and clean up the node, then set it")
        stream = self.pipeline.stream.with_settings(settings)
        self.intake.apply(settings)
        self.pipeline.stream = stream

    def tick(self) -> None:
        """Release the frames that have waited long enough, and listen to /tf only while it may matter."""
        if self.active:
            self._offer(self.intake.flush(time.monotonic_ns()))
            self.inputs.follow_tf(self.intake.follows_tf)
            if next(self._ticks) % _TICKS_A_DISCOVERY == 0:
                self.inputs.follow_publishers()

    def _receive(self, topic: str, message: Any) -> None:
        if topic in (RGB_INFO, TOF_INFO):
            camera = topic.partition("/")[0]
            image = self.inputs.name(f"{camera}/image")
            if warning := topic_warning(camera, image, message, getattr(self.settings, camera)):
                self.pipeline.warn(warning)
        self._offer(self.intake.add(topic, message))

    def _offer(self, frames: list[Frame]) -> None:
        for frame in frames:
            if frame.tof is not None:
                self.pairs.add(frame.skew_s)
            self.processor.offer(frame)
