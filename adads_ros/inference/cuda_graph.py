"""A frame's hundreds of small kernels, recorded once and replayed with one launch."""

import threading

import numpy as np
import torch

from adads_ros.inference.estimate import DepthEstimate
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.per_size import PerSize
from adads_ros.inference.signature import estimate_of
from adads_ros.model.resample import geometry_in_use

_WARM_UPS = 3  # cuDNN chooses its kernels, and the geometry is built


class CudaGraphBackend:
    name = "torch"

    def __init__(self, graph: FrameGraph, device: torch.device, half: bool) -> None:
        self.device, self._device = str(device), device
        graph = graph.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._recordings = PerSize(lambda *sizes: _Recording(graph, device, half, sizes), "recording a CUDA graph")
        self._lock = threading.Lock()  # a recording has one set of buffers

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate:
        with self._lock, torch.inference_mode(), torch.cuda.device(self._device):
            return self._recordings.get(*rgb.shape[:2], *tof.shape).replay(rgb, tof)


class _Recording:
    def __init__(self, graph: FrameGraph, device: torch.device, half: bool, sizes: tuple[int, ...]) -> None:
        self._inputs = (
            torch.zeros(*sizes[:2], 3, dtype=torch.uint8, device=device),
            torch.ones(sizes[2:], device=device),
        )
        self._graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        # The graph holds only addresses, so the cached geometry must outlive its place in the cache.
        with torch.autocast("cuda", enabled=half, cache_enabled=False), geometry_in_use() as self._geometry:
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UPS):
                    graph(*self._inputs)
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._outputs = graph(*self._inputs)
        self._pinned_inputs, self._pinned_outputs = (
            [torch.empty(each.shape, dtype=each.dtype, pin_memory=True) for each in tensors]
            for tensors in (self._inputs, self._outputs)
        )

    def replay(self, *arrays: np.ndarray) -> DepthEstimate:
        for array, pinned, tensor in zip(arrays, self._pinned_inputs, self._inputs, strict=True):
            np.copyto(pinned.numpy(), array)
            tensor.copy_(pinned, non_blocking=True)
        self._graph.replay()
        for pinned, tensor in zip(self._pinned_outputs, self._outputs, strict=True):
            pinned.copy_(tensor, non_blocking=True)
        torch.cuda.current_stream().synchronize()
        return estimate_of(*(pinned.numpy().copy() for pinned in self._pinned_outputs))
