import os
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from stills import disagreement, disc, sensed

from adads_ros import Upsampler
from adads_ros.errors import AdadsError
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.onnx_backend import PROVIDERS, OnnxGraph, providers
from adads_ros.inference.per_size import PerSize, in_preparation
from adads_ros.inference.signature import verify
from adads_ros.inference.torch_backend import TorchBackend, cuda_works
from adads_ros.model.weights import Weights


class Biased:
    """A back end that is slightly wrong."""

    name, device = "biased", "cpu"

    def __init__(self, right, field, factor):
        self.right, self.field, self.factor = right, field, factor

    def __call__(self, rgb, tof):
        estimate = self.right(rgb, tof)
        return replace(estimate, **{self.field: getattr(estimate, self.field) * self.factor})


@pytest.fixture(scope="module")
def automatic():
    return Upsampler.load(device="cpu")


@pytest.mark.parametrize(
    ("pixels", "cells"), [((480, 640), (60, 80)), ((101, 67), (9, 31)), ((23, 47), (23, 47)), ((240, 320), (12, 12))]
)
def test_auto_picks_onnx_runtime_which_agrees_with_torch(automatic, reference, pixels, cells):
    rgb, truth = disc(*pixels)
    low = sensed(truth, cells, noise=0.01)
    low[2:4, 1:5] = np.nan
    ours, right = automatic(rgb, low), reference(rgb, low)
    assert (automatic.backend, automatic.device) == ("onnxruntime", "cpu")
    assert disagreement(ours.depth, right.depth) < 1e-3
    assert disagreement(ours.uncertainty, right.uncertainty) < 0.02
    assert abs(ours.timestep - right.timestep) <= 1


@pytest.mark.parametrize(("field", "factor"), [("depth", 1.002), ("depth", np.nan), ("uncertainty", 0.9)])
def test_a_back_end_that_disagrees_is_refused(field, factor):
    right = TorchBackend(FrameGraph(Weights.read("compact").build(), True), torch.device("cpu"))
    with pytest.raises(AdadsError, match="`biased` is refused"):
        verify(Biased(right, field, factor), right)


@pytest.mark.parametrize("name", ["onnxruntime-cuda", "tensorrt"])
def test_a_missing_provider_is_named(name):
    if PROVIDERS[name] in onnxruntime.get_available_providers():
        pytest.skip("this build of ONNX Runtime has the provider")
    with pytest.raises(AdadsError, match=PROVIDERS[name]):
        Upsampler.load(backend=name)


def test_cameras_of_several_sizes_each_keep_their_session():
    opened = []
    sessions = PerSize(lambda *sizes: opened.append(sizes), "opening")
    for width in [64, 96, 128, 160] * 3 + list(range(200, 230)) + [218, 217]:
        sessions.get(48, width, 6, 8)
    assert [width for _, width, _, _ in opened] == [64, 96, 128, 160, *range(200, 230), 217]


def test_a_back_end_says_what_it_prepares_only_meanwhile():
    def fail(*sizes):
        raise AdadsError(in_preparation())

    with pytest.raises(AdadsError, match="building for 64x48 from 8x6"):
        PerSize(fail, "building").get(48, 64, 6, 8)
    assert in_preparation() == ""


@pytest.mark.parametrize(("model", "cells"), [("compact", (6, 8)), ("zones", (8, 8))])
def test_a_frame_stays_on_its_device_from_the_first_network_to_the_last(model, cells, request, monkeypatch):
    """On torch's `meta` device, reading a value or mixing in a tensor of the CPU's is an error."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which knows no such device
    side = 48 if model == "compact" else request.getfixturevalue("backbone_file") and 192
    graph = FrameGraph(Weights.read(model).build(), True).to("meta")
    rgb, tof = torch.zeros(side, side, 3, dtype=torch.uint8, device="meta"), torch.ones(cells, device="meta")
    with torch.inference_mode():
        assert {output.device.type for output in graph(rgb, tof)} == {"meta"}


def test_tensorrt_keeps_an_engine_for_each_model_and_size_with_cuda_behind_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    first, retrained = (OnnxGraph(b"a", {"weight": np.full(3, value)}) for value in (0, 1))
    cases = [(graph, (48, 64, 6, 8)) for graph in (first, first, retrained, OnnxGraph(b"b"))] + [
        (first, (96, 128, 6, 8))
    ]
    for case in cases:
        (first, options), (second, _) = providers("tensorrt", 0, *case)
        assert (first, second) == ("TensorrtExecutionProvider", "CUDAExecutionProvider")
        assert options["trt_engine_cache_enable"]
    assert len(list(tmp_path.glob("adads_ros/tensorrt/*"))) == 4
    assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"


def test_a_gpu_that_torch_has_no_kernels_for_means_the_cpu_and_a_warning(monkeypatch, caplog):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert not cuda_works()
    assert "running on the CPU" in caplog.text
