"""What a frame costs on this machine, beside peers that are timed in the same run."""

import platform
import re
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from adads_ros.alignment.displacement import find_alignment
from adads_ros.evaluation.baselines import classical
from adads_ros.evaluation.moving_scene import moving_frame
from adads_ros.inference.estimate import AnyModel, DepthEstimate
from adads_ros.inference.onnx_backend import default_threads
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.messages import Messages
from adads_ros.pipeline.outputs import RESULT_TOPICS, Outputs
from adads_ros.pipeline.process import Pipeline, load_upsampler
from adads_ros.settings import Settings

WARM_UPS = 2
PRODUCT = "1536² matrix product"
TOPICS = [topic for topic in RESULT_TOPICS if "preview" not in topic and "filtered" not in topic]
_BESIDE = (0.04, 0.01, 0.0, 0.0, 0.0, 0.0175, 1.0)  # 4 cm aside, and rolled by two degrees


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p95_ms: float
    products: float
    """The median, in matrix products."""


@dataclass(frozen=True)
class Cost:
    width: int
    height: int
    steps: dict[str, Timing]
    peak_memory_mb: float
    """Of the whole process so far, which also holds the peers."""


class Bench:
    def __init__(self, settings: Settings, tof_size: tuple[int, int] | None = None) -> None:
        settings, self._tof_size = settings.updated({"tof.registered": True}), tof_size
        self.upsampler = load_upsampler(settings)
        self._calibration = load_upsampler(settings.updated({"second_stage": False}))
        self._pipeline = Pipeline(settings, self.upsampler)
        self._matrix = np.ones((1536, 1536), np.float32)
        cv2.setNumThreads(settings.threads or default_threads())

    def describe(self) -> dict[str, str | int]:
        chosen = self.upsampler.for_sensor(self._tof_size[::-1]) if self._tof_size else self.upsampler
        model, device, backend = chosen.name, chosen.device, chosen.backend
        processor = processor_name(device)
        return {
            "model": model,
            "device": device,
            "backend": backend,
            "threads": cv2.getNumThreads(),
            "processor": processor,
        }

    def costs(self, sizes: Sequence[tuple[int, int]], repeats: int) -> Iterator[Cost]:
        """Smallest first, so that the peak memory so far is that size's own."""
        for width, height in sorted(sizes, key=np.prod):
            yield Cost(
                width,
                height,
                time_jobs(self._jobs(moving_frame(Messages(), width, height, 0, self._tof_size)), repeats),
                _peak_memory_mb(),
            )

    def _jobs(self, frame: Frame) -> dict[str, Callable[[], object]]:
        pipeline, outputs = self._pipeline, Outputs(Messages())
        result = pipeline(frame)
        rgb, depth = result.scene.grid_rgb, result.scene.grid.depth
        rig = {"tof.registered": False, "tof.pose": _BESIDE}
        unaligned = pipeline.settings.updated({"align": False})  # alignment is timed with the model, and by itself
        registered, in_a_rig = (Pipeline(unaligned.updated(each), _Once(self.upsampler)) for each in ({}, rig))
        carrying = Pipeline(pipeline.settings.updated({"output.rate": "rgb"}), self.upsampler)
        carrying(frame)
        later = replace(moving_frame(Messages(), *result.scene.view.camera.size, 2, self._tof_size), tof=None)
        return {
            "decode": lambda: pipeline.stream.prepare(frame),
            "model": lambda: self.upsampler(rgb, depth),
            "cloud and messages": lambda: list(outputs.of_result(replace(result), TOPICS)),
            "filtered depth": lambda: replace(result).filtered,
            "whole frame": lambda: list(outputs.of_result(pipeline(frame), TOPICS)),
            "all but the model": lambda: list(outputs.of_result(registered(frame), TOPICS)),
            "the same, in a rig": lambda: list(outputs.of_result(in_a_rig(frame), TOPICS)),
            "carried frame": lambda: carrying(later),
            "the same, with messages": lambda: list(outputs.of_result(carrying(later), TOPICS)),
            "alignment": lambda: find_alignment(rgb, depth),
            "model, calibration alone": lambda: self._calibration(rgb, depth),
            **({"fast global smoother": lambda: classical(rgb, depth)} if hasattr(cv2, "ximgproc") else {}),
            PRODUCT: lambda: self._matrix @ self._matrix,
        }


class _Once:
    """Repeats a model's first answer, so that only what is around it is timed."""

    def __init__(self, model: AnyModel) -> None:
        self._model = model
        self._answer: DepthEstimate | None = None

    def __call__(self, rgb: np.ndarray, depth: np.ndarray) -> DepthEstimate:
        self._answer = self._answer or self._model(rgb, depth)
        return self._answer


def time_jobs(
    jobs: Mapping[str, Callable[[], object]], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, Timing]:
    """Each job runs in bursts, as it would on a stream. The bursts take turns, so a busy spell slows all alike."""
    times_ms: dict[str, list[float]] = {name: [] for name in jobs}
    for burst in np.array_split(range(repeats), min(repeats, 5)):
        for name, job in jobs.items():
            for index in range(-WARM_UPS, len(burst)):
                started_s = clock()
                job()
                if index >= 0:
                    times_ms[name].append(1e3 * (clock() - started_s))
    medians = {name: float(np.median(times)) for name, times in times_ms.items()}
    return {
        name: Timing(medians[name], float(np.percentile(times, 95)), medians[name] / medians[PRODUCT])
        for name, times in times_ms.items()
    }


def processor_name(device: str = "cpu") -> str:
    if device != "cpu" and (torch := sys.modules.get("torch")):
        return str(torch.cuda.get_device_name(device))
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", facts.read_text()) if facts.exists() else None
    return named[1] if named else platform.machine()


def _peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
