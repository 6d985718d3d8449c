"""A graph run by ONNX Runtime, on the CPU, CUDA or TensorRT."""

import hashlib
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from adads_ros.errors import AdadsError
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.inference.per_size import PerSize, in_preparation
from adads_ros.inference.signature import FREE_SIZES, Sizes, estimate_of

PROVIDERS = {
    "onnxruntime": "CPUExecutionProvider",
    "onnxruntime-cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
_BUILDING = "building a TensorRT engine, which takes minutes unless it is cached,"
_MOST_THREADS = 8  # by default. The networks' layers are too small to share among more


@dataclass(frozen=True)
class OnnxGraph:
    serialised: bytes
    tensors: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The initialisers that it names and does not hold."""
    sizes: Sizes | None = None
    """The only ones that it takes."""

    def digest(self) -> str:
        digest = hashlib.sha256(self.serialised)
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].tobytes())
        return digest.hexdigest()


class OnnxBackend:
    def __init__(self, graph: OnnxGraph, name: str = "onnxruntime", device: str = "cpu", threads: int = 0) -> None:
        if PROVIDERS[name] not in onnxruntime.get_available_providers():
            raise AdadsError(f"backend `{name}` needs a build of ONNX Runtime with {PROVIDERS[name]} (onnxruntime-gpu)")
        onnxruntime.disable_telemetry_events()
        self.name, self.device = name, device
        self._graph, self._threads = graph, threads or default_threads()
        self._initialisers = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in graph.tensors.values()]
        self._sessions = PerSize(self._open, _BUILDING if name == "tensorrt" else "preparing the model")

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate:
        return estimate_of(*self._sessions.get(*rgb.shape[:2], *tof.shape).run(None, {"rgb": rgb, "tof": tof}))

    def _open(self, *sizes: int) -> Any:
        """Fixing the sizes turns all the geometry into constants."""
        if (fixed := self._graph.sizes) and sizes != (*fixed[0], *fixed[1]):
            wanted, given = ("{1}x{0} from {3}x{2}".format(*each) for each in ((*fixed[0], *fixed[1]), sizes))
            raise AdadsError(f"this graph makes only {wanted}, and is asked for {given}: export it without --size")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 3
        options.enable_mem_pattern = options.enable_mem_reuse = False  # its plan takes thrice the arena's memory
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores free between frames
        options.add_session_config_entry("session.dynamic_block_base", "4")  # or a busy core holds the others up
        for name, size in zip((name for axes in FREE_SIZES.values() for name in axes.values()), sizes, strict=True):
            options.add_free_dimension_override_by_name(name, size)
        options.add_external_initializers(list(self._graph.tensors), self._initialisers)
        chosen = providers(self.name, int(self.device.partition(":")[2] or 0), self._graph, sizes)
        if self.name == "tensorrt":  # an old ONNX Runtime stops every Python thread meanwhile, so say it first
            logging.getLogger(__name__).warning(in_preparation())
        session = onnxruntime.InferenceSession(self._graph.serialised, options, chosen)
        if PROVIDERS[self.name] not in session.get_providers():
            raise AdadsError(f"backend `{self.name}` did not start: ONNX Runtime could not load {PROVIDERS[self.name]}")
        session.disable_fallback()
        if self.device != "cpu":  # the first run chooses kernels, and builds the engines whose shapes were still open
            session.run(None, {"rgb": np.zeros((*sizes[:2], 3), np.uint8), "tof": np.ones(sizes[2:], np.float32)})
        return session


def default_threads() -> int:
    """ONNX Runtime's own choice would ignore OMP_NUM_THREADS, `taskset` and a container's quota."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return (int(stated) if stated.isdecimal() else 0) or min(cv2.getNumberOfCPUs(), _MOST_THREADS)


def providers(name: str, index: int, graph: OnnxGraph, sizes: tuple[int, ...]) -> list[tuple[str, dict[str, Any]]]:
    """ONNX Runtime's, in order. CUDA runs whatever TensorRT declines. TF32's ten bits cannot hold a millimetre."""
    if name == "onnxruntime":
        return [(PROVIDERS[name], {})]
    cuda = PROVIDERS["onnxruntime-cuda"], {"device_id": index, "use_tf32": 0}
    if name != "tensorrt":
        return [cuda]
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # ONNX Runtime has no option for TensorRT's use of it
    # Its own key leaves out the weights, the sizes and its version, and an engine of others would be used.
    key = hashlib.sha256(f"{graph.digest()} {sizes} {onnxruntime.__version__}".encode()).hexdigest()[:20]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "adads_ros", "tensorrt", key)
    cache.mkdir(parents=True, exist_ok=True)
    options = {"device_id": index, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    return [(PROVIDERS[name], options), cuda]
