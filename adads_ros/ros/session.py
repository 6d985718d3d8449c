"""All that lives from `configure` to `cleanup`: messages in, pairs to the worker, outputs out."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode

from adads_ros.errors import AdadsError
from adads_ros.pipeline.intake import RGB_IMAGE, Frame, Intake
from adads_ros.pipeline.process import Model, Pipeline
from adads_ros.ros.inputs import Inputs
from adads_ros.ros.meters import Meter
from adads_ros.ros.processor import Processor
from adads_ros.ros.publishers import Publishers
from adads_ros.ros.sync import make_pairer
from adads_ros.settings import FIXED_ONCE_CONFIGURED, Settings

PAUSE_S = 0.05
"""How long a ToF frame waits for a nearer colour frame, once those have stopped coming."""


class Session:
    def __init__(self, node: LifecycleNode, settings: Settings, model: Model, warn: Callable[[str], None]) -> None:
        self.active = False
        self.intake = Intake(settings, make_pairer)
        self.inputs = Inputs(node, settings, self._receive)
        self.pairs = Meter()
        """Each pair's skew."""
        self._publishers = Publishers(node)
        self.processor = Processor(Pipeline(settings, model), self._publishers, warn)
        self.processor.worker.start()

    @property
    def settings(self) -> Settings:
        return self.processor.pipeline.settings

    def advertise(self) -> None:
        self._publishers.open()

    def activate(self) -> None:
        self.intake.restart(self.settings.sync)
        self.pairs = Meter()
        self.inputs.open()
        self.active = True

    def deactivate(self) -> None:
        self.active = False
        self.inputs.close()
        self.processor.worker.offer(None)

    def close(self) -> None:
        self.deactivate()
        self._publishers.close()
        self.processor.worker.stop()

    def apply(self, settings: Settings) -> None:
        """Use these settings from the next frame on, or refuse them and change nothing."""
        old, new = self.settings.values(), settings.values()
        if fixed := [name for name in FIXED_ONCE_CONFIGURED if old[name] != new[name]]:
            raise AdadsError(f"{fixed[0]} is read on configure: deactivate and clean up the node, then set it")
        pipeline = Pipeline(settings, self.processor.pipeline.upsampler)
        if settings.sync != self.settings.sync:
            self.intake.restart(settings.sync)
        self.processor.pipeline = pipeline

    def flush_if_paused(self) -> None:
        if self.active and self.inputs.meters[RGB_IMAGE].silent_s > PAUSE_S:
            self._offer(self.intake.flush(), max(meter.last_s for meter in self.inputs.meters.values()))

    def _receive(self, topic: str, message: Any) -> None:
        self._offer(self.intake.add(topic, message), time.monotonic())

    def _offer(self, frames: list[Frame], arrived_s: float) -> None:
        for frame in frames:
            self.pairs.add(frame.skew_s)
            self.processor.offer(frame, arrived_s)
