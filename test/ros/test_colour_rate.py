"""`output.rate: rgb` and the calibration's watch, in the running node."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from films import BOX, POST, START_NS, WALL, Film, panned

from adads_ros import Camera
from adads_ros.stamps import stamp_ns

live = pytest.importorskip("live")
SMALL = Camera.from_fov(160, 120, 60)


def figures(status):
    return {pair.key: pair.value for pair in status.values}


def test_colour_frames_are_answered_while_the_model_is_stuck(start_node):
    from blocky_node import STALL_M

    film, node = Film(pose=lambda t: panned(15 * t), colour=SMALL, cells=(40, 30)), start_node({"output.rate": "rgb"})
    node.exchange(film.frame(live.MESSAGES, 0), node.topics)
    stalling = Film(lambda t: (replace(WALL, distance=STALL_M),), colour=SMALL, cells=(40, 30))
    node.publish("tof/image", stalling.frame(live.MESSAGES, 0.1).tof)
    for t in (0.1, 0.2, 0.3):
        frame = replace(film.frame(live.MESSAGES, t), tof=None)
        outputs = node.exchange(frame, node.topics)
        assert stamp_ns(outputs["depth/image"]) == stamp_ns(frame.rgb)
        error = np.abs(live.pixels(outputs["depth/image"]) / film.look(t)[1] - 1)
        assert np.mean(error > 0.02) < 0.015
        assert np.mean(np.isnan(error)) < 0.2  # a tenth enters the view, and outlines that have moved far go too
        assert outputs["status"].skew_s == pytest.approx(-t)
    reported = figures(node.diagnosis(""))
    assert float(reported["output_rate_hz"]) > float(reported["model_rate_hz"]) >= 0
    assert float(reported["measurement_age_s"]) > 0.09

    too_old = film.frame(live.MESSAGES, 0.6).rgb
    node.publish("rgb/image", too_old)
    assert node.diagnosis("the worker has stalled").level == b"\x02"
    assert stamp_ns(too_old) not in map(stamp_ns, node.received["depth/image"])


def test_a_near_plain_wall_reaches_the_cloud_under_the_stamp_of_its_measurement(start_node):
    film = Film(lambda t: (replace(WALL, distance=0.6),), colour=SMALL, cells=(40, 30), grain=0.0)
    node = start_node({"output.rate": "rgb"}, listen=["depth/image", "status", "points"])
    node.exchange(film.frame(live.MESSAGES, 0), node.topics)
    pair = film.frame(live.MESSAGES, 0.1)
    for t in (0.1, 0.2):
        node.exchange(replace(film.frame(live.MESSAGES, t), tof=None), ["depth/image", "status"])
    node.publish("tof/image", pair.tof)
    later = (film.frame(live.MESSAGES, 0.2 + tick / 1000).rgb for tick in itertools.count(1))
    node.wait(lambda: len(node.received["points"]) > 1, meanwhile=lambda: node.publish("rgb/image", next(later)))
    assert [stamp_ns(each) for each in node.received["points"]] == [START_NS, stamp_ns(pair.rgb)]
    assert all(each.width > 1000 for each in node.received["points"])


def test_a_wrong_pose_is_diagnosed_in_pixels_with_the_command(start_node):
    film = Film(lambda t: (WALL, BOX, POST), lambda t: panned(6 * math.sin(4 * t)))
    node, times = start_node({"tof.pose": list(panned(4))}), itertools.count(0, 0.4)
    status = node.diagnosis("adads calibrate", lambda: node.send(film.frame(live.MESSAGES, next(times))))
    assert status.level == b"\x01"
    assert float(figures(status)["misalignment_px"]) == pytest.approx(20, abs=4)
    assert "adads calibrate" in node.log
