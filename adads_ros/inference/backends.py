"""The engines that can run a `FrameGraph`, and the choice among them."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch

from adads_ros.errors import AdadsError, needs_extra
from adads_ros.inference.cuda_graph import CudaGraphBackend
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.inference.graph import FREE_SIZES, FrameGraph, Sizes, estimate_of, to_onnx
from adads_ros.inference.per_size import PerSize

PROVIDERS = {
    "onnxruntime": "CPUExecutionProvider",
    "onnxruntime-cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
NAMES = ("auto", "torch", *PROVIDERS)
TOLERANCE = 1e-3  # a millimetre a metre, on 99% of pixels

_log = logging.getLogger(__name__)


class Backend(Protocol):
    name: str
    device: str

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate: ...


class TorchBackend:
    name = "torch"

    def __init__(self, graph: FrameGraph, device: torch.device, half: bool = False) -> None:
        self.device, self._device, self._half = str(device), device, half
        self._graph = graph.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate:
        inputs = [torch.tensor(array) for array in (rgb, tof)]
        on_gpu = self._device.type == "cuda"
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=self._half):
            if on_gpu:
                inputs = [tensor.pin_memory().to(self._device, non_blocking=True) for tensor in inputs]
            outputs = [tensor.to("cpu", non_blocking=on_gpu) for tensor in self._graph(*inputs)]
        if on_gpu:
            torch.cuda.current_stream(self._device).synchronize()  # the frame's only wait for the GPU
        return estimate_of(*(tensor.numpy() for tensor in outputs))


class OnnxBackend:
    def __init__(self, model: bytes, name: str, device: torch.device, threads: int) -> None:
        with needs_extra("onnx"):
            import onnxruntime

        if PROVIDERS[name] not in onnxruntime.get_available_providers():
            raise AdadsError(f"backend `{name}` needs a build of ONNX Runtime with {PROVIDERS[name]} (onnxruntime-gpu)")
        onnxruntime.disable_telemetry_events()
        self.name, self.device = name, str(device)
        self._model, self._threads, self._index = model, threads, device.index or 0
        self._sessions = PerSize(self._open)

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate:
        return estimate_of(*self._sessions.get(*rgb.shape[:2], *tof.shape).run(None, {"rgb": rgb, "tof": tof}))

    def _open(self, *sizes: int) -> Any:
        """Fixing the sizes turns all the geometry into constants."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._threads, 3
        options.enable_mem_pattern = options.enable_mem_reuse = False  # its plan takes thrice the arena's memory
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores free between frames
        options.add_session_config_entry("session.dynamic_block_base", "4")  # or a busy core holds the others up
        for name, size in zip((name for axes in FREE_SIZES.values() for name in axes.values()), sizes, strict=True):
            options.add_free_dimension_override_by_name(name, size)
        provider = PROVIDERS[self.name]
        session = onnxruntime.InferenceSession(
            self._model, options, providers(self.name, self._index, self._model, sizes)
        )
        if provider not in session.get_providers():
            raise AdadsError(f"backend `{self.name}` did not start: ONNX Runtime could not load {provider}")
        session.disable_fallback()
        return session


def providers(name: str, device_index: int, model: bytes, sizes: tuple[int, ...]) -> list[tuple[str, dict[str, Any]]]:
    """ONNX Runtime's, in order. CUDA runs whatever TensorRT declines."""
    if name == "onnxruntime":
        return [(PROVIDERS[name], {})]
    cuda = (
        PROVIDERS["onnxruntime-cuda"],
        {"device_id": device_index, "use_tf32": 0},
    )  # ten bits cannot hold a millimetre
    if name != "tensorrt":
        return [cuda]
    from onnxruntime import __version__ as version

    # Its own key leaves out the weights, the sizes and its version, and an engine of others would be used.
    key = hashlib.sha256(model + f"{sizes} {version}".encode()).hexdigest()[:20]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "adads_ros", "tensorrt", key)
    cache.mkdir(parents=True, exist_ok=True)
    options = {"device_id": device_index, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    return [(PROVIDERS[name], options), cuda]


def open_backend(graph: FrameGraph, name: str, device: str, threads: int, exportable: bool) -> Backend:
    """Return a back end that has passed `verify`. Only `auto` may pass over one that fails."""
    if name not in NAMES:
        raise AdadsError(f"unknown backend `{name}`: choose one of {', '.join(NAMES)}")
    if name in PROVIDERS and not exportable:
        raise AdadsError(f"backend `{name}` cannot run the paper's model: use `torch`")
    target = _device(device, name)
    if threads:
        torch.set_num_threads(threads)

    def onnx(name: str) -> Backend:
        backend = OnnxBackend(to_onnx(graph), name, target, torch.get_num_threads())
        return verify(backend, TorchBackend(graph, torch.device("cpu")))

    def on_cuda(kind: Callable[..., Backend], half: bool) -> Backend:
        return verify(kind(graph, target, half), TorchBackend(graph, target))

    if name in PROVIDERS:
        return onnx(name)
    faster: dict[str, Callable[[], Backend]] = {}
    if target.type == "cuda":
        faster["a CUDA graph in half precision"] = partial(on_cuda, CudaGraphBackend, True)
        faster["half precision"] = partial(on_cuda, TorchBackend, True)
        faster["a CUDA graph"] = partial(on_cuda, CudaGraphBackend, False)
    elif name == "auto" and exportable and find_spec("onnxruntime") and find_spec("onnx"):
        faster["ONNX Runtime"] = partial(onnx, "onnxruntime")
    for what, attempt in faster.items():
        try:
            return attempt()
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            _log.warning("%s failed, which may leave it running torch in float32: %s", what, error)
    return TorchBackend(graph, target)


def verify(backend: Backend, reference: Backend, sizes: Sizes = ((96, 128), (12, 16))) -> Backend:
    """Refuse a back end that disagrees with float32 torch on a disc before a slanted wall. This also warms it up."""
    y, x = np.meshgrid(*(np.linspace(0, 1, count) for count in sizes[0]), indexing="ij")
    disc = np.hypot(y - 0.47, x - 0.45) < 0.28
    rgb = np.dstack([60 + 120 * disc, 40 + 128 * x, 200 - 96 * y - 50 * disc]).astype(np.uint8)
    tof = cv2.resize(np.where(disc, 1.2, 2 + 0.6 * x).astype(np.float32), sizes[1][::-1], interpolation=cv2.INTER_AREA)
    tof[2:3, 3:4] = 0
    ours, right = backend(rgb, tof), reference(rgb, tof)
    error = np.quantile(np.abs(ours.depth / right.depth - 1), 0.99)
    if not (error <= TOLERANCE and np.allclose(ours.uncertainty.mean(), right.uncertainty.mean(), 0.05, 0)):
        raise AdadsError(
            f"backend `{backend.name}` is refused: it differs from float32 torch by {1e3 * error:.2g} mm a metre"
        )
    return backend


def _device(name: str, backend: str) -> torch.device:
    needed = {"onnxruntime": "cpu", "onnxruntime-cuda": "cuda", "tensorrt": "cuda"}.get(backend)
    if name == "auto":
        name = needed or ("cuda" if _cuda_works() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise AdadsError(f"unknown device `{name}`: choose auto, cpu, cuda or cuda:N")
    if needed not in (None, kind):
        raise AdadsError(f"backend `{backend}` runs on {needed}, not on device `{name}`")
    # ONNX Runtime brings its own CUDA, and says for itself when that is missing.
    if kind == "cuda" and not needed and int(index or 0) >= torch.cuda.device_count():
        raise AdadsError(f"device `{name}` was asked for, but torch finds {torch.cuda.device_count()} CUDA devices")
    return torch.device(name)


def _cuda_works() -> bool:
    """torch reports a GPU even if its build has no kernels for that generation."""
    try:
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError as error:
        _log.warning("running on the CPU, because this torch cannot use the GPU: %s", str(error).partition("\n")[0])
        return False
