"""What the node publishes, read from another process."""

import numpy as np
import pytest
from analytic import BOX, COLOUR, FLOOR, WALL, Setup

from adads_ros.pipeline.outputs import TOPICS
from adads_ros.stamps import stamp_ns
from adads_ros.trust.cloud import POINT

live = pytest.importorskip("live")
ROOM = Setup(panels=(WALL, BOX, FLOOR))


@pytest.fixture(scope="module")
def node():
    # Aligning would move the stand-in model's blocks onto the outlines.
    with live.LiveNode({**ROOM.parameters(), "align": False}, listen=TOPICS) as node:
        yield node


@pytest.fixture(scope="module")
def outputs(node):
    return node.show(ROOM)


def test_every_output_has_the_colour_frames_stamp_and_id(outputs):
    assert {(stamp_ns(message), message.header.frame_id) for message in outputs.values()} == {(10**9, "colour")}


def test_depth_uncertainty_and_colour_match_the_scene(outputs):
    depth, uncertainty = (live.pixels(outputs[f"{name}/image"]) for name in ("depth", "uncertainty"))
    assert outputs["depth/image"].encoding == outputs["uncertainty/image"].encoding == "32FC1"
    assert np.mean(np.abs(depth / ROOM.truth() - 1) < 0.06) > 0.95
    np.testing.assert_allclose(uncertainty, np.hypot(0.005, 0.01) * depth, rtol=1e-5)
    np.testing.assert_array_equal(live.pixels(outputs["rgb/image"]), ROOM.rgb())


def test_camera_info_has_p_equal_to_k(outputs):
    info = outputs["depth/camera_info"]
    assert (info.width, info.height) == (320, 240)
    np.testing.assert_allclose(info.k.reshape(3, 3), COLOUR.matrix)
    np.testing.assert_allclose(info.p.reshape(3, 4)[:, :3], COLOUR.matrix)
    assert not any(info.d)


def test_the_clouds_points_lie_on_the_panels_in_their_colours(outputs):
    message = outputs["points"]
    assert [(field.name, field.offset) for field in message.fields] == [("x", 0), ("y", 4), ("z", 8), ("rgb", 12)]
    points = np.frombuffer(message.data, POINT)
    assert len(points) == message.width * message.height > 0.9 * 80 * 60
    box, floor = points[(points["r"] == 200) & (points["z"] < 2)], points[(points["b"] == 140) & (points["z"] < 2.5)]
    np.testing.assert_allclose(np.median(box["z"]), 1.2, rtol=1e-3)
    np.testing.assert_allclose(np.percentile(box["x"], [0, 100]), BOX.x, atol=0.03)
    np.testing.assert_allclose(np.percentile(box["y"], [0, 100]), BOX.y, atol=0.03)
    np.testing.assert_allclose(floor["y"], 0.6, rtol=0.06)
    np.testing.assert_allclose(np.median(points["z"][points["r"] == 170]), 3, rtol=1e-3)


def test_free_rays_end_short_of_the_panels(outputs):
    ends = np.frombuffer(outputs["free"].data, np.float32).reshape(outputs["free"].width, 3)
    assert 2.8 < np.percentile(ends[:, 2], 90) <= ends[:, 2].max() < 3
    assert ends[:, 1].max() < 0.6


def test_sensor_msgs_py_reads_the_cloud(outputs):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    points = point_cloud2.read_points(outputs["points"])
    np.testing.assert_array_equal(points["z"], np.frombuffer(outputs["points"].data, POINT)["z"])
    assert 0xC8281E in points["rgb"].copy().view(np.uint32) & 0xFFFFFF


def test_status_describes_the_frame(outputs):
    status = outputs["status"]
    assert (status.model, status.device, status.timestep, status.mean_sigma) == ("blocky", "cpu", 7, 0.25)
    assert (status.skew_s, status.valid_fraction) == (0, 1)
    assert 0 < status.inference_s < status.latency_s


def test_pictures_for_people_are_colour_and_registered_depth_has_the_sensors_density(outputs):
    for topic in ("depth/preview", "uncertainty/preview", "overlay"):
        assert (outputs[topic].encoding, outputs[topic].width) == ("rgb8", 320)
    np.testing.assert_allclose(live.pixels(outputs["tof/registered"]), ROOM.readings(), rtol=0.01)


def test_size_and_encoding_change_while_running(node, outputs):
    assert node.set({"output.scale": 0.5, "output.encoding": "16UC1"}).successful
    small = node.show(ROOM)
    depth, info = live.pixels(small["depth/image"]), small["depth/camera_info"]
    assert (depth.dtype, depth.shape, depth[60, 80], depth[5, 5]) == (np.uint16, (120, 160), 1200, 3000)
    np.testing.assert_allclose(info.k[[0, 2, 5]], [COLOUR.fx / 2, 79.5, 59.5])
