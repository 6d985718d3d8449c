"""Resets and changes of settings while the workers are busy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import yaml
from films import WALL, Film

from adads_ros import Camera
from adads_ros.stamps import stamp_ns

live = pytest.importorskip("live")
SMALL = Camera.from_fov(160, 120, 60)


def wall(distance_m):
    return Film(lambda t: (replace(WALL, distance=distance_m),), colour=SMALL, cells=(40, 30))


def figure(node, name):
    return next(float(pair.value) for pair in node.diagnosis("").values if pair.key == name)


@pytest.mark.parametrize("rate", ["tof", "rgb"])
def test_no_answer_crosses_a_reset_or_a_change_of_settings(start_node, rate):
    """Each run of time has its own wall, and every other one keeps the model busy until the next has begun."""
    from blocky_node import SLOW_M

    node = start_node({"output.rate": rate, "output.max_carry_s": 10.0}, listen=["depth/image", "points"])
    node.exchange(wall(2).frame(live.MESSAGES, 9), node.topics)
    distances = {stamp_ns(node.received["depth/image"][0]): 2}
    for run, distance_m in enumerate([SLOW_M, 3, SLOW_M, 4, SLOW_M, 5], start=1):
        frames = [wall(distance_m).frame(live.MESSAGES, 9 - run + tick / 30) for tick in range(7)]
        distances |= {stamp_ns(frame.rgb): distance_m for frame in frames}
        for tick, frame in enumerate(frames):
            node.send(frame if tick % 3 == 0 else replace(frame, tof=None))
            change = {"cloud.stride": 2 + tick, "tof.accuracy": tick // 4 / 100, "output.scale": 1 - tick // 5 / 2}
            assert node.set(change).successful
        if run == 3:
            assert node.transition("deactivate") and node.transition("activate")
    last = wall(5).frame(live.MESSAGES, 3.5)
    distances[stamp_ns(last.rgb)] = 5
    node.exchange(last, node.topics)

    for message in node.received["depth/image"]:
        assert np.nanmedian(live.pixels(message)) == pytest.approx(distances[stamp_ns(message)], rel=0.01)
    runs = [stamp_ns(message) // 10**9 for message in node.received["depth/image"]]
    assert runs == sorted(runs, reverse=True)
    assert "Error" not in node.log


def test_colour_frames_that_are_overtaken_are_counted(start_node):
    node, film = start_node({"output.rate": "rgb", "max_rate_hz": 1.0, "output.max_carry_s": 10.0}), wall(2)
    node.exchange(film.frame(live.MESSAGES, 0), node.topics)
    before, times = figure(node, "dropped_overtaken"), itertools.count(0.01, 0.01)
    node.wait(
        lambda: len(node.received["status"]) > 3,
        meanwhile=lambda: node.publish("rgb/image", film.frame(live.MESSAGES, next(times)).rgb),
        period_s=0.1,
    )
    assert node.received["status"][-1].dropped_frames > before


def test_the_parameters_show_what_a_camchain_has_set(start_node, tmp_path):
    from rcl_interfaces.srv import GetParameters

    camera = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": [0, 0, 0, 0]}
    step = np.eye(4)
    step[0, 3] = -0.05
    colour = {**camera, "intrinsics": [140, 140, 79.5, 59.5], "resolution": [160, 120]}
    tof = {**camera, "intrinsics": [35, 35, 19.5, 14.5], "resolution": [40, 30], "timeshift_cam_imu": 0.02}
    (path := tmp_path / "chain.yaml").write_text(
        yaml.dump({"cam0": colour, "cam1": {**tof, "T_cn_cnm1": step.tolist()}})
    )
    node = start_node()
    for name in ("tof.calibration", "tof.pose"):
        assert node.set({"tof.pose": [0.0] * 6 + [1.0], "sync.offset_s": 0.5}).successful
        assert node.set({name: str(path)}).successful
        pose, offset = node.call(GetParameters, "get_parameters", names=["tof.pose", "sync.offset_s"]).values
        assert (list(pose.double_array_value), offset.double_value) == ([0.05, 0, 0, 0, 0, 0, 1], 0.02)
