"""Accuracy through the running node, with the weights that ship."""

from dataclasses import replace

import numpy as np
import pytest
from analytic import AWKWARD, FLOOR, Panel, Setup, assert_matches_scene, rolled

from adads_ros.alignment.outlines import REACH, find_outlines
from adads_ros.datasets.frames import read_metres
from adads_ros.decoding.image_files import read_colour, read_depth
from adads_ros.demo.stills import Still
from adads_ros.evaluation.without_truth import shrunk
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.lens import Lens
from adads_ros.geometry.rectification import Rectifier
from adads_ros.maps.arrays import resize_nearest
from adads_ros.settings_files import load_settings

live = pytest.importorskip("live")
FISHEYE = replace(Camera.from_fov(96, 72, 60), lens=Lens((0.05, -0.01, 0.0, 0.0), fisheye=True))
SCENES = {
    "box": AWKWARD,
    "on its side": replace(AWKWARD, pose=rolled(90, x=-0.05, y=0.02), mixed=True),
    "a wide shadow": replace(AWKWARD, pose=rolled(0, x=0.08)),
    "slanted wall, fisheye": replace(
        AWKWARD,
        panels=(Panel(3.0, normal=(0.2, 0.0, 0.98)), replace(FLOOR, distance=1.3), AWKWARD.panels[1]),
        tof=FISHEYE,
        pose=rolled(-160, x=0.04),
    ),
}


@pytest.fixture(scope="module")
def node():
    with live.LiveNode(real=True) as node:
        yield node


@pytest.mark.parametrize("name", SCENES)
def test_a_rolled_shifted_distorted_radial_tof(node, name):
    setup = SCENES[name]
    assert node.set({**setup.parameters(), "tof.registered": False}).successful
    outputs = node.show(setup)
    assert_matches_scene(live.pixels(outputs["depth/image"]), setup)
    assert outputs["status"].model == "compact"
    assert outputs["status"].timestep > 0


def test_a_raw_phone_frame_comes_back_dense_and_true_to_the_sensor(node, shared_data):
    rgb, readings = (
        read_colour(shared_data / "real_tof/phone_rgb.jpg"),
        read_depth(shared_data / "real_tof/phone_lr.png"),
    )
    camera = Camera(240, 180, 178.824, 179.291, 119.819, 89.13).resized(640, 480)
    assert node.set({"tof.registered": True, "tof.radial": False}).successful
    frame = Still(rgb, readings, camera).frame(live.MESSAGES, next(node.stamps))
    depth = live.pixels(node.exchange(frame, ["depth/image"])["depth/image"])
    measured = resize_nearest(readings, 640, 480) / 1000
    covered = (measured >= 0.02) & (measured <= 3)  # but for the junk in its first row
    assert depth.shape == (480, 640)
    assert np.isfinite(depth[covered]).mean() > 0.995
    assert np.nanmedian(np.abs(depth[covered] / measured[covered] - 1)) < 0.015


@pytest.mark.parametrize("coarser", [1, 4])
@pytest.mark.parametrize(("rig", "name"), [("kinect_rig", "0006"), ("azure_rig", "0000")])
def test_a_real_rigs_outlines_follow_the_photograph(node, shared_data, rig, name, coarser):
    folder = shared_data / rig
    colour, tof = (Intrinsics.of(folder / f"{camera}.yaml").raw for camera in ("rgb", "tof"))
    tof = tof.resized(tof.width // coarser, tof.height // coarser)
    pose = list(load_settings([folder / "pose.yaml"]).tof.pose)
    assert node.set({"tof.registered": False, "tof.radial": False, "tof.pose": pose}).successful
    rgb, readings = read_colour(folder / f"{name}_rgb.jpg"), shrunk(read_metres(folder / f"{name}_tof.png"), *tof.size)
    depth = live.pixels(node.show(Setup(tof=tof, colour=colour), rgb=rgb, readings=readings)["depth/image"])
    assert np.mean(np.isfinite(depth)) > 0.5
    scores = find_outlines(Rectifier(Intrinsics.of(colour))(rgb).rgb, depth).tiles().tables.sum(0)
    assert scores[REACH, REACH] > 0.85 * scores.max()
    assert scores[REACH, REACH] > 1.3 * np.median(scores)


@pytest.mark.parametrize(("name", "value"), [("model", "paper"), ("device", "cuda:99")])
def test_a_named_choice_that_is_missing_fails_configure_and_says_why(node, name, value):
    node.transition("deactivate"), node.transition("cleanup")
    assert node.set({"model": "compact", "device": "auto", name: value}).successful
    assert not node.transition("configure")
    assert node.diagnosis(value.partition(":")[0]).level == b"\x02"
