"""The shipped architectures as ONNX graphs that hold no weights, so that any weights of theirs run without torch."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.inference.eight_bit import tensors_in_eight_bits
from adads_ros.inference.onnx_backend import OnnxGraph
from adads_ros.model.weights_file import SHIPPED, WeightsFile
from adads_ros.model.zones.backbone_file import NAME, read_backbone

SHAPES = "shapes.json"
"""Of the tensors in a weights file, under `stored`, and of those that each graph asks for, under its name."""
PREFIX = "model."  # of a tensor's name in a graph
_BACKBONE = "calibration.backbone.vit."


def archive_of(kind: str) -> Path:
    return SHIPPED[kind].with_name(f"{kind}_graphs.zip")


def graph_name(second_stage: bool, eight_bit: bool = False) -> str:
    return ("both_stages" if second_stage else "first_stage") + ("_eight_bit.onnx" if eight_bit else ".onnx")


def shipped_graph(weights: WeightsFile, second_stage: bool, on_cpu: bool) -> OnnxGraph | None:
    """None for weights of other sizes or of an ablation, which only torch can export."""
    architecture, name = weights.architecture, graph_name(second_stage)
    has_backbone = bool(architecture.published)
    eight_bit = on_cpu and has_backbone
    if architecture.kind not in SHIPPED or architecture != type(architecture)():
        return None
    if weights.variant != "full":
        return None
    with ZipFile(archive_of(architecture.kind)) as archive:
        serialised = archive.read(graph_name(second_stage, eight_bit))
        shapes = json.loads(archive.read(SHAPES))
    weights.check({key: tuple(shape) for key, shape in shapes["stored"].items()})
    backbone = {_BACKBONE + key: array for key, array in read_backbone().items()} if has_backbone else {}
    arrays = weights.arrays | backbone
    for key, shape in shapes[name].items():
        if key not in arrays or list(arrays[key].shape) != shape:
            raise AdadsError(f"the backbone's file is not that of {NAME}: `{key}` is missing or misshapen")
    tensors = {PREFIX + key: arrays[key].astype(np.float32, copy=False) for key in shapes[name]}
    return OnnxGraph(serialised, tensors_in_eight_bits(tensors) if eight_bit else tensors)
