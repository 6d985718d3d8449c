"""`adads calibrate`, on recordings of rooms whose rig is known."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from analytic import IDENTITY, Panel, rays_of, rolled, rotation_of
from PIL import Image
from recordings import RGB, RGB_INFO, START_NS, TOF, TOF_INFO, image, info, transform, write
from rooms import Room

from adads_ros import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.settings_files import load_settings

COLOUR, SENSOR = Camera.from_fov(256, 192, 65), Camera.from_fov(64, 48, 60)
POSE = (0.06, -0.02, 0.0, 0.03, -0.04, 0.02, math.sqrt(1 - 0.0029))


def cluttered(seed):
    rng = np.random.default_rng(seed)
    panels = [Panel(5.0)]
    for z in np.exp(rng.uniform(np.log(0.6), np.log(4), 12)):
        (x, y), (width, height) = z * rng.uniform(-0.6, 0.45, 2), z * rng.uniform(0.08, 0.3, 2)
        panels.append(Panel(z, tuple(rng.integers(20, 256, 3).tolist()), (x, x + width), (y, y + height)))
    return Room(tuple(panels), 0, SENSOR, POSE, COLOUR, mixes=True)


def turned(pose, turn):
    """The same camera after the whole rig has turned."""
    rotation = cv2.Rodrigues(np.asarray(turn, float))[0]
    axis = cv2.Rodrigues(rotation @ rotation_of(pose))[0].ravel()
    half = np.linalg.norm(axis) / 2
    return (*(rotation @ pose[:3]), *(axis * np.sinc(half / np.pi) / 2), math.cos(half))


def rows_of(views, told=SENSOR):
    """Each view is (topic, seconds of recording, seconds of stamp, pixels)."""
    rows = [(RGB_INFO, START_NS, info("colour", COLOUR)), (TOF_INFO, START_NS, info("tof", told))]
    for topic, recorded_s, stamp_s, pixels in views:
        message = image(START_NS + round(stamp_s * 1e9), "colour" if topic == RGB else "tof", pixels)
        rows.append((topic, START_NS + round(recorded_s * 1e9), message))
    return rows


def stills(pose=POSE, colour=lambda rgb, index: rgb, radial=False, told=SENSOR):
    rng, views = np.random.default_rng(0), []
    for second in range(10):
        room = replace(cluttered(second), pose=pose, noise=0.001)
        depth = room.sense(rng)[0] * (np.linalg.norm(rays_of(SENSOR), axis=2).astype(np.float32) if radial else 1)
        views += [(RGB, second, second, colour(room.photograph(rng), second)), (TOF, second, second, depth)]
    return rows_of(views, told)


def misplacement_px(found, pose=POSE):
    points = np.concatenate([rays_of(SENSOR).reshape(-1, 3) * z for z in (0.8, 2, 5)])
    one, other = (points @ rotation_of(each).T + each[:3] for each in (found, pose))
    return np.median(np.linalg.norm(one / one[:, 2:] - other / other[:, 2:], axis=1)) * COLOUR.fx


@pytest.fixture
def calibrate(adads, tmp_path):
    def run(rows, *arguments):
        bag = write(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", rows)
        result = adads("calibrate", bag, "--out", tmp_path / "rig.yaml", "--json", *arguments)
        result.found = json.loads(result.out) if result.status == 0 else None
        return result

    return run


def test_stills_give_the_pose_as_a_file_a_picture_and_a_transform_and_always_the_same(calibrate, tmp_path):
    rows = [*stills(), ("/tf_static", START_NS, transform("colour", "tof", rolled(-6, x=-0.03)))]
    result = calibrate(rows)
    assert misplacement_px(result.found["pose"]) < 0.7
    assert result.found["deviations"]["offset"] is None
    assert "record more turning" in result.err
    assert f"from 'colour' to 'tof' to:\nx {result.found['pose'][0]:.6f}" in result.err
    assert load_settings([tmp_path / "rig.yaml"]).tof.pose == tuple(result.found["pose"])
    assert Image.open(tmp_path / "rig_overlay.png").size == (512, 192)
    assert calibrate(rows).found == result.found


@pytest.mark.parametrize("degrees", [92, 177, -88])
def test_without_a_guess_the_tof_may_be_any_way_up(calibrate, degrees):
    pose = rolled(degrees, x=0.04)
    assert misplacement_px(calibrate(stills(pose)).found["pose"], pose) < 1


def test_a_right_guess_stands_and_the_command_is_for_the_root_of_the_recorded_tree(calibrate):
    rows = [*stills(), ("/tf_static", START_NS, transform("tof_link", "tof", rolled(90)))]
    result = calibrate(rows, "-p", f"tof.pose:={list(POSE)}")
    assert result.found["keeps_guess"]
    assert result.found["pose"] == pytest.approx(POSE, abs=1e-6)
    assert "--frame-id colour --child-frame-id tof_link\n" in result.err


@pytest.mark.parametrize(("offset_s", "recorded_together"), [(-0.045, True), (1000.3, True), (0.62, False)])
def test_waving_gives_the_clock_offset_however_large(calibrate, offset_s, recorded_together):
    room, rng, views = cluttered(1), np.random.default_rng(0), []
    texture = cv2.GaussianBlur(rng.normal(0, 60, (600, 800)), (0, 0), 2)  # for the optical flow
    for tick in range(90):
        t = tick / 30
        turn = 0.1 * np.sin([3.1 * t, 1.7 * t + t * t, 2 * t])
        x, y, z = np.moveaxis(rays_of(COLOUR) @ cv2.Rodrigues(turn)[0].T, 2, 0).astype(np.float32)
        paint = cv2.remap(texture, 400 + 300 * x / z, 300 + 300 * y / z, cv2.INTER_LINEAR)[..., None]
        colours = np.array([panel.colour for panel in room.panels])[room.look(COLOUR, turned(IDENTITY, turn))[1]]
        views.append((RGB, t, t, (colours + paint).clip(0, 255).astype(np.uint8)))
        if tick % 3 == 0:
            depth = replace(room, pose=turned(POSE, turn)).sense(rng)[0]
            views.append((TOF, t + 0.03 if recorded_together else t - offset_s, t - offset_s, depth))
    found = calibrate(rows_of(views), "-p", f"tof.pose:={list(IDENTITY)}").found
    assert found["offset_s"] == pytest.approx(offset_s, abs=0.003)
    assert misplacement_px(found["pose"]) < 1


@pytest.mark.parametrize("radial", [False, True])
def test_a_wrong_focal_length_is_found_and_radial_depth_is_told(calibrate, tmp_path, radial):
    told = replace(SENSOR, fx=1.12 * SENSOR.fx, fy=1.12 * SENSOR.fy)
    result = calibrate(stills(radial=radial, told=told), "--focal", "-p", f"tof.pose:={list(IDENTITY)}")
    assert result.found["radial"] is radial
    assert ("change tof.radial" in result.err) is radial
    written = Intrinsics.from_file(tmp_path / load_settings([tmp_path / "rig.yaml"]).tof.calibration)
    assert written.raw.fx == pytest.approx(SENSOR.fx, rel=0.015)


@pytest.mark.parametrize("look", ["dark", "another room", "a bare wall"])
def test_a_recording_without_evidence_is_refused_and_nothing_is_written(calibrate, tmp_path, look):
    rng = np.random.default_rng(0)
    dark, other = (
        (lambda rgb, index: rng.integers(0, 6, rgb.shape, np.uint8)),
        (lambda rgb, index: cluttered(index + 50).photograph(rng)),
    )
    rows = stills(colour=dark if look == "dark" else other)
    for topic, _, message in rows if look == "a bare wall" else ():
        if topic == TOF:
            message.data = np.full(SENSOR.shape, 2, np.float32).view(np.uint8).ravel()
    result = calibrate(rows)
    assert result.status == 1
    assert "record well-lit things" in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["bag0"]


def test_runs_that_share_their_stamps_are_not_mixed(adads, tmp_path):
    other, rng = cluttered(50), np.random.default_rng(0)
    depth, rgb = other.sense(rng)[0], other.photograph(rng)
    earlier = [view for t in range(8) for view in ((TOF, t, t, depth), (RGB, t + 0.01, t + 0.01, rgb))]
    bag = write(tmp_path / "bag", rows_of(earlier) + stills(), by_time=False)
    result = adads("calibrate", bag, "--out", tmp_path / "rig.yaml", "--json")
    assert "only its longest run is used" in result.err
    assert json.loads(result.out)["views"] == 10
    assert misplacement_px(json.loads(result.out)["pose"]) < 0.7


def test_an_input_is_never_overwritten(calibrate, tmp_path):
    (tmp_path / "rig.yaml").write_text("tof: {scale: 1.0}")
    assert "is an input" in calibrate(rows_of([]), "--config", tmp_path / "rig.yaml").err
    assert (tmp_path / "rig.yaml").read_text() == "tof: {scale: 1.0}"
