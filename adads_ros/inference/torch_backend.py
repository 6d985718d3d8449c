"""A `FrameGraph` run by torch, on the CPU or in the fastest way that a GPU gets right."""

import logging
from collections.abc import Callable

import numpy as np
import torch

from adads_ros.errors import AdadsError
from adads_ros.inference.cuda_graph import CudaGraphBackend
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.signature import Backend, estimate_of, verify

_log = logging.getLogger(__name__)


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


def open_torch(graph: FrameGraph, device: str, threads: int) -> Backend:
    if threads:
        torch.set_num_threads(threads)
    if device == "cpu":
        return TorchBackend(graph, torch.device(device))
    if int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise AdadsError(f"device `{device}` was asked for, but torch finds {torch.cuda.device_count()} CUDA devices")
    target = torch.device(device)
    plain = TorchBackend(graph, target)
    faster: dict[str, Callable[[], Backend]] = {
        "a CUDA graph in half precision": lambda: CudaGraphBackend(graph, target, half=True),
        "half precision": lambda: TorchBackend(graph, target, half=True),
        "a CUDA graph": lambda: CudaGraphBackend(graph, target, half=False),
    }
    for what, make in faster.items():
        try:
            return verify(make(), plain)
        except (AdadsError, RuntimeError) as error:
            _log.warning("%s failed, which may leave it running torch in float32: %s", what, error)
    return plain


def cuda_works() -> bool:
    """torch reports a GPU even if its build has no kernels for that generation."""
    try:
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError as error:
        _log.warning("running on the CPU, because this torch cannot use the GPU: %s", str(error).partition("\n")[0])
        return False
