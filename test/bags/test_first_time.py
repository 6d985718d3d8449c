"""Recordings as drivers make them, and replays that are interrupted or collide."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import recordings
from analytic import BARREL, assert_matches_scene
from recordings import RGB, SMALL, START_NS, STORE, TOF, TOF_INFO, image, info, scene_rows, transform, without, write

from adads_ros.bags.writer import write_bag
from adads_ros.files import OutputFiles


@pytest.mark.parametrize(("setting", "twice"), [("", False), ("false", True), ("true", False)])
def test_a_topic_that_is_named_rectified_is_undistorted_only_if_asked(adads, tmp_path, setting, twice):
    rows = scene_rows(1, replace(SMALL, colour=replace(SMALL.colour, lens=BARREL)))
    rows = [*without(rows, RGB), ("/camera/color/image_rect_color", START_NS, image(START_NS, "colour", SMALL.rgb()))]
    options = ["-p", f"rgb.rectified:={setting}"] if setting else []
    result = adads("replay", write(tmp_path / "in", rows), "--out", tmp_path / "out", *options)
    ((_, message),) = recordings.read(tmp_path / "out")["/adads/rgb/image"]
    assert np.array_equal(recordings.pixels(message), SMALL.rgb()) != twice
    assert ("set rgb.rectified" in result.err) == twice


def test_a_realsense_sdk_bag_gives_its_own_unit_and_pose(adads, tmp_path):
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    rows = [
        (f"{colour}/image/data", image(START_NS, "0", SMALL.rgb())),
        (f"{depth}/image/data", image(START_NS, "0", np.rint(SMALL.readings() * 4000).astype(np.uint16))),
        (f"{colour}/info/camera_info", info("", SMALL.colour)),
        (f"{depth}/info/camera_info", info("", SMALL.tof)),
        ("/device_0/sensor_0/option/Depth Units/value", STORE.types["std_msgs/msg/Float32"](0.00025)),
        (f"{colour}/tf/0", recordings.transform("", "", SMALL.pose).transforms[0].transform),
        (f"{depth}/tf/0", recordings.transform("", "", (0, 0, 0, 0, 0, 0, 1)).transforms[0].transform),
    ]
    bag = write(tmp_path / "sdk.bag", [(topic, START_NS, message) for topic, message in rows], "ros1")
    result = adads("replay", bag, "--out", tmp_path / "out", "--config", "realsense")
    assert (result.status, result.err) == (0, "")
    ((_, message),) = recordings.read(tmp_path / "out")["/adads/depth/image"]
    assert_matches_scene(recordings.pixels(message), SMALL, edge_px=3)


@pytest.mark.parametrize(("camera", "topic"), [("tof", TOF_INFO), ("rgb", recordings.RGB_INFO)])
def test_a_field_of_view_stands_for_camera_info(adads, tmp_path, camera, topic):
    bag = write(tmp_path / "in", recordings.without(scene_rows(1), topic))
    assert f"{camera}.fov_deg" in adads("replay", bag, "--out", tmp_path / "out").err
    assert adads("replay", bag, "--out", tmp_path / "out", "-p", f"{camera}.fov_deg:=65").status == 0
    ((_, message),) = recordings.read(tmp_path / "out")["/adads/depth/image"]
    assert_matches_scene(recordings.pixels(message), SMALL, edge_px=3)


def test_a_second_replay_to_one_output_is_refused_before_any_frame(adads, tmp_path):
    bag, adads.model = write(tmp_path / "in", scene_rows(1)), None
    with write_bag(tmp_path / "out", OutputFiles("replay")):
        assert "another replay is writing" in adads("replay", bag, "--out", tmp_path / "out").err
    assert (tmp_path / "out" / "metadata.yaml").is_file()


def test_what_a_killed_replay_left_is_cleared_by_the_next(adads, tmp_path):
    program = "import os, pathlib, sys\nfrom adads_ros.bags.writer import OutputFiles, write_bag\n"
    program += "with write_bag(pathlib.Path(sys.argv[1]), OutputFiles('replay')): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", program, tmp_path / "out"], check=False)
    assert [path.name for path in tmp_path.iterdir()] == [".out.partial"]
    assert adads("replay", write(tmp_path / "in", scene_rows(1)), "--out", tmp_path / "out").status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


@pytest.mark.parametrize("frame_id", ["map", "/odom", "robot/odom"])
def test_where_the_robot_is_in_the_world_is_not_the_pose_of_a_tof_that_names_that_frame(adads, tmp_path, frame_id):
    rows = without(scene_rows(2), "/tf_static")
    for topic, time_ns, message in rows[:]:
        if topic == TOF:
            message.header.frame_id = frame_id
            rows.append(("/tf", time_ns, transform(frame_id, "colour", (0.2, 0, 0, 0, 0, 0, 1), time_ns)))
    command = "replay", write(tmp_path / "in", rows), "--out", tmp_path / "out", "--tof-info", TOF_INFO
    result = adads(*command)
    assert result.status == 1
    assert "which is no camera's: set tof.pose" in result.err
    assert adads(*command, "-p", f"tof.pose:={list(SMALL.pose)}").status == 0
