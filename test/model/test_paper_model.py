"""The paper's networks, their weights file, and `adads info`."""

import json
import shutil

import numpy as np
import pytest
import tiny_paper
import torch
import yaml
from frame_folders import block_means, scene, write_compact

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.errors import AdadsError
from adads_ros.model.weights import Weights


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_paper.publish(tmp_path_factory.mktemp("published"))


@pytest.fixture(scope="module")
def model(folder):
    model = tiny_paper.architecture(folder).build().eval()
    for part in (model.calibration, model.sampler, model.uncertainty):
        tiny_paper.disturb(part)
    return model


@pytest.fixture(scope="module")
def file(folder, model):
    Weights.of(model, tiny_paper.architecture(folder), {}).write(folder / "paper.safetensors")
    return folder / "paper.safetensors"


def test_info_counts_the_papers_parameters_without_a_download(capsys, monkeypatch):
    monkeypatch.delattr("adads_ros.model.priors.marigold.snapshot_download")
    monkeypatch.delattr("adads_ros.model.paper.pretrained.hf_hub_download")
    assert main(["info", "paper", "--json"]) == 0
    info = json.loads(capsys.readouterr().out)
    assert info["trainable_parameters"] == pytest.approx(40.3e6, rel=0.01)
    assert (info["prior"], info["tau"], info["weights"]) == ("prs-eth/marigold-depth-lcm-v1-0", 0.14, None)


def test_info_describes_a_file(tmp_path, capsys):
    path = write_compact(tmp_path / "mine.safetensors", data="a kitchen")
    assert main(["info", str(path)]) == 0
    info = yaml.safe_load(capsys.readouterr().out)
    assert (info["model"], info["training"]) == ("compact", {"data": "a kitchen"})
    assert info["trainable_parameters"] == sum(p.numel() for p in Weights.read(path).build().parameters())


def test_the_file_holds_only_the_trained_parts_and_names_its_prior(file, folder, model):
    weights = Weights.read(file)
    parts = {name.split(".")[0] for name in weights.tensors}
    assert parts == {"calibration", "sampler", "uncertainty", "tau", "min_alpha"}
    assert weights.architecture.prior == str(folder / "marigold")
    rgb, low = torch.rand(1, 3, 32, 32), 1 + torch.rand(1, 1, 4, 4)
    torch.testing.assert_close(weights.build()(rgb, low), model(rgb, low))


def test_a_prior_that_has_moved_is_named_by_the_environment(folder, model, tmp_path, monkeypatch):
    weights = Weights.of(model, tiny_paper.architecture(tmp_path), {})
    with pytest.raises(AdadsError, match="cannot load the prior"):
        weights.build()
    monkeypatch.setenv("ADADS_PRIOR", str(shutil.copytree(folder / "marigold", tmp_path / "moved")))
    assert torch.equal(weights.build().prior.prompt, model.prior.prompt)


@pytest.mark.parametrize(("pixels", "cells"), [((48, 64), (6, 8)), ((37, 71), (8, 9)), ((8, 8), (8, 8))])
def test_any_size_gives_metres_that_scale_with_the_input(file, pixels, cells):
    upsampler, rgb = Upsampler.load(file), scene(0, *pixels)[0]
    low = scene(0, *cells)[1]
    low[0, 0] = np.nan
    near, far = upsampler(rgb, low), upsampler(rgb, 4 * low)
    assert near.depth.shape == near.uncertainty.shape == pixels
    assert near.depth.min() > 0 and near.uncertainty.min() > 0 and near.timestep >= 19
    np.testing.assert_allclose(far.depth, 4 * near.depth, rtol=1e-4, atol=0.004)
    np.testing.assert_allclose(np.median(far.uncertainty / near.uncertainty), 4, rtol=1e-3)


def test_untrained_on_a_working_vae_it_gives_the_inputs_metres_back(tmp_path):
    model = tiny_paper.architecture(tiny_paper.publish(tmp_path, working_vae=True)).build()
    y, x = torch.meshgrid(torch.arange(40.0), torch.arange(72.0), indexing="ij")
    low = torch.tensor(block_means((2 + x / 20 + y / 40).numpy(), 8))[None, None]
    depth = model(torch.rand(1, 3, 40, 72), low, second_stage=False).depth
    # Inside its border, where a cubic keeps a slope. Half a pixel out would be 25 mm.
    torch.testing.assert_close(depth[..., ::8, ::8][..., 2:3, 2:-2], low[..., 2:3, 2:-2], atol=0.001, rtol=0)


def test_both_branches_and_every_injection_reach_the_latent(model):
    z0, sigma0 = model.calibration(model.condition(torch.rand(1, 3, 64, 64), 1 + torch.rand(1, 1, 8, 8)))
    assert (z0.shape, sigma0.shape) == ((1, 4, 8, 8), (1, 1, 8, 8))
    gradients = torch.autograd.grad(z0.sum() + sigma0.sum(), list(model.calibration.parameters()))
    assert len(model.calibration.inject) == 3
    assert all(gradient.abs().sum() > 0 for gradient in gradients)


@torch.no_grad()
def test_half_precision_leaves_metres_and_the_schedule_in_float32(model):
    rgb, truth = scene()
    rgb, low = torch.tensor(rgb).permute(2, 0, 1)[None] / 255, torch.tensor(block_means(truth, 8))[None, None] + 20
    with torch.autocast("cpu", torch.bfloat16):
        half, context = model(rgb, low), model.condition(rgb, low)
    assert half.depth.dtype == half.uncertainty.dtype == half.mean_sigma.dtype == torch.float32
    assert torch.equal(context.interpolated, model.condition(rgb, low).interpolated)
    assert (half.depth - model(rgb, low).depth).abs().mean() < 0.04  # bfloat16 metres would step by 0.125 here
