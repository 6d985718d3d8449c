"""What the workers do with a frame: run the pipeline, publish what is subscribed, and account for the rest."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.pipeline.carrier import NothingToCarryError
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.outputs import BRING_UP_TOPICS, STATUS_TOPIC, Outputs
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.results import Result, Scene
from adads_ros.ros.message_types import MESSAGES
from adads_ros.ros.meters import Meter
from adads_ros.ros.publishers import Publishers
from adads_ros.ros.worker import Worker

_IDLE_PERIOD_S = 1.0
_ACTED_ON = ("depth/filtered", "points")


class Failure(NamedTuple):
    kind: type[Exception]
    message: str
    camera: str
    """Whose CameraInfo is missing, if that is the cause."""
    time_s: float


class Lack(NamedTuple):
    """The latest of an unbroken run of frames that had nothing in range."""

    message: str
    sees_far: bool
    """Whether the ToF said that it is too far, which shows that it works."""
    since_s: float


class Processor:
    """Whatever goes wrong costs one frame."""

    def __init__(self, pipeline: Pipeline, publishers: Publishers, warn: Callable[[str], None]) -> None:
        self.pipeline, self._publishers, self._warn = pipeline, publishers, warn
        self.worker = Worker(partial(self._attempt, self._process_pair), self._period_s)
        self.carrier = Worker(partial(self._attempt, self._process_colour), self._period_s)
        """With `output.rate: rgb` it publishes, while `worker` only renews the answer that is carried."""
        self.latency, self.inference, self.age = Meter(), Meter(), Meter()
        self._newest: Frame | None = None
        self._answered: Frame | None = None
        self.idle = False
        """Whether the last pair found no subscriber."""
        self.failure: Failure | None = None
        self.lack: Lack | None = None
        self.succeeded_s = float("-inf")
        self._lost: Counter[str] = Counter()

    @property
    def dropped(self) -> dict[str, int]:
        return {"overtaken": self.worker.overtaken, "stale": self._lost["stale"], "unusable": self._lost["unusable"]}

    def start(self) -> None:
        self.worker.start()
        self.carrier.start()

    def pause(self) -> None:
        self.worker.offer(None)
        self._newest = self._answered = self.lack = None
        self.pipeline.forget()

    def stop(self) -> None:
        self.worker.stop()
        self.carrier.stop()

    def offer(self, frame: Frame, *, carried: bool) -> None:
        # Without subscribers a pair is still checked now and then, so that the diagnostics can name a fault.
        checked_s = max(self.succeeded_s, self.failure.time_s if self.failure else self.succeeded_s)
        if not self.idle or frame.arrived_ns / 1e9 - checked_s > _IDLE_PERIOD_S or self._publishers.subscribed():
            self.worker.offer((frame, carried))

    def offer_colour(self, frame: Frame) -> None:
        self._newest = frame
        self.carrier.offer(())

    def _period_s(self) -> float:
        rate_hz = self.pipeline.settings.max_rate_hz
        return 1 / rate_hz if rate_hz else 0.0

    def _attempt(self, process: Callable[..., None], job: tuple[Any, ...]) -> None:
        try:
            process(*job)
        except Exception as error:  # keeping it would keep its traceback, and with that the memory that ran out
            text = " ".join(str(error).split())
            message = text if isinstance(error, AdadsError) else f"{type(error).__name__} in a frame: {text}"
            self._lost["stale" if isinstance(error, _StaleError) else "unusable"] += 1
            self.failure = Failure(type(error), message, getattr(error, "camera", ""), time.monotonic())
            self._warn(f"skipped a frame: {message}")

    def _process_pair(self, frame: Frame, carried: bool) -> None:
        pipeline, wanted = self.pipeline, self._publishers.subscribed()
        self.idle = not wanted
        self._check_age(frame)
        scene = pipeline.prepare(frame)
        self._note_lack(scene)
        self._publishers.publish(Outputs(pipeline, MESSAGES).of_scene(scene, wanted))
        if BRING_UP_TOPICS.keys() >= set(wanted):
            pipeline.check_calibration(scene)
        else:
            self._check_age(frame)
            result = pipeline.measure(scene) if carried else pipeline.estimate(scene)
            if not scene.lack:
                self.inference.add(result.inference_s)
            if carried:
                self.carrier.offer(())  # the newest colour frame may have found nothing to carry
            else:
                self._publish(result, frame, wanted)
        self.succeeded_s = time.monotonic()

    def _note_lack(self, scene: Scene) -> None:
        since_s = lack.since_s if (lack := self.lack) else time.monotonic()
        self.lack = Lack(scene.lack, bool(np.isposinf(scene.tof.depth).any()), since_s) if scene.lack else None

    def _process_colour(self) -> None:
        frame, wanted = self._newest, self._publishers.subscribed()
        if frame is None or frame is self._answered or BRING_UP_TOPICS.keys() >= set(wanted):
            return
        self._check_age(frame)
        with suppress(NothingToCarryError):  # `health` says so if it lasts
            result = self.pipeline.carry(self.pipeline.look(frame))
            self._answered = frame
            self._publish(result, frame, wanted)

    def _publish(self, result: Result, frame: Frame, wanted: list[str]) -> None:
        outputs = Outputs(self.pipeline, MESSAGES)
        self._publishers.publish(outputs.of_result(result, [topic for topic in wanted if topic not in _ACTED_ON]))
        if (acted_on := [topic for topic in wanted if topic in _ACTED_ON]) and (
            sure := self.pipeline.to_act_on(result)
        ):
            self._publishers.publish(outputs.of_result(sure, acted_on))
        latency_s = time.monotonic() - frame.arrived_ns / 1e9
        self.latency.add(latency_s)
        self.age.add(latency_s - result.scene.skew_s)
        if STATUS_TOPIC in wanted:
            status = outputs.status(result, latency_s=latency_s, dropped_frames=sum(self.dropped.values()))
            self._publishers.publish([(STATUS_TOPIC, status)])

    def _check_age(self, frame: Frame) -> None:
        if (age_s := time.monotonic() - frame.arrived_ns / 1e9) > self.pipeline.settings.max_age_s:
            raise _StaleError(f"it was stale after {age_s:.3f} s: raise max_age_s, or lower output.scale")


class _StaleError(AdadsError):
    pass
