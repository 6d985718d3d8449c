"""The choice of what runs a model, and where. torch is imported only where ONNX Runtime cannot do the job."""

import ctypes
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import onnxruntime

from adads_ros.errors import AdadsError, needs_extra
from adads_ros.inference.onnx_backend import PROVIDERS, OnnxBackend, OnnxGraph
from adads_ros.inference.shipped_graphs import shipped_graph
from adads_ros.inference.signature import INPUTS, KIND, OUTPUTS, Backend, verify
from adads_ros.model.weights_file import ARCHITECTURES, Architecture, WeightsFile, locate

if TYPE_CHECKING:
    from adads_ros.inference.graph import FrameGraph

NAMES = ("auto", "torch", *PROVIDERS)


def open_model(
    model: str | Path, second_stage: bool, backend: str, device: str, threads: int
) -> tuple[Backend, Architecture]:
    if backend not in NAMES:
        raise AdadsError(f"unknown backend `{backend}`: choose one of {', '.join(NAMES)}")
    path = locate(model)
    if path.suffix == ".onnx":
        graph, architecture = _read_exported(path, second_stage, backend)
        backend = backend if backend != "auto" else "onnxruntime-cuda" if device.startswith("cuda") else "onnxruntime"
        return _open_onnx(graph, backend, _device(device, backend), threads), architecture
    weights, device = WeightsFile.read(path), _device(device, backend)
    architecture = weights.architecture
    if backend in PROVIDERS and not architecture.exports:
        raise AdadsError(f"backend `{backend}` cannot run the paper's model: use `torch`")
    if backend in PROVIDERS or (backend == "auto" and device == "cpu" and architecture.exports):
        shipped = shipped_graph(weights, second_stage, device == "cpu")
        if shipped or backend != "auto" or find_spec("onnx"):
            graph = shipped or _export_now(path, second_stage)
            return _open_onnx(graph, "onnxruntime" if backend == "auto" else backend, device, threads), architecture
    with needs_extra("torch" if architecture.exports else "paper"):
        from adads_ros.inference.torch_backend import open_torch

    return open_torch(_in_torch(weights, second_stage), device, threads), architecture


def _open_onnx(graph: OnnxGraph, name: str, device: str, threads: int) -> Backend:
    backend = OnnxBackend(graph, name, device, threads)
    return backend if device == "cpu" else verify(backend, OnnxBackend(graph, threads=threads), graph.sizes)


def _in_torch(weights: WeightsFile, second_stage: bool) -> "FrameGraph":
    from adads_ros.inference.graph import FrameGraph
    from adads_ros.model.weights import Weights

    return FrameGraph(Weights.from_file(weights).build(), second_stage)


def _export_now(path: Path, second_stage: bool) -> OnnxGraph:
    with needs_extra("onnx"):
        from adads_ros.inference.export import export

    return OnnxGraph(export(path, second_stage))


def _read_exported(path: Path, second_stage: bool, backend: str) -> tuple[OnnxGraph, Architecture]:
    if backend == "torch":
        raise AdadsError(f"backend `torch` cannot run the graph {path}: give it the weights file")
    if not second_stage:
        raise AdadsError(f"{path} runs the stages that it was exported with: set `second_stage` for `adads export`")
    serialised, options = path.read_bytes(), onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(serialised, options, [PROVIDERS["onnxruntime"]])
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise AdadsError(f"{path} is damaged, or is not an ONNX graph: {error}") from error
    inputs, outputs = (tuple(each.name for each in ends) for ends in (session.get_inputs(), session.get_outputs()))
    if inputs != INPUTS or outputs not in (OUTPUTS, OUTPUTS[:-1]):  # 0.1.0 wrote no support, and no kind
        raise AdadsError(f"{path} is an ONNX graph, but not one written by `adads export`")
    (height, width, _), (rows, columns) = (each.shape for each in session.get_inputs())
    graph = OnnxGraph(serialised, sizes=((height, width), (rows, columns)) if isinstance(height, int) else None)
    return graph, ARCHITECTURES[session.get_modelmeta().custom_metadata_map.get(KIND, "compact")]()


def _device(name: str, backend: str) -> str:
    needed = {"onnxruntime": "cpu", "onnxruntime-cuda": "cuda", "tensorrt": "cuda"}.get(backend)
    if name == "auto":
        name = needed or ("cuda" if _torch_can_use_a_gpu() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise AdadsError(f"unknown device `{name}`: choose auto, cpu, cuda or cuda:N")
    if needed not in (None, kind):
        raise AdadsError(f"backend `{backend}` runs on {needed}, not on device `{name}`")
    return name


def _torch_can_use_a_gpu() -> bool:
    """Importing torch takes seconds and 200 MB, so look for NVIDIA's driver first."""
    try:
        ctypes.CDLL("libcuda.so.1")
        from adads_ros.inference.torch_backend import cuda_works
    except (OSError, ModuleNotFoundError):
        return False
    return cuda_works()
