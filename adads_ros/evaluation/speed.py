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
from adads_ros.evaluation.baselines import classical, registered
from adads_ros.evaluation.moving_scene import RATE_HZ, TICKS_A_TOF_FRAME, moving_frame
from adads_ros.geometry.transforms import pose_matrix
from adads_ros.inference.onnx_backend import default_threads
from adads_ros.inference.sharpening import model_input
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.messages import Messages
from adads_ros.pipeline.outputs import Outputs
from adads_ros.pipeline.process import Pipeline, load_upsampler
from adads_ros.pipeline.results import Result
from adads_ros.settings import Settings

WARM_UPS = 2
WHOLE_PATH, PEER, PRODUCT = "whole path", "registration and a filter", "1536² matrix product"
TOPICS = ["depth/camera_info", "depth/image", "uncertainty/image", "points"]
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
        self._in_a_rig, self._tof_size = settings.updated({"tof.registered": False, "tof.pose": _BESIDE}), tof_size
        self.upsampler = load_upsampler(settings)
        self._first_stage = load_upsampler(settings.updated({"second_stage": False}))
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

    def zones_cpu_s(self, size: tuple[int, int], rate: str) -> float:
        """CPU time for a second of a 30 Hz camera beside a 10 Hz ToF of 8x8 zones, at this `output.rate`."""
        pipeline = Pipeline(self._in_a_rig.updated({"output.rate": rate}), self.upsampler)
        frames = [moving_frame(Messages(), *size, tick, (8, 8)) for tick in range(RATE_HZ + TICKS_A_TOF_FRAME)]
        for tick, frame in enumerate(frames):
            if tick == TICKS_A_TOF_FRAME:  # the first ones warm it up
                started_s = time.process_time()
            if not tick % TICKS_A_TOF_FRAME:
                _read(pipeline(frame))
            elif rate == "rgb":
                _read(pipeline(replace(frame, tof=None)))
        return time.process_time() - started_s

    def _jobs(self, frame: Frame) -> dict[str, Callable[[], object]]:
        pipeline, outputs = Pipeline(self._in_a_rig, self.upsampler), Outputs(Messages())
        result = pipeline(frame)
        rgb, pair, camera = result.scene.view.rgb, result.scene.pair, result.scene.view.camera
        guide, cells, _, _ = model_input(pair, align=False)
        model, first_stage = (each.for_sensor(cells.shape) for each in (self.upsampler, self._first_stage))
        carrying = Pipeline(self._in_a_rig.updated({"output.rate": "rgb"}), self.upsampler)
        carrying(frame)
        later = replace(moving_frame(Messages(), *camera.size, 2, self._tof_size), tof=None)
        coarse = camera.resized(*pair.depth.shape[::-1])

        def peer() -> Array:
            depth = classical(rgb, registered(pair.depth, coarse, coarse, pose_matrix(_BESIDE)))
            return np.dstack([*(axis * depth for axis in camera.rays), depth])

        return {
            WHOLE_PATH: lambda: _read(pipeline(frame)),
            **({PEER: peer} if hasattr(cv2, "ximgproc") else {}),
            "decode": lambda: pipeline.stream.prepare(frame),
            **({"alignment": lambda: find_alignment(guide, cells)} if model.align else {}),
            "model": lambda: model.run(guide, cells),
            "model, first stage alone": lambda: first_stage.run(guide, cells),
            "filtered depth": lambda: replace(result).filtered,
            "cloud and messages": lambda: list(outputs.of_result(replace(result), TOPICS)),
            "carried frame": lambda: _read(carrying(later)),
            PRODUCT: lambda: self._matrix @ self._matrix,
        }


def _read(result: Result) -> tuple[Array, Array]:
    return result.filtered, result.cloud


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
