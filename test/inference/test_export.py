import numpy as np
import onnxruntime
import pytest
from stills import disagreement, disc, sensed

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.errors import AdadsError

onnx = pytest.importorskip("onnx", reason="the onnx extra is not installed")

# Each is marked as supported in the operator table of onnx-tensorrt 10.1 or an earlier one. Look a new one up first.
IN_TENSORRT = {
    *("Abs", "Add", "AveragePool", "Cast", "Clip", "Concat", "Constant", "ConstantOfShape", "Conv", "Cos"),
    *("DepthToSpace", "Div", "Equal", "Exp", "Expand", "Flatten", "Gather", "Greater", "Identity", "Less", "Log"),
    *("MatMul", "Max", "MaxPool", "Min", "Mod", "Mul", "Neg", "Pad", "Pow", "Range", "Reciprocal", "ReduceMean"),
    *("ReduceSum", "Relu", "Reshape", "Resize", "Shape", "Sin", "Slice", "Split", "Sqrt", "Sub", "Tanh"),
    *("Transpose", "Unsqueeze", "Where", "GlobalAveragePool", "Sigmoid"),
}


ONLY_FLOATS = {
    "AveragePool",
    "Conv",
    "Cos",
    "Exp",
    "GlobalAveragePool",
    "Log",
    "MaxPool",
    "Reciprocal",
    "Resize",
    "Sin",
}
ONLY_FLOATS |= {"Sigmoid", "Sqrt", "Tanh"}
TAKE_FLAGS = {"Cast", "Concat", "Expand", "Gather", "Identity", "Reshape", "Shape", "Slice", "Unsqueeze", "Where"}
CONSTANT_INPUT = {"Conv": 1, "Pad": 3, "ReduceSum": 1, "Slice": 3, "Unsqueeze": 1}


def refused_by_tensorrt(model):
    """The rules of onnx-tensorrt 10.1's importer, and the restrictions in its operator table."""
    graph, kinds = onnx.shape_inference.infer_shapes(model).graph, onnx.TensorProto
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    computed = {name for node in graph.node if node.op_type != "Constant" for name in node.output}
    refused = []
    for node in graph.node:
        given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        inputs, at = [types.get(name) for name in node.input], CONSTANT_INPUT.get(node.op_type, 99)
        faults = {
            "operator": node.op_type not in IN_TENSORRT,
            "uint8": kinds.UINT8 in inputs and node.op_type != "Cast",
            "not float": node.op_type in ONLY_FLOATS and inputs[0] not in (kinds.FLOAT, None),
            "bool": kinds.BOOL in inputs and node.op_type not in TAKE_FLAGS,
            "not constant": bool(set(node.input[at : at + 1]) & computed),
            "indices or dilations": "Pool" in node.op_type
            and (node.output[1:] or max(given.get("dilations", [1])) > 1),
            "resize mode": node.op_type == "Resize" and given["mode"] not in (b"nearest", b"linear"),
        }
        refused += [(node.name, fault) for fault, found in faults.items() if found]
    return refused


def test_a_transposed_uint8_image_would_be_refused():
    make = onnx.helper
    rgb, out = (make.make_tensor_value_info(name, onnx.TensorProto.UINT8, [3, 3]) for name in ("rgb", "out"))
    graph = make.make_graph([make.make_node("Transpose", ["rgb"], ["out"], "turn")], "graph", [rgb], [out])
    assert refused_by_tensorrt(make.make_model(graph)) == [("turn", "uint8")]


@pytest.mark.parametrize("options", [[], ["--size", "150x100", "--tof-size", "19x11"]])
def test_the_graph_holds_both_stages_and_chooses_the_timestep(tmp_path, reference, options):
    path = tmp_path / "adads.onnx"
    assert main(["export", "--out", str(path), *options]) == 0
    graph = onnx.load(path)
    onnx.checker.check_model(graph)
    assert refused_by_tensorrt(graph) == []

    session, (rgb, truth) = onnxruntime.InferenceSession(str(path)), disc(100, 150)
    timesteps = set()
    for noise in (0, 0.05):
        low = sensed(truth, (11, 19), noise)
        depth, uncertainty, timestep, _, support = session.run(None, {"rgb": rgb, "tof": low})
        right = reference(rgb, low)
        assert disagreement(depth, right.depth) < 1e-3
        np.testing.assert_allclose(uncertainty.mean(), right.uncertainty.mean(), 0.01)
        np.testing.assert_allclose(support.mean(), right.support.mean(), 0.01)
        assert abs(timestep[0] - right.timestep) <= 1
        timesteps.add(timestep[0])
    assert len(timesteps) == 2

    as_model, low = Upsampler.load(path), sensed(np.roll(truth, 4, 1), (11, 19), 0.01)
    low[4:6, 2:5] = np.nan
    assert disagreement(as_model(rgb, low).depth, reference(rgb, low).depth) < 1e-3
    if options:
        with pytest.raises(AdadsError, match="only 150x100 from 19x11"):
            as_model(rgb[:90], low)


def test_a_foreign_or_damaged_graph_is_named(tmp_path):
    make, path = onnx.helper, tmp_path / "other.onnx"
    x, y = (make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [3]) for name in "xy")
    graph = make.make_graph([make.make_node("Relu", ["x"], ["y"])], "graph", [x], [y])
    whole = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8).SerializeToString()
    for content, cause in ((whole, "not one written by `adads export`"), (whole[:20], "damaged"), (b"", "damaged")):
        path.write_bytes(content)
        with pytest.raises(AdadsError, match=cause):
            Upsampler.load(path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "old.onnx"], "--overwrite"),
        (["--out", "weights.safetensors", "--overwrite"], "must end in .onnx"),
        (["--size", "640x480"], "both --size and --tof-size"),
        (["--size", "640x480", "--tof-size", "8x8"], "1 to 20 pixels"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.onnx").write_text("mine")
    assert main(["export", *options]) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
