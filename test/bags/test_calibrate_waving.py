"""`adads calibrate` on a still rig with a multizone sensor, before which a book is moved."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from recordings import RGB, RGB_INFO, without, write
from rigs import BookRig, pose_from

from adads_ros import Camera
from adads_ros.extrinsics.waving.coverage import Coverage
from adads_ros.settings_files import load_settings

POSE = pose_from((0.03, -0.04, 0.03), (0.04, -0.01, 0))
RIG = BookRig.numbered(0, colour=Camera.from_fov(128, 96, 62), pose=POSE, flip="none", seconds=10, rates_hz=(15, 12))


@pytest.fixture
def calibrate(adads, tmp_path):
    def run(rig, *words, rows=None):
        bag = write(tmp_path / "bag", rows or rig.rows())
        result = adads("calibrate", bag, "--out", tmp_path / "rig.yaml", "--json", *words)
        result.found = json.loads(result.out) if result.status == 0 else None
        return result

    return run


def assert_right(rig, found, zones=0.15):
    found = rig.as_mounted(found)
    assert found["method"] == "waving"
    assert rig.found_px(found) < zones * rig.colour.fx / rig.tof.fx
    assert found["offset_s"] == pytest.approx(rig.offset_s, abs=0.008)
    assert max(rig.deviations_out(found).values()) < 3


def test_a_book_gives_the_pose_and_the_offset_and_a_picture(calibrate, tmp_path):
    assert_right(RIG, calibrate(RIG).found)
    before, after = np.split(np.array(Image.open(tmp_path / "rig_overlay.png")), 2, axis=1)
    assert before.shape == (96, 128, 3)
    assert np.mean(before != after) > 0.1


@pytest.mark.parametrize(("quarters", "flip"), [(1, "none"), (0, "vertical"), (3, "horizontal")])
def test_the_sensor_may_be_mirrored_and_any_way_up(calibrate, tmp_path, quarters, flip):
    rig = replace(RIG, pose=pose_from((0.02, 0.03, quarters * np.pi / 2), POSE[:3]), flip=flip)
    found = calibrate(rig).found
    assert_right(rig, found)
    assert load_settings([tmp_path / "rig.yaml"]).tof.flip == found["flip"]
    assert not found["keeps_guess"]


@pytest.mark.parametrize("person", ["seen", "black"])
def test_a_person_may_stand_behind_the_book_while_the_exposure_wanders(calibrate, person):
    rig = replace(RIG, person=person, exposure=0.3)
    assert_right(rig, calibrate(rig).found, zones=0.2)


def test_four_zones_across_and_a_clock_that_is_far_off(calibrate):
    rig = replace(RIG, tof=Camera.from_fov(4, 4, 45), offset_s=3.2)
    assert_right(rig, calibrate(rig).found)


@pytest.mark.parametrize(("fov_deg", "has_topic"), [(55, True), (100, False)])
def test_a_webcam_gets_its_field_of_view_and_a_wide_one_a_warning(calibrate, adads, tmp_path, fov_deg, has_topic):
    rig = replace(RIG, colour=Camera.from_fov(160, 120, fov_deg), has_colour_info=False)
    result = calibrate(rig, rows=None if has_topic else without(rig.rows(), RGB_INFO))
    assert result.status == 0, result.err
    assert_right(rig, result.found, zones=0.2)
    assert load_settings([tmp_path / "rig.yaml"]).rgb.fov_deg == pytest.approx(fov_deg, abs=3)
    assert ("too wide for rgb.fov_deg" in result.err) == (fov_deg > 90)
    words = "--config", tmp_path / "rig.yaml", "--out", tmp_path / "out", "--end", "1.3"
    assert adads("replay", tmp_path / "bag", *words).status == 0


def test_a_tof_camera_that_gets_no_return_from_the_room_is_placed_by_the_book(calibrate):
    rig = replace(RIG, tof=Camera.from_fov(32, 32, 45), scene="box")
    found = calibrate(rig).found
    assert rig.found_px(found) < 1.5
    assert max(rig.deviations_out(found).values()) < 3


def test_a_book_that_stays_in_one_corner_is_refused(calibrate):
    result = calibrate(replace(RIG, seconds=0.6))
    assert result.status == 1
    assert "moved over all of the ToF's view" in result.err


def test_a_film_of_another_book_is_refused(calibrate):
    rows = [row for row in RIG.rows() if row[0] != RGB] + [row for row in replace(RIG, seed=5).rows() if row[0] == RGB]
    assert calibrate(RIG, rows=rows).status == 1


@pytest.mark.parametrize(("seconds", "advice"), [(0.1, "move a book"), (1.5, "move a book"), (15, "That is enough")])
def test_the_coverage_says_what_is_still_wanted(seconds, advice):
    times_s, rng = np.arange(0, seconds, 1 / 12), np.random.default_rng(0)
    millimetres = np.array([RIG.readings(t, rng) for t in times_s], np.float32)
    coverage = Coverage.of(times_s, np.where(millimetres > 0, millimetres / 1000, np.nan))
    assert advice in coverage.lines[-1]
    assert coverage.is_enough == (seconds == 15)
    assert len(coverage.lines) == 10


@pytest.mark.parametrize("words", [(), ("bag", "--live")])
def test_it_takes_a_recording_or_live_topics(adads, tmp_path, words):
    assert "either a recording or --live" in adads("calibrate", *words, "--out", tmp_path / "rig.yaml").err
