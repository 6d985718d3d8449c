"""`adads calibrate` and `adads eval` claim only what a recording shows."""

import json
from dataclasses import replace

import numpy as np
import pytest
from recordings import write
from rigs import Rig, pose_from

from adads_ros import Camera
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.refusals import refuse_implausible
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.settings_files import load_settings

BESIDE, TOGETHER = pose_from((0, 0, 0), (0.03, 0, 0)), pose_from((0, 0, 0), (0, 0, 0))
STILL = Rig(0, "still", "box", Camera.from_fov(40, 30, 60), Camera.from_fov(160, 120, 65), BESIDE, TOGETHER, seconds=2)
WAVED = replace(STILL, seed=39, motion="waved", scene="cards", seconds=4)
DRIVEN = replace(STILL, seed=3, motion="driven", scene="room", tof=Camera.from_fov(8, 8, 45), seconds=6)


@pytest.fixture
def run(adads, tmp_path):
    def command(name, rig, pose, *words):
        bag = tmp_path / f"bag{hash(rig)}"
        return adads(name, bag if bag.exists() else write(bag, rig.rows()), "-p", f"tof.pose:={list(pose)}", *words)

    return command


@pytest.fixture
def calibrate(run, tmp_path):
    def command(rig):
        result = run("calibrate", rig, rig.guess, "--out", tmp_path / "rig.yaml", "--json")
        result.found = rig.as_mounted(json.loads(result.out)) if result.status == 0 else None
        return result

    return command


@pytest.fixture
def check(run, tmp_path):
    def command(rig, pose):
        run("eval", rig, pose, "--json", tmp_path / "figures.json")
        return json.loads((tmp_path / "figures.json").read_text())["reports"][0]["calibration"]

    return command


@pytest.mark.parametrize("noise_seed", range(5))
def test_a_still_rig_is_one_view_and_gives_neither_a_pose_nor_an_offset(calibrate, tmp_path, noise_seed):
    result = calibrate(replace(STILL, noise_seed=noise_seed))
    assert result.status == 1
    assert "only 1 distinct view" in result.err
    assert not (tmp_path / "rig.yaml").exists()


def test_one_box_at_one_distance_does_not_trade_a_turn_for_a_shift(calibrate):
    rig = replace(STILL, motion="turning", seconds=4)
    found = calibrate(rig).found
    assert found is None or rig.found_px(found) < rig.misplacement_px(rig.guess) + 1
    assert found is None or max(rig.deviations_out(found).values()) < 3


@pytest.mark.parametrize("error", [0.12, -0.12])
def test_a_wrong_focal_length_is_mended_and_named_unasked(calibrate, tmp_path, error):
    rig = replace(WAVED, focal_error=error)
    result = calibrate(rig)
    assert "The ToF's focal length is" in result.err
    assert Intrinsics.from_file(load_settings([tmp_path / "rig.yaml"]).tof.calibration).raw.fx == pytest.approx(
        rig.tof.fx, rel=0.03
    )
    assert rig.found_px(result.found) < 1
    assert max(rig.deviations_out(result.found).values()) < 3


@pytest.mark.parametrize("flip", ["horizontal", "vertical"])
def test_a_mirrored_tof_is_found_and_its_file_is_right_for_eval(calibrate, run, tmp_path, flip):
    rig = replace(WAVED, flip=flip)
    result = calibrate(rig)
    assert load_settings([tmp_path / "rig.yaml"]).tof.flip == result.found["flip"] == flip
    assert rig.found_px(result.found) < 1
    assert "The rig is calibrated" in run("eval", rig, result.found["pose"], "--config", tmp_path / "rig.yaml").out


def test_a_waved_rig_gives_a_webcams_field_of_view(calibrate):
    rig = replace(WAVED, colour=Camera.from_fov(160, 120, 80), has_colour_info=False)
    found = calibrate(rig).found
    assert (found["method"], found["rgb_fov_deg"]) == ("outlines", pytest.approx(80, abs=2))
    assert rig.found_px(found) < 1
    assert max(rig.deviations_out(found).values()) < 3


def test_zones_that_are_driven_through_rooms_claim_no_more_than_they_show(calibrate, check):
    result = calibrate(DRIVEN)
    assert "stand the rig still" in result.err
    assert result.found is None or max(DRIVEN.deviations_out(result.found).values()) < 3
    assert check(DRIVEN, pose_from((0, 0, 0), (-0.117, -0.16, 0)))["state"] != "calibrated"
    assert check(DRIVEN, DRIVEN.pose)["state"] == "unknown"


def test_outlines_at_one_distance_confirm_no_pose(check):
    box_m = STILL.cards(0)[-1].z
    verdict = check(STILL, pose_from((0.1 / box_m, 0, 0), (0.03, 0.1, 0)))
    assert verdict["state"] == "unknown"
    assert "of near things and of far ones" in verdict["message"]


def test_a_pose_that_suits_only_the_near_things_is_not_confirmed(check):
    assert check(WAVED, WAVED.pose)["state"] == "calibrated"
    assert check(WAVED, pose_from((0.05, 0, 0), (0.03, 0.05, 0)))["state"] != "calibrated"


@pytest.mark.parametrize(
    ("change", "cause"),
    [((0, 0, 0, 0, 0, 0.3), "focal length"), ((0, 0, 0, 0.3, 0, 0), "tof.scale"), ((0, 0.5, 0, 0, 0, 0), "optical")],
)
def test_an_implausible_pose_names_its_likely_cause(change, cause):
    with pytest.raises(AdadsError, match=cause):
        refuse_implausible(np.array(change))
