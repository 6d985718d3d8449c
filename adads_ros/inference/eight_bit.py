"""The backbone's matrix products in eight bits, which a CPU does in a third of the time. Its tokens hold no depth."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import onnx

_LEVELS = 64  # of a weight, either side of 0. With more, sums of pairs overflow on a CPU without VNNI
_SCALE = "_scale"


def tensors_in_eight_bits(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For the graph below. Each matrix is transposed, with a scale for each output channel."""
    rounded: dict[str, np.ndarray] = {}
    for name, matrix in tensors.items():
        if _is_rounded(name, matrix.ndim):
            scale = np.abs(matrix).max(1) / _LEVELS + np.finfo(np.float32).tiny
            rounded |= {name: np.rint(matrix.T / scale).astype(np.int8, order="C"), name + _SCALE: scale}
    return tensors | rounded


def graph_in_eight_bits(model: "onnx.ModelProto") -> "onnx.ModelProto":
    """A copy of one whose tensors are given at run time."""
    from onnx import ModelProto, TensorProto, helper

    copy = ModelProto.FromString(model.SerializeToString())
    graph, matrices = copy.graph, set()
    for matrix in [each for each in graph.initializer if _is_rounded(each.name, len(each.dims))]:
        matrices.add(matrix.name)
        scale = graph.initializer.add()
        scale.CopyFrom(matrix)
        scale.name, scale.dims[:] = matrix.name + _SCALE, matrix.dims[:1]
        matrix.data_type, matrix.dims[:] = TensorProto.INT8, matrix.dims[::-1]

    graph.ClearField("node")
    transposes: dict[str, str] = {}
    for node in model.graph.node:
        if node.op_type == "Transpose" and node.input[0] in matrices:
            transposes[node.output[0]] = node.input[0]
        elif node.op_type == "MatMul" and (name := transposes.get(node.input[1])):
            inputs = node.input[0], name, name + _SCALE
            graph.node.append(helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain="com.microsoft"))
        else:
            graph.node.append(node)
    copy.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return copy


def _is_rounded(name: str, axes: int) -> bool:
    return ".backbone." in name and axes == 2
