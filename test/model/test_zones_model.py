"""The zones model's own parts, untrained and on random tokens, and how it finds its backbone."""

from dataclasses import replace

import pytest
import torch

from adads_ros.errors import AdadsError
from adads_ros.model.holes import fill_holes
from adads_ros.model.zones.architecture import ZonesArchitecture
from adads_ros.model.zones.backbone import TAPS
from adads_ros.model.zones.backbone_file import NAME, read_backbone
from adads_ros.model.zones.modes import SAME_SURFACE, modal_mean
from adads_ros.model.zones.sizes import SIDE, TOKENS, WIDTH


@torch.no_grad()
def answer(zones):
    torch.manual_seed(0)
    calibration, prior = (part.eval() for part in ZonesArchitecture().trained_parts().values())
    rgb, tokens = torch.rand(1, 3, SIDE, SIDE), torch.randn(1, len(TAPS), TOKENS**2, WIDTH) / WIDTH**0.5
    valid = (zones > 0).float()[None, None]
    context = replace(prior.condition(rgb, fill_holes(zones[None, None], valid), valid), tokens=tokens)
    return prior.decode(prior.denoiser(calibration(context)[0], context), context)


def test_the_answer_is_free_of_scale():
    zones = torch.linspace(1, 3, 48).reshape(6, 8).where(torch.arange(8) > 2, 0)
    torch.testing.assert_close(answer(zones * 7), answer(zones) * 7, rtol=1e-3, atol=0)


@pytest.mark.parametrize("size", [(2, 2), (4, 4), (10, 7)])
def test_a_silent_zone_offers_no_depth(size):
    zones = torch.zeros(size)
    zones[1, 0] = 1.5
    torch.testing.assert_close(answer(zones), torch.full((1, 1, SIDE, SIDE), 1.5), rtol=1e-4, atol=0)


def test_competing_surfaces_give_the_likelier_one_and_not_their_mean():
    depths, shares = torch.tensor([[0.0, 0.01, 1.0]]), torch.tensor([[0.3, 0.3, 0.4]])
    assert modal_mean(depths, shares).item() == pytest.approx(0.005, abs=SAME_SURFACE)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.safetensors", None, "names no file"),
        ("a.pth", b"pickle", "not the safetensors file"),
        ("a.safetensors", b"cut", "not the safetensors file"),
    ],
)
def test_a_wrong_backbone_file_is_named(tmp_path, monkeypatch, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    monkeypatch.setenv("ADADS_BACKBONE", str(tmp_path / name))
    with pytest.raises(AdadsError, match=cause):
        read_backbone()


def test_the_backbone_is_read_as_timm_reads_it(backbone_file):
    timm = pytest.importorskip("timm")
    theirs = timm.create_model(NAME, True, pretrained_cfg_overlay={"file": backbone_file}, img_size=224).state_dict()
    ours = {name: torch.from_numpy(array) for name, array in read_backbone().items()}
    torch.testing.assert_close(ours, dict(theirs), atol=1e-6, rtol=0)
