"""The shipped graphs, which run any weights of the shipped architectures."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from stills import disagreement, disc, sensed

from adads_ros import Upsampler
from adads_ros.errors import AdadsError
from adads_ros.inference.backends import open_model
from adads_ros.inference.onnx_backend import OnnxBackend
from adads_ros.inference.shipped_graphs import shipped_graph
from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.weights import Weights
from adads_ros.model.weights_file import WeightsFile

RGB, TRUTH = disc(120, 160)
STALE = "the shipped graph is not the model's: run `make graphs`"


def without_torch(program, *arguments):
    hidden = "import sys; sys.modules.update(torch=None, timm=None, onnx=None); "
    return subprocess.run([sys.executable, "-c", hidden + program, *arguments], capture_output=True, text=True)


def assert_both_agree(model, cells, second_stage=True):
    low = sensed(TRUTH, cells, noise=0.01)
    low[:2, 1:4] = np.nan
    ours, right = (
        Upsampler.load(model, backend=name, device="cpu", second_stage=second_stage)(RGB, low)
        for name in ("onnxruntime", "torch")
    )
    assert disagreement(ours.depth, right.depth) < 1e-3, STALE
    assert disagreement(ours.uncertainty, right.uncertainty) < 0.01, STALE


@pytest.mark.parametrize("second_stage", [True, False])
def test_compacts_graphs_are_the_models(second_stage):
    assert_both_agree("compact", (15, 20), second_stage)


@pytest.mark.parametrize(("second_stage", "cells"), [(True, (8, 8)), (False, (4, 6))])
def test_the_zones_graphs_are_the_models(backbone_file, second_stage, cells):
    pytest.importorskip("timm")
    rgb, _, disparity = pytest.importorskip("skimage.data").stereo_motorcycle()
    zones = cv2.resize(np.nan_to_num(200 / (disparity + 30)), cells, interpolation=cv2.INTER_NEAREST_EXACT)
    inputs, weights = (cv2.resize(rgb, (192, 192), interpolation=cv2.INTER_AREA), zones), WeightsFile.read("zones")
    right = open_model("zones", second_stage, "torch", "cpu", 0)[0](*inputs)
    exact, eight_bit = (OnnxBackend(shipped_graph(weights, second_stage, on_cpu))(*inputs) for on_cpu in (False, True))
    for name in ("depth", "uncertainty", "support"):
        assert disagreement(getattr(exact, name), getattr(right, name)) < 1e-3, STALE
    assert np.mean(np.abs(eight_bit.depth / right.depth - 1) < 0.05) > 0.9, STALE
    assert np.abs(eight_bit.support - right.support).mean() < 0.05, STALE


def test_a_graph_holds_none_of_the_weights(tmp_path):
    torch.manual_seed(0)
    weights = Weights.read("compact")
    tuned = {name: value * (1 + 0.05 * torch.randn_like(value)) for name, value in weights.tensors.items()}
    replace(weights, tensors=tuned).write(tmp_path / "tuned.safetensors")
    assert_both_agree(tmp_path / "tuned.safetensors", (15, 20))


def test_weights_that_lack_a_tensor_are_refused(tmp_path):
    weights = Weights.read("compact")
    del weights.tensors["tau"]
    weights.write(tmp_path / "cut.safetensors")
    with pytest.raises(AdadsError, match="`tau` is missing"):
        Upsampler.load(tmp_path / "cut.safetensors", backend="onnxruntime")


def test_other_sizes_are_exported_where_torch_is_and_name_it_elsewhere(tmp_path):
    pytest.importorskip("onnx")
    torch.manual_seed(0)
    architecture, path = CompactArchitecture(reader=(16, 1, 1)), tmp_path / "small.safetensors"
    Weights.of(architecture.build(), architecture, {}).write(path)
    assert_both_agree(path, (15, 20))
    assert "'.[torch]'" in without_torch("import adads_ros; adads_ros.Upsampler.load(sys.argv[1])", path).stderr


def test_the_library_answers_both_kinds_of_sensor(backbone_file):
    program = """
import numpy as np
from adads_ros import Camera, Pipeline
rig = Pipeline.for_rig(Camera.from_fov(160, 120, 60), None)
for side in (8, 30):
    result = rig.process(np.full((120, 160, 3), 128, np.uint8), np.full((side, side), 2, np.float32))
    print(result.model.name, round(float(np.nanmedian(result.depth)), 1))
"""
    result = without_torch("pass" + program)
    assert result.stdout.split() == ["zones", "2.0", "compact", "2.0"], result.stderr


@pytest.mark.parametrize(
    ("command", "extra"), [("train compact", "train"), ("export", "onnx"), ("info paper", "paper")]
)
def test_a_command_that_needs_torch_names_its_extra(command, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = without_torch("from adads_ros.cli.main import main; sys.exit(main(sys.argv[1:]))", *command.split())
    (line,) = result.stderr.splitlines()
    assert f"'.[{extra}]'" in line


def test_only_training_and_the_torch_back_end_import_it():
    program = """
import importlib, pkgutil, adads_ros
for module in pkgutil.walk_packages(adads_ros.__path__, "adads_ros.", onerror=lambda name: None):
    if not module.name.startswith(("adads_ros.model.", "adads_ros.training")) and "__main__" not in module.name:
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            if error.name.partition(".")[0] in ("torch", "onnx"):
                print(module.name.removeprefix("adads_ros."))
"""
    assert set(without_torch("pass" + program).stdout.split()) == {
        *("evaluation.ablated_models", "evaluation.monocular"),
        *("inference.cuda_graph", "inference.export", "inference.graph", "inference.torch_backend"),
    }
