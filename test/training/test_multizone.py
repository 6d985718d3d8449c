"""The simulated multizone ranger, and the recipe that trains on it."""

import numpy as np
import pytest
import torch

from adads_ros.cli.main import main
from adads_ros.model.weights import Weights
from adads_ros.model.zones.sizes import SIDE
from adads_ros.training.batches import Batch
from adads_ros.training.multizone import sense_zones
from adads_ros.training.zone_losses import stages_loss

GREY = np.ones((64, 64), np.float32)


def readings(depth, reflectance=GREY):
    return np.array([sense_zones(depth, reflectance, (8, 8), np.random.default_rng(seed)) for seed in range(100)])


def halves(left, right):
    return np.where(np.arange(64) < 32, left, right).astype(np.float32) * GREY


@pytest.mark.parametrize(
    ("depth", "reflectance"), [(halves(1, 4), GREY), (GREY, halves(1, 0.02))], ids=["far", "black"]
)
def test_what_returns_little_light_falls_silent_first(depth, reflectance):
    returned = readings(depth, reflectance) > 0
    assert returned.any((1, 2)).all()
    assert returned[..., :3].mean() > returned[..., 5:].mean() + 0.2


def test_a_near_thing_wins_a_zone_that_it_partly_fills_and_is_not_mixed():
    edge = readings(np.where(np.arange(64) < 34, 1, 4).astype(np.float32) * GREY)[..., 4]
    edge = edge[edge > 0]
    near, far = np.abs(edge - 1) < 0.1, np.abs(edge - 4) < 0.4
    assert (near | far).all()
    assert near.mean() > 0.5


def test_the_command_renders_trains_and_leaves_the_backbone_out(tmp_path, monkeypatch, backbone_file):
    monkeypatch.setattr("adads_ros.training.scenes.bank.CHUNK", 2)
    settings = [f"-p{name}:={value}" for name, value in {"steps": 2, "views": 2, "batch_size": 2}.items()]
    assert main(["train", "zones", "--out", str(tmp_path), "-pstart:=zones", *settings]) == 0
    trained = Weights.read(tmp_path / "weights.safetensors")
    assert trained.tensors.keys() == Weights.read("zones").tensors.keys()
    assert not any("backbone" in name for name in trained.tensors)
    assert trained.training["phases"]["stages"]["steps"] == 2


def test_a_pixel_without_truth_teaches_zones_no_depth(backbone_file):
    model, known = Weights.read("zones").build(), (torch.arange(SIDE) < SIDE // 2).expand(1, 1, SIDE, SIDE).float()
    rgb, zones = torch.full((1, 3, SIDE, SIDE), 0.5), torch.full((1, 1, 8, 8), 2.0).tril()

    def losses(elsewhere):
        torch.manual_seed(0)
        terms = stages_loss(model, Batch(rgb, zones, 2.1 * known + elsewhere * (1 - known), known))
        return {name: term.item() for name, term in terms.items()}

    assert losses(0.5) == pytest.approx(losses(9))
