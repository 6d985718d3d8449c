"""The full-size paper model's FLOPs and memory. The prior has Marigold-LCM's sizes and random weights.

`run` takes both stages' losses forward and backward for real, at 128x128.
`count` traces 640x480 on tensors that have shapes and no data, so it needs neither the time nor the memory.
`time` gives a 640x480 frame's milliseconds on the GPU, or a 64x64 frame's on the CPU.
"""

import argparse
import resource
import time
import timeit
import weakref
from contextlib import contextmanager
from statistics import median

import diffusers
import torch
from stills import disc
from tiny_paper import lcm_scheduler
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.torch_backend import cuda_works, open_torch
from adads_ros.model.adads import AdaDS
from adads_ros.model.paper.architecture import TAU, PaperArchitecture
from adads_ros.model.priors.marigold import MarigoldPrior
from adads_ros.training.batches import Batch
from adads_ros.training.paper_losses import calibration_loss, sampler_loss
from adads_ros.training.trainer import recompute_activations

STAGES = {"calibration": calibration_loss, "sampler": sampler_loss}


def full_size(scheduler, parts):
    unet = diffusers.UNet2DConditionModel(
        in_channels=8, attention_head_dim=(5, 10, 20, 20), cross_attention_dim=1024, use_linear_projection=True
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(128, 256, 512, 512),
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        layers_per_block=2,
    )
    assert (unet.num_parameters(), vae.num_parameters()) == (865_922_244, 83_653_863), "not Marigold's sizes"
    prior = MarigoldPrior(unet, vae, scheduler, torch.randn(1, 2, 1024))
    return AdaDS(prior=prior, tau=TAU, min_alpha=PaperArchitecture().min_alpha, **parts).eval()


def batch(count, height, width):
    truth = torch.linspace(1, 3, width).expand(count, 1, height, width)
    return Batch(torch.rand(count, 3, height, width), truth[..., 4::8, 4::8], truth, torch.ones_like(truth))


def step(model, part, samples, half=False):
    model.zero_grad()
    model.requires_grad_(False).get_submodule(part).requires_grad_(True)
    with torch.autocast("cpu", torch.bfloat16, enabled=half):
        loss = sum(STAGES[part](model, samples).values())
    loss.backward()
    return loss


def run():
    model, samples = full_size(lcm_scheduler(), PaperArchitecture().trained_parts()), batch(1, 128, 128)
    for part in STAGES:
        started = time.process_time()
        with memory(part, model):
            loss = step(model, part, samples).item()
        norm = torch.cat([parameter.grad.flatten() for parameter in model.get_submodule(part).parameters()]).norm()
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        seconds = time.process_time() - started
        print(f"{part}: loss {loss:.3f}, gradient {norm:.3g}, {seconds:.1f} s of CPU, {peak_gb:.1f} GB resident so far")
        assert norm.isfinite() and norm > 0 and all(parameter.grad is None for parameter in model.prior.parameters())


@contextmanager
def flops(name):
    # The counter does not know the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        yield
    print(f"{name}: {counter.get_total_flops() / 1e9:.1f} GFLOP")


class LiveBytes(TorchDispatchMode):
    """The most that live tensors held at once. torch's own MemTracker fails on frozen parameters."""

    def __init__(self, tensors):
        super().__init__()
        self.seen, self.now, self.peak = weakref.WeakSet(), 0, 0
        self.add(tensors)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.add(result if isinstance(result, tuple | list) else [result])
        return result

    def add(self, values):
        for storage in (value.untyped_storage() for value in values if isinstance(value, torch.Tensor)):
            if storage not in self.seen:
                self.seen.add(storage)
                self.change(storage.nbytes())
                weakref.finalize(storage, self.change, -storage.nbytes())

    def change(self, size):
        self.now += size
        self.peak = max(self.peak, self.now)


@contextmanager
def memory(name, model):
    with LiveBytes(model.parameters()) as live:
        yield
    print(f"{name}: {live.peak / 1e9:.1f} GB of tensors")


@torch.no_grad()
def count_inference(model, frame):
    with flops("two encodings"):
        context = model.condition(frame.rgb, frame.depth)
    with flops("calibration"):
        z0, sigma0 = model.calibration(context)
    with flops("noise sampler"):
        model.sampler(context, z0, sigma0)
    with flops("the prior's step"):
        model.prior.denoise(z0, torch.tensor([199]), context)
    with flops("decoding"):
        model.prior.decode(z0, context)
    with flops("a frame"):
        model(frame.rgb, frame.depth)


def count():
    scheduler, parts = lcm_scheduler(), PaperArchitecture().trained_parts()  # building these reads tensors' values
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        for part in parts.values():
            part.load_state_dict({name: mode.from_tensor(x) for name, x in part.state_dict().items()}, assign=True)
        model, frame, two = full_size(scheduler, parts).requires_grad_(False), batch(1, 480, 640), batch(2, 480, 640)
        count_inference(model, frame)
        with torch.no_grad(), memory("a frame", model):
            model(frame.rgb, frame.depth)
        for part in STAGES:
            with flops(f"training {part}, a sample"):
                step(model, part, frame)
        for setting in ("float32", "bfloat16", "bfloat16 and checkpointing"):
            if "checkpointing" in setting:
                recompute_activations(model)
            for part in STAGES:
                with memory(f"training {part}, two samples, {setting}", model):
                    step(model, part, two, half=setting != "float32")


def time_a_frame():
    model = full_size(lcm_scheduler(), PaperArchitecture().trained_parts()).requires_grad_(False)
    backend = open_torch(FrameGraph(model, True), "cuda" if cuda_works() else "cpu", 0)
    on_gpu = backend.device != "cpu"
    rgb, truth = disc(*((480, 640) if on_gpu else (64, 64)))
    times_s = timeit.repeat(lambda: backend(rgb, truth[4::8, 4::8].copy()), number=1, repeat=20 if on_gpu else 1)
    where = torch.cuda.get_device_name() if on_gpu else "the CPU"
    print(f"paper, {rgb.shape[1]}x{rgb.shape[0]}, {type(backend).__name__} on {where}: {1e3 * median(times_s):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("run", "count", "time"))
    torch.manual_seed(0)
    {"run": run, "count": count, "time": time_a_frame}[parser.parse_args().what]()
