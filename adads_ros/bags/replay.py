"""A bag through the node's pipeline, into another bag. One thread reads, one runs the model and one writes."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from adads_ros.bags.destinations import Destinations
from adads_ros.bags.frames import FrameSource
from adads_ros.bags.overlap import read_ahead, write_behind
from adads_ros.bags.recording import Entry
from adads_ros.bags.rig_check import RigChecker
from adads_ros.bags.types import TF_MESSAGE, bag_messages
from adads_ros.bags.video import Video, write_video
from adads_ros.bags.writer import BagWriter, write_bag
from adads_ros.decoding.image_files import write_ply, write_png
from adads_ros.errors import AdadsError
from adads_ros.pipeline.outputs import STATUS_TOPIC, TOPICS, Outputs
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.scenes import ColourScene, Scene
from adads_ros.pipeline.stream import Stream

NODE = "/adads"
# Copied messages travel with the next frame, or a fast /tf would use up the read-ahead. These bound their wait.
_MAX_IMAGES, _MAX_COPIES = 8, 1000


@dataclass(frozen=True)
class Outcome:
    frames: int
    interrupted: bool


@dataclass
class _Step:
    """The messages to copy, and then the frame that follows them, if any."""

    copies: list[Entry] = field(default_factory=list)
    stream: Stream | None = None
    scene: ColourScene | None = None
    result: Result | None = None
    recorded_ns: int = 0
    latency_s: float = 0.0
    dropped_frames: int = 0


def replay(source: FrameSource, pipeline: Pipeline, destinations: Destinations) -> Outcome:
    """Ctrl-C ends the bag after the frames that are done."""
    interrupted, rig = True, RigChecker()
    with ExitStack() as stack:
        bag = video = None
        if destinations.bag:
            bag = stack.enter_context(write_bag(destinations.bag, destinations.files, compress=destinations.compress))
        if destinations.video:
            video = stack.enter_context(write_video(destinations.video, destinations.files))
        sink = _Sink(source, destinations, bag, video)
        with (
            write_behind() as later,
            closing(read_ahead(_steps(source, pipeline, _copied_topics(source, destinations)))) as steps,
            source.progress_bar() as progress,
            suppress(KeyboardInterrupt),
        ):
            for step in steps:
                _answer(step, source)
                if isinstance(step.scene, Scene) and step.result is not None:
                    rig.add(step.scene)
                later(sink.write, step)
                progress.update(step.scene is not None)
            interrupted = False
        if not sink.frames:
            raise KeyboardInterrupt if interrupted else source.nothing_usable()
    source.warnings += rig.warnings
    return Outcome(sink.frames, interrupted)


def _copied_topics(source: FrameSource, destinations: Destinations) -> set[str]:
    kept = set(source.inputs.values()) if destinations.keep_inputs else set()
    if clash := kept & {f"{NODE}/{topic}" for topic in destinations.topics}:
        raise AdadsError(f"--keep-inputs cannot keep {min(clash)}, which is an output too")
    return kept | set(source.finder.of_type([TF_MESSAGE]))


def _steps(source: FrameSource, pipeline: Pipeline, copied: set[str]) -> Iterator[_Step]:
    step, images = _Step(), 0
    for item in source.read(copied):
        if not isinstance(item, Entry):
            started = time.perf_counter()
            with source.rejecting():
                step.stream = pipeline.stream_for(item)
                step.scene = step.stream.prepare(item)
            step.latency_s = time.perf_counter() - started
            step.recorded_ns, step.dropped_frames = item.arrived_ns, source.rejected
        elif item.topic in copied:
            step.copies.append(item)
            images += hasattr(item.message, "data")
        if step.scene is not None or images >= _MAX_IMAGES or len(step.copies) >= _MAX_COPIES:
            yield step
            step, images = _Step(), 0
    yield step


def _answer(step: _Step, source: FrameSource) -> None:
    if step.stream and step.scene:
        started = time.perf_counter()
        with source.rejecting():
            step.result = step.stream.answer(step.scene)
        step.latency_s += time.perf_counter() - started


class _Sink:
    def __init__(
        self, source: FrameSource, destinations: Destinations, bag: BagWriter | None, video: Video | None
    ) -> None:
        self._input_topics, self._to, self._bag, self._video = source.bag.topics, destinations, bag, video
        self._outputs = Outputs(bag_messages())
        self.frames = 0

    def write(self, step: _Step) -> None:
        if self._bag:
            self._write_messages(self._bag, step)
        if step.result is not None:
            self._write_files(step.result)
            self.frames += 1

    def _write_messages(self, bag: BagWriter, step: _Step) -> None:
        for topic, time_ns, message in step.copies:
            bag.write(topic, self._input_topics[topic].type, time_ns, message)
        if step.result is None:
            return
        result, wanted = step.result, self._to.topics
        messages = list(self._outputs.of_scene(step.scene, wanted)) if isinstance(step.scene, Scene) else []
        messages += self._outputs.of_result(result, wanted)
        if STATUS_TOPIC in wanted:
            status = self._outputs.status(result, latency_s=step.latency_s, dropped_frames=step.dropped_frames)
            messages.append((STATUS_TOPIC, status))
        for topic, message in messages:
            bag.write(f"{NODE}/{topic}", TOPICS[topic], step.recorded_ns, message)

    def _write_files(self, result: Result) -> None:
        if self._video:
            self._video.add(result)
        if not self.frames:
            self._to.remove_earlier_frames()
        stem = f"{self.frames:06d}_{result.scene.colour.stamp_ns}"
        if self._to.png_folder is not None:
            images = {"rgb": result.scene.view.rgb, "depth": result.depth, "uncertainty": result.uncertainty}
            for name, pixels in images.items():
                with self._to.files.writing(self._to.png_folder / f"{stem}_{name}.png") as partial:
                    write_png(partial, pixels)
        if self._to.ply_folder is not None:
            with self._to.files.writing(self._to.ply_folder / f"{stem}_points.ply") as partial:
                write_ply(partial, result.cloud)
