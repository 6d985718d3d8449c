"""What the workers do with a frame: run the pipeline, publish what is subscribed, and account for the rest."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.pipeline.carrier import NothingToCarryError
from adads_ros.pipeline.intake import Frame, Intake
from adads_ros.pipeline.outputs import BRING_UP_TOPICS, STATUS_TOPIC, Outputs
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.scenes import Scene
from adads_ros.pipeline.stream import Stream
from adads_ros.ros.message_types import MESSAGES
from adads_ros.ros.meters import Meter
from adads_ros.ros.publishers import Publishers
from adads_ros.ros.worker import Worker

_IDLE_PERIOD_S = 1.0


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


class _Job(NamedTuple):
    """A frame with the stream that it came in, whatever has been reset or set since."""

    stream: Stream
    frame: Frame
    carried: bool


class Processor:
    """Whatever goes wrong costs one frame. Only the executor's thread offers frames."""

    def __init__(self, pipeline: Pipeline, publishers: Publishers, intake: Intake, warn: Callable[[str], None]) -> None:
        self._pipeline, self._publishers, self._intake, self._warn = pipeline, publishers, intake, warn
        self._outputs = Outputs(MESSAGES)
        self.worker = Worker(partial(self._attempt, self._process_pair), self._period_s)
        self.carrier = Worker(partial(self._attempt, self._process_colour), self._period_s)
        """With `output.rate: rgb` it publishes, while `worker` only renews the answer that is carried."""
        self.latency, self.inference, self.age = Meter(), Meter(), Meter()
        self._finished_colour: _Job | None = None
        self.idle = False
        """Whether the last pair found no subscriber."""
        self.failure: Failure | None = None
        self.lack: Lack | None = None
        self.succeeded_s = float("-inf")
        self._lost = {"stale": 0, "unusable": 0}

    @property
    def dropped(self) -> dict[str, int]:
        return {"overtaken": self.worker.overtaken + self.carrier.overtaken, **self._lost}

    def pause(self) -> None:
        self.worker.offer(None)
        self.lack = None

    def stop(self) -> None:
        self.worker.stop()
        self.carrier.stop()

    def offer(self, frame: Frame) -> None:
        job = _Job(self._pipeline.stream_for(frame), frame, self._intake.carries)
        # Without subscribers a pair is still checked now and then, so that the diagnostics can name a fault.
        checked_s = max(self.succeeded_s, self.failure.time_s if self.failure else self.succeeded_s)
        if frame.tof is None:
            self.carrier.offer(job)
        elif not self.idle or frame.arrived_ns / 1e9 - checked_s > _IDLE_PERIOD_S or self._publishers.subscribed():
            self.worker.offer(job)

    def _period_s(self) -> float:
        rate_hz = self._pipeline.settings.max_rate_hz
        return 1 / rate_hz if rate_hz else 0.0

    def _attempt(self, process: Callable[[_Job], None], job: _Job) -> None:
        try:
            process(job)
        except Exception as error:  # keeping it would keep its traceback, and with that the memory that ran out
            text = " ".join(str(error).split())
            message = text if isinstance(error, AdadsError) else f"{type(error).__name__} in a frame: {text}"
            self._lost["stale" if isinstance(error, _StaleError) else "unusable"] += 1
            self.failure = Failure(type(error), message, getattr(error, "camera", ""), time.monotonic())
            self._warn(f"skipped a frame: {message}")

    def _process_pair(self, job: _Job) -> None:
        stream, wanted = job.stream, self._publishers.subscribed()
        self.idle = not wanted
        _check_age(job)
        scene = stream.prepare(job.frame)
        assert isinstance(scene, Scene)
        self._note_lack(scene)
        if self._is_current(job):
            self._publishers.publish(self._outputs.of_scene(scene, wanted))
        if not BRING_UP_TOPICS.keys() >= set(wanted):
            _check_age(job)
            result = stream.measure(scene) if job.carried else stream.answer(scene)
            if not scene.lack:
                self.inference.add(result.inference_s)
            if job.carried:
                self.carrier.repeat()  # the newest colour frame may have found nothing to carry
            else:
                self._publish(result, job, wanted)
        self.succeeded_s = time.monotonic()

    def _note_lack(self, scene: Scene) -> None:
        since_s = lack.since_s if (lack := self.lack) else time.monotonic()
        self.lack = Lack(scene.lack, bool(np.isposinf(scene.tof.depth).any()), since_s) if scene.lack else None

    def _process_colour(self, job: _Job) -> None:
        if job is self._finished_colour:
            return
        self._finished_colour, wanted = job, self._publishers.subscribed()
        if BRING_UP_TOPICS.keys() >= set(wanted) or not self._is_current(job):
            return
        _check_age(job)
        try:
            self._publish(job.stream.answer(job.stream.prepare(job.frame)), job, wanted)
        except NothingToCarryError:  # the next measurement brings it up again, and `health` says so if that lasts
            self._finished_colour = None

    def _is_current(self, job: _Job) -> bool:
        return job.frame.run == self._intake.run

    def _publish(self, result: Result, job: _Job, wanted: list[str]) -> None:
        if not self._is_current(job):
            self._lost["stale"] += 1
            return
        self._publishers.publish(self._outputs.of_result(result, wanted))
        latency_s = time.monotonic() - job.frame.arrived_ns / 1e9
        self.latency.add(latency_s)
        self.age.add(latency_s - result.scene.skew_s)
        if STATUS_TOPIC in wanted:
            status = self._outputs.status(result, latency_s=latency_s, dropped_frames=sum(self.dropped.values()))
            self._publishers.publish([(STATUS_TOPIC, status)])


def _check_age(job: _Job) -> None:
    if (age_s := time.monotonic() - job.frame.arrived_ns / 1e9) > job.stream.settings.max_age_s:
        raise _StaleError(f"it was stale after {age_s:.3f} s: raise max_age_s, or lower output.scale")


class _StaleError(AdadsError):
    pass
