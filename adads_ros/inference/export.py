"""An ONNX file for runtimes other than ours."""

from pathlib import Path

import torch

from adads_ros.errors import AdadsError
from adads_ros.inference.backends import OnnxBackend, TorchBackend, verify
from adads_ros.inference.graph import FrameGraph, Sizes, to_onnx
from adads_ros.model.weights import Weights


def export(model: str | Path, second_stage: bool = True, sizes: Sizes | None = None) -> bytes:
    """The file's content, once ONNX Runtime has run it to the same answer as torch."""
    weights = Weights.read(model)
    if not weights.architecture.exports:
        raise AdadsError(f"{model} is the paper's model, which cannot be exported")
    graph, cpu = FrameGraph(weights.build(), second_stage), torch.device("cpu")
    limit = graph.model.max_ratio
    if sizes and limit and not all(cells <= pixels <= limit * cells for pixels, cells in zip(*sizes, strict=True)):
        raise AdadsError(f"the image must have 1 to {limit} pixels to a ToF cell along each axis: resize it first")
    exported = to_onnx(graph, sizes)
    verify(OnnxBackend(exported, "onnxruntime", cpu, 0), TorchBackend(graph, cpu), *([sizes] if sizes else []))
    return exported
