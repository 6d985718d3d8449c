"""A multizone sensor through the whole path, with the model that it gets by default."""

import logging

import cv2
import numpy as np
import pytest
import yaml

from adads_ros import Camera, Pipeline, State, Upsampler
from adads_ros.errors import AdadsError
from adads_ros.settings_files import load_settings

COLOUR, TOF = Camera.from_fov(240, 240, 45), Camera.from_fov(8, 8, 45)
SAME_PLACE = [0, 0, 0, 0, 0, 0, 1]
PRESET = load_settings(["vl53l5cx"])


@pytest.fixture(scope="module")
def auto(backbone_file):
    return Upsampler.load(device="cpu", threads=1)


def process(model, rgb, zones):
    return Pipeline.for_rig(COLOUR, TOF, SAME_PLACE, model, PRESET).process(rgb, zones.astype(np.float32))


def textured(colour, seed):
    grain = cv2.resize(np.random.default_rng(seed).normal(0, 10, (40, 40)), (240, 240))
    return (np.array(colour) + grain[..., None]).clip(0, 255).astype(np.uint8)


def box_before_silence():
    """It wins every zone that it touches."""
    box = np.zeros((240, 240), bool)
    box[75:195, 73:167] = True
    rgb = np.where(box[..., None], textured((200, 120, 60), 0), textured((90, 110, 130), 1))
    return rgb, box, 1.2 * box.reshape(8, 30, 8, 30).any((1, 3))


def test_a_thing_before_silence_gets_the_photographs_outline(auto):
    rgb, box, zones = box_before_silence()
    result = process(auto, rgb, zones)
    near, raw = np.abs(result.depth - 1.2) < 0.12, np.kron(zones > 0, np.ones((30, 30), bool))
    assert near[box].mean() > 0.9
    assert (near & ~box).sum() < 0.3 * (raw & ~box).sum()
    assert np.isfinite(result.filtered[box]).mean() > 0.7
    assert np.mean(result.state[~raw] == State.NO_RETURN) > 0.9


@pytest.mark.parametrize("brightness", [0, 1])
@pytest.mark.parametrize("nothing", [0, -np.inf, np.inf])
def test_a_robot_never_acts_on_a_zone_without_a_reading(auto, brightness, nothing):
    zones = np.full((8, 8), 3.0)
    zones[:, 3] = nothing
    result = process(auto, textured((150, 150, 150), 0) * np.uint8(brightness), zones)
    assert np.isnan(result.filtered[:, 90:120]).all()
    columns = COLOUR.project(result.cloud["x"] / result.cloud["z"], 0)[0]
    assert len(columns) >= 56
    assert not ((columns > 90) & (columns < 119)).any()


def test_a_silent_zone_on_a_plain_wall_is_answered_unless_filling_is_off(auto):
    zones, rgb = np.full((8, 8), 2, np.float32), textured((150, 150, 150), 0)
    zones[4, 4] = 0
    filled, unfilled = (
        Pipeline.for_rig(COLOUR, TOF, SAME_PLACE, auto, {"output.fill_deg": reach}).process(rgb, zones).depth
        for reach in (2.4, 0)
    )
    assert filled[135, 135] == pytest.approx(2, rel=0.05)
    assert np.isnan(unfilled[122:148, 122:148]).all()


def test_a_pole_that_only_the_tof_sees_stays_in_the_cloud(auto):
    zones = np.full((8, 8), 3.0)
    zones[:, 5] = 0.8
    cloud = process(auto, textured((150, 150, 150), 0), zones).cloud
    pole = cloud[np.abs(cloud["z"] - 0.8) < 0.08]
    rows = TOF.project(0, pole["y"] / pole["z"])[1]
    assert set(np.rint(rows)) == set(range(8))


def test_the_sensor_chooses_the_model(auto):
    pipeline = Pipeline.for_rig(COLOUR, None, upsampler=auto)
    for side, name in ((8, "zones"), (30, "compact"), (4, "zones")):
        pipeline.process(textured((150, 150, 150), 0), np.full((side, side), 2, np.float32))
        assert pipeline.stream.last_model.name == name
    with pytest.raises(AdadsError, match="up to 10 zones a side"):
        auto.for_sensor((8, 8))(textured((150, 150, 150), 0), np.ones((30, 30)))


def test_without_the_backbone_compact_answers_and_one_line_gives_the_cure(tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("ADADS_BACKBONE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model, (rgb, _, zones) = Upsampler.load(device="cpu"), box_before_silence()
    with caplog.at_level(logging.WARNING):
        assert all(np.isfinite(process(model, rgb, zones).depth).any() for _ in range(2))
    (line,) = caplog.messages
    assert "adads fetch" in line
    with pytest.raises(AdadsError, match="adads fetch"):
        Upsampler.load("zones")


def test_a_real_sensor_publishes_less_phantom_than_its_raw_zones(auto, shared_data):
    """Those paint 0.22 of the panel's area at its distance, where all is a metre further."""
    folder, figures = shared_data / "l5_panel", []
    pose = yaml.safe_load((folder / "pose.yaml").read_text())["tof"]["pose"]
    settings = PRESET.updated({"tof.scale": 0.001})
    pipeline = Pipeline.for_rig(folder / "rgb.yaml", TOF, pose, auto, settings)
    for path in sorted(folder.glob("*_gt.png"))[::10]:
        zones, truth, parts = (cv2.imread(str(path).replace("_gt.", f"_{name}."), -1) for name in ("tof", "gt", "mask"))
        result = pipeline.process(cv2.imread(str(path).replace("_gt.", "_rgb.")), zones)
        panel, behind = ((parts == part) & (result.state != State.OUTSIDE_VIEW) for part in (1, 3))
        phantom = behind & (result.depth < np.median(truth[panel]) / 1000 + 0.5)
        figures.append(
            (np.mean((np.abs(1000 * result.depth - truth) < 0.1 * truth)[panel]), phantom.sum() / panel.sum())
        )
    right, phantom = np.mean(figures, 0)
    assert right > 0.9
    assert phantom < 0.11
