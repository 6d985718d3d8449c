"""Our prior against diffusers' own scheduler and pipeline."""

import gc
import shutil

import pytest
import tiny_paper
import torch

from adads_ros.errors import AdadsError
from adads_ros.model.holes import fill_holes
from adads_ros.model.priors.marigold import MarigoldPrior


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_paper.publish(tmp_path_factory.mktemp("published")) / "marigold"


@pytest.fixture(scope="module")
def prior(folder):
    return MarigoldPrior.load(str(folder))


def conditioned(prior, count=1, size=(32, 64), depth=None):
    torch.manual_seed(1)
    depth = 1 + torch.rand(count, 1, 4, 8) if depth is None else depth
    valid = (depth > 0).float()
    return prior.condition(torch.rand(count, 3, *size), fill_holes(depth, valid), valid)


def test_the_schedule_is_marigolds_in_float32(prior):
    alphas = prior.alphas_cumprod[[0, 19, 99, 199, 499, 999]]
    assert alphas.dtype == torch.float32
    assert alphas.tolist() == pytest.approx([0.99915, 0.982244, 0.895462, 0.755238, 0.277669, 0.00466], abs=2e-6)
    assert prior.timesteps.tolist() == list(range(19, 1000))


def test_snapping_leaves_the_fifty_distilled_steps(folder):
    scheduler = tiny_paper.lcm_scheduler()
    scheduler.set_timesteps(50)
    assert MarigoldPrior.load(str(folder), snap=True).timesteps.tolist() == sorted(scheduler.timesteps.tolist())


def test_one_step_is_the_lcm_schedulers_at_each_samples_own_timestep(prior):
    t = torch.tensor([0, 1, 19, 333, 999])  # the first two are where c_skip matters
    context, z_t = conditioned(prior, len(t)), torch.randn(len(t), 4, 4, 8)
    ours = prior.denoise(z_t, t, context)
    for index, step in enumerate(t):
        scheduler, z = tiny_paper.lcm_scheduler(), z_t[index, None]
        scheduler.set_timesteps(timesteps=[int(step)])
        v = prior.unet(torch.cat([context.image[index, None], z], 1), step, prior.prompt).sample
        torch.testing.assert_close(ours[index, None], scheduler.step(v, step, z).prev_sample, atol=2e-5, rtol=0)


def test_from_pure_noise_it_is_the_marigold_pipeline(prior, folder):
    context, noise = conditioned(prior), torch.randn(1, 4, 4, 8)
    pipeline = tiny_paper.diffusers.MarigoldDepthPipeline.from_pretrained(folder)
    theirs = pipeline(context.rgb, 1, processing_resolution=0, latents=noise, output_type="pt", output_latent=True)
    z = prior.denoise(noise, torch.tensor([999]), context)
    assert prior.prompt.shape == (1, 2, 8)
    assert theirs.prediction.std() > 0.01
    torch.testing.assert_close(z, theirs.latent, atol=1e-5, rtol=0)
    torch.testing.assert_close((prior.decode_normalised(z, context).clamp(-1, 1) + 1) / 2, theirs.prediction)


def test_depth_is_encoded_as_the_scaled_mode_of_three_equal_channels(prior):
    context = conditioned(prior, depth=torch.tensor([[[[1.0, 0], [5, 2]]]]))
    assert (context.centre_m.item(), context.radius_m.item()) == (3, 2.5)  # the hole plays no part
    pixels = torch.linspace(-2, 2, 64).expand(1, 1, 32, 64)
    expected = prior.vae.encode(pixels.repeat(1, 3, 1, 1)).latent_dist.mean * 0.18215
    torch.testing.assert_close(prior.encode(3 + 2.5 * pixels, context), expected)


def test_decoding_undoes_the_normalisation_and_stays_positive(prior):
    context, z = conditioned(prior, depth=torch.tensor([[[[1.0, 5]]]])), torch.randn(1, 4, 4, 8)
    expected = (3 + 2.5 * prior.decode_normalised(z, context)).clamp(min=0.001)
    torch.testing.assert_close(prior.decode(z, context), expected)


def test_a_flat_walls_noise_is_not_blown_up(prior):
    assert conditioned(prior, depth=2 + 0.001 * torch.rand(1, 1, 4, 8)).interpolated.abs().max() < 0.01


def test_padding_and_holes_are_not_observed(prior):
    depth = torch.ones(1, 1, 5, 5)
    depth[..., 1, 2] = 0
    expected = torch.zeros(8, 8)
    expected[:5, :5] = depth[0, 0]
    torch.testing.assert_close(conditioned(prior, size=(40, 40), depth=depth).observed[0, 0], expected)


def test_it_is_frozen_but_passes_gradients(prior):
    context, z = conditioned(prior), torch.randn(1, 4, 4, 8, requires_grad=True)
    prior.decode(prior.denoise(z, torch.tensor([200]), context), context).sum().backward()
    assert z.grad.abs().sum() > 0
    assert not any(parameter.requires_grad for parameter in prior.parameters())


def test_the_text_encoder_is_not_kept(folder):
    def encoders():
        gc.collect()
        return sum(type(each) is tiny_paper.transformers.CLIPTextModel for each in gc.get_objects())

    before = encoders()
    prior = MarigoldPrior.load(str(folder))
    assert encoders() == before
    assert [name for name, _ in prior.named_children()] == ["unet", "vae"]


def test_a_hub_name_fetches_no_pickle(folder, tmp_path, monkeypatch):
    from huggingface_hub.utils import filter_repo_objects

    def download(name, allow_patterns):
        assert name == "someone/marigold"
        files = [str(path.relative_to(folder)) for path in folder.rglob("*.*")]
        others = ["unet/diffusion_pytorch_model.bin", "unet/diffusion_pytorch_model.fp16.safetensors"]
        for file in filter_repo_objects(files + others, allow_patterns=allow_patterns):
            (tmp_path / file).parent.mkdir(exist_ok=True)
            shutil.copy(folder / file, tmp_path / file)
        return tmp_path

    monkeypatch.setattr("adads_ros.model.priors.marigold.snapshot_download", download)
    assert MarigoldPrior.load("someone/marigold").unet.config.in_channels == 8


def test_what_is_not_marigold_is_refused(prior, tmp_path):
    with pytest.raises(AdadsError, match=r"cannot load the prior.*no model_index\.json"):
        MarigoldPrior.load(str(tmp_path))
    with pytest.raises(AdadsError, match="cannot load the prior"):
        MarigoldPrior.load(str(tmp_path / "absent"))
    with pytest.raises(AdadsError, match="not a Marigold model"):
        MarigoldPrior(prior.unet, prior.vae, tiny_paper.diffusers.LCMScheduler(), prior.prompt)
