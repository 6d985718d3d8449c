import pytest
import torch
from stills import disagreement, disc, sensed

from adads_ros import Upsampler
from adads_ros.inference.cuda_graph import CudaGraphBackend
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.onnx_backend import PROVIDERS
from adads_ros.inference.torch_backend import TorchBackend
from adads_ros.model.weights import Weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
RGB, TRUTH = disc(480, 640)
LOW = sensed(TRUTH, (60, 80), noise=0.01)


@pytest.mark.parametrize("backend", ["auto", "torch", "onnxruntime-cuda", "tensorrt"])
def test_the_gpu_agrees_with_float32_on_the_cpu(reference, backend):
    if backend in PROVIDERS and PROVIDERS[backend] not in pytest.importorskip("onnxruntime").get_available_providers():
        pytest.skip(f"ONNX Runtime has no {PROVIDERS[backend]}")
    upsampler = Upsampler.load(backend=backend)
    assert upsampler.device.startswith("cuda")
    assert disagreement(upsampler(RGB, LOW).depth, reference(RGB, LOW).depth) < 1e-3


def test_an_answer_outlives_the_next_frame():
    upsampler = Upsampler.load(device="cuda")
    first = upsampler(RGB, LOW).depth
    kept = first.copy()
    upsampler(RGB, LOW * 2)
    assert (first == kept).all()


def test_the_model_never_waits_for_the_gpu():
    graph = FrameGraph(Weights.read("compact").build(), True).cuda()
    inputs = torch.tensor(RGB).cuda(), torch.tensor(LOW).cuda()
    with torch.inference_mode(), torch.autocast("cuda"):
        graph(*inputs)
        torch.cuda.set_sync_debug_mode("error")
        try:
            depth, *_ = graph(*inputs)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert depth.isfinite().all()


@pytest.mark.parametrize("half", [False, True])
def test_a_cuda_graph_serves_several_sizes_after_the_geometrys_cache_has_moved_on(half):
    graph, device = FrameGraph(Weights.read("compact").build(), True), torch.device("cuda")
    recorded, plain = CudaGraphBackend(graph, device, half), TorchBackend(graph, device)
    frames = [(RGB, LOW), (RGB[:240, :320].copy(), LOW[:30, :40].copy()), (RGB, 2 * LOW)]
    for rgb, low in frames:
        assert disagreement(recorded(rgb, low).depth, plain(rgb, low).depth) < 1e-3
        for width in range(64, 124, 2):
            plain(RGB[:64, :width].copy(), LOW[:8, :8].copy())
