import numpy as np
import pytest
from stills import disagreement, disc, sensed

from adads_ros.cli.main import main

onnx = pytest.importorskip("onnx", reason="the onnx extra is not installed")
onnxruntime = pytest.importorskip("onnxruntime", reason="the onnx extra is not installed")

# Each is marked as supported in the operator table of onnx-tensorrt 10.1 or an earlier one. Look a new one up first.
IN_TENSORRT = {
    *("Abs", "Add", "AveragePool", "Cast", "Clip", "Concat", "Constant", "ConstantOfShape", "Conv", "Cos"),
    *("DepthToSpace", "Div", "Equal", "Exp", "Expand", "Flatten", "Gather", "Greater", "Identity", "Less", "Log"),
    *("MatMul", "Max", "MaxPool", "Min", "Mod", "Mul", "Neg", "Pad", "Pow", "Range", "Reciprocal", "ReduceMean"),
    *("ReduceSum", "Relu", "Reshape", "Resize", "Shape", "Sin", "Slice", "Split", "Sqrt", "Sub", "Tanh"),
    *("Transpose", "Unsqueeze", "Where", "GlobalAveragePool", "Sigmoid"),
}


@pytest.mark.parametrize("options", [[], ["--size", "150x100", "--tof-size", "19x11"]])
def test_the_graph_holds_both_stages_and_chooses_the_timestep(tmp_path, reference, options):
    path = tmp_path / "adads.onnx"
    assert main(["export", "--out", str(path), *options]) == 0
    graph = onnx.load(path)
    onnx.checker.check_model(graph)
    assert {node.op_type for node in graph.graph.node} <= IN_TENSORRT
    computed = {name for node in graph.graph.node if node.op_type != "Constant" for name in node.output}
    assert not [node.name for node in graph.graph.node if node.op_type == "Conv" and node.input[1] in computed]

    session, (rgb, truth) = onnxruntime.InferenceSession(str(path)), disc(100, 150)
    timesteps = set()
    for noise in (0, 0.05):
        low = sensed(truth, (11, 19), noise)
        depth, uncertainty, timestep, _ = session.run(None, {"rgb": rgb, "tof": low})
        right = reference(rgb, low)
        assert disagreement(depth, right.depth) < 1e-3
        np.testing.assert_allclose(uncertainty.mean(), right.uncertainty.mean(), 0.01)
        assert abs(timestep[0] - right.timestep) <= 1
        timesteps.add(timestep[0])
    assert len(timesteps) == 2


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
