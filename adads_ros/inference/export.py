"""ONNX graphs: a whole one for `adads export`, and those that ship. `make graphs` runs this file."""

import json
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import onnx
import torch

from adads_ros.errors import AdadsError
from adads_ros.files import atomic_path
from adads_ros.inference.eight_bit import graph_in_eight_bits
from adads_ros.inference.graph import FrameGraph, to_onnx
from adads_ros.inference.onnx_backend import OnnxBackend, OnnxGraph
from adads_ros.inference.shipped_graphs import PREFIX, SHAPES, archive_of, graph_name
from adads_ros.inference.signature import KIND, Sizes, verify
from adads_ros.inference.torch_backend import TorchBackend
from adads_ros.model.weights import Weights, stored_state
from adads_ros.model.weights_file import ARCHITECTURES, SHIPPED, Architecture


def export(model: str | Path, second_stage: bool = True, sizes: Sizes | None = None) -> bytes:
    """The file's content, once ONNX Runtime has run it to the same answer as torch."""
    weights = Weights.read(model)
    if not weights.architecture.exports:
        raise AdadsError(f"{model} is the paper's model, which cannot be exported")
    graph, cpu = FrameGraph(weights.build(), second_stage), torch.device("cpu")
    limit = weights.architecture.max_ratio
    if sizes and limit and not all(cells <= pixels <= limit * cells for pixels, cells in zip(*sizes, strict=True)):
        raise AdadsError(f"the image must have 1 to {limit} pixels to a ToF cell along each axis: resize it first")
    described = onnx.load_from_string(to_onnx(graph, sizes))
    onnx.helper.set_model_props(described, {KIND: weights.architecture.kind})
    exported: bytes = described.SerializeToString()
    verify(OnnxBackend(OnnxGraph(exported)), TorchBackend(graph, cpu), sizes)
    return exported


def write_graphs(architecture: Architecture, path: Path) -> None:
    """What `shipped_graph` reads."""
    model = architecture.build().requires_grad_(False)
    state = model.state_dict()
    for tensor in state.values():
        tensor.uniform_(0.01, 0.02)  # the exporter would merge tensors that are equal
    shapes = {"stored": {name: list(value.shape) for name, value in stored_state(model, architecture).items()}}
    contents = {}
    for second_stage in (True, False):
        exported = onnx.load_from_string(to_onnx(FrameGraph(model, second_stage), fold=False))
        named = {each.name.removeprefix(PREFIX): each for each in exported.graph.initializer}
        for initialiser in (named[name] for name in named.keys() & state.keys()):
            onnx.external_data_helper.set_external_data(initialiser, "given_at_run_time")
            initialiser.ClearField("raw_data")
        shapes[graph_name(second_stage)] = {name: list(each.dims) for name, each in named.items() if name in state}
        contents[graph_name(second_stage)] = exported.SerializeToString()
        if architecture.published:
            contents[graph_name(second_stage, eight_bit=True)] = graph_in_eight_bits(exported).SerializeToString()
    with atomic_path(path) as partial, ZipFile(partial, "w") as archive:
        for name, content in {**contents, SHAPES: json.dumps(shapes).encode()}.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # undated, so that it is reproducible


if __name__ == "__main__":
    for kind in SHIPPED:
        write_graphs(ARCHITECTURES[kind](), archive_of(kind))
