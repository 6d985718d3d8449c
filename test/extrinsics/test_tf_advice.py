"""Following the advice gives TF the pose that was found, and gives no frame a second parent."""

import re
from itertools import pairwise

import pytest
from recordings import transform

from adads_ros.extrinsics.tf_advice import tf_advice
from adads_ros.geometry.transforms import TransformTree, pose_matrix

POSE = pose_matrix((0.06, -0.02, 0.01, 0.03, -0.04, 0.02, 0.9985))
OPTICAL = (0.01, 0.02, 0.03, -0.5, 0.5, -0.5, 0.5)


def tree_of(*chains):
    tree = TransformTree()
    for frames in map(str.split, chains):
        for parent, child in pairwise(frames):
            tree = tree.updated(transform(parent, child, OPTICAL))
    return tree


def followed(tree, parent, child, line):
    pose = [float(value) for value in re.findall(r"-?\d+\.\d{6}", line)]
    return tree.updated(transform(parent, child, pose)).lookup("colour", "tof")


@pytest.mark.parametrize(
    ("chains", "parent", "child"),
    [
        ([], "colour", "tof"),
        (["pmd_link tof"], "colour", "pmd_link"),
        (["camera_link depth_frame tof", "odom base_link webcam colour"], "colour", "camera_link"),
        (["odom base_link tof", "webcam colour"], "tof", "webcam"),
        (["robot/base_footprint tof"], "tof", "colour"),
    ],
)
def test_the_command_hangs_a_free_root_from_the_other_camera(chains, parent, child):
    line = tf_advice(POSE, tree := tree_of(*chains), "/colour", "tof")[-1]
    assert line.startswith("ros2 run tf2_ros static_transform_publisher --x ")
    assert line.endswith(f"--frame-id {parent} --child-frame-id {child}")
    assert followed(tree, parent, child, line) == pytest.approx(POSE, abs=1e-5)


@pytest.mark.parametrize(
    ("chains", "parent", "child"),
    [
        (["camera_link depth_frame tof", "depth_frame colour_frame colour"], "depth_frame", "tof"),
        (["camera_base tof colour"], "tof", "colour"),
        (["map cam1_base tof"], "colour", "cam1_base"),
        (["map cam1_base tof", "map odom base_link colour"], "colour", "cam1_base"),
    ],
)
def test_a_frame_that_has_a_parent_gets_new_values_and_no_second_publisher(chains, parent, child):
    words, values = tf_advice(POSE, tree := tree_of(*chains), "colour", "tof")
    assert f"from {parent!r}" in words
    assert f"to {child!r}" in words
    assert "static_transform_publisher" not in words + values
    assert followed(tree, parent, child, values) == pytest.approx(POSE, abs=1e-5)


@pytest.mark.parametrize("frame", ["map", "/odom", "world", "robot/odom", "", "colour"])
def test_a_frame_that_is_no_cameras_own_gets_no_transform(frame):
    for frames in (("colour", frame), (frame, "colour")):
        (line,) = tf_advice(POSE, TransformTree(), *frames)
        assert "a frame of its own" in line


def test_a_joint_that_moves_gets_no_transform_but_a_repeated_one_does():
    tree = tree_of("base_link colour").updated(transform("base_link", "tof", OPTICAL, 10**9), static=False)
    repeated, moved = (
        tree.updated(transform("base_link", "tof", (x, *OPTICAL[1:]), 2 * 10**9), static=False) for x in (0.01, 0.5)
    )
    assert "To correct it" in tf_advice(POSE, repeated, "colour", "tof")[0]
    assert "a joint that moves" in tf_advice(POSE, moved, "colour", "tof")[0]
