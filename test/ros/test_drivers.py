"""Each preset beside a publisher that has its driver's default names, sizes, encodings, rate and QoS."""

import time
from typing import NamedTuple

import cv2
import ifm
import numpy as np
import pytest
from analytic import IDENTITY, Setup

from adads_ros import Camera
from adads_ros.ros.drivers import DRIVERS, colour_frame, remappings
from adads_ros.settings_files import presets, read_parameters

live = pytest.importorskip("live")


class Stream(NamedTuple):
    topic: str
    size: tuple
    encoding: str
    has_info: bool = True


WEBCAM = Stream("rgb/image", (640, 480), "rgb8")
PUBLISHED = {
    "adi_adtf3175d": (30, WEBCAM, Stream("/cam1/depth_image", (512, 512), "mono16")),
    "arducam": (30, WEBCAM, Stream("/point_cloud", (240, 180), "points", False)),
    "azure_kinect": (
        5,
        Stream("/rgb/image_raw", (2048, 1536), "bgra8"),
        Stream("/depth/image_raw", (1024, 1024), "16UC1"),
    ),
    "gazebo": (
        30,
        Stream("/rgbd_camera/image", (320, 240), "rgb8"),
        Stream("/rgbd_camera/depth_image", (320, 240), "32FC1", False),
    ),
    "ifm_o3r": (
        20,
        Stream("/ifm3d/camera_2d/rgb", (1280, 800), "jpeg"),
        Stream("/ifm3d/camera_3d/distance", (224, 172), "32FC1"),
    ),
    "oak_tof": (
        30,
        Stream("/oak/right/image_raw", (1280, 720), "bgr8"),
        Stream("/oak/tof/image_raw", (1280, 720), "16UC1", False),
    ),
    "orbbec_femto": (
        30,
        Stream("/camera/color/image_raw", (1280, 720), "rgb8"),
        Stream("/camera/depth/image_raw", (640, 576), "16UC1"),
    ),
    "pmd_flexx2": (30, WEBCAM, Stream("/pmd_royale_ros_camera_node/depth_image_0", (224, 172), "32FC1")),
    "realsense": (
        30,
        Stream("/camera/camera/color/image_raw", (1280, 720), "rgb8"),
        Stream("/camera/camera/depth/image_rect_raw", (848, 480), "16UC1"),
    ),
    "realsense_d405": (
        30,
        Stream("/camera/camera/color/image_raw", (848, 480), "rgb8"),
        Stream("/camera/camera/depth/image_rect_raw", (848, 480), "16UC1"),
    ),
    "vl53l5cx": (1, WEBCAM, Stream("/vl53l5cx/x29/image", (4, 4), "32FC1")),
}
LENSES = {"/ifm3d/camera_2d/rgb": ifm.COLOUR, "/ifm3d/camera_3d/distance": ifm.TOF}


def message_of(stream, camera, radial):
    """A grey wall 2 m away."""
    header, kind = live.MESSAGES.header(0, "optical"), stream.encoding
    if kind == "points":
        points = 2 * np.dstack([*camera.rays, np.ones((*camera.shape, 2))]).astype(np.float32)
        return live.MESSAGES.cloud(header, points.view("V16").ravel())
    if kind in ("16UC1", "mono16", "32FC1"):
        metres = ifm.wall(camera) if radial else np.full(camera.shape, 2, np.float32)
        message = live.MESSAGES.image(header, metres if kind == "32FC1" else np.rint(1000 * metres).astype(np.uint16))
    elif kind == "jpeg":
        data = cv2.imencode(".jpg", np.full((*camera.shape, 3), 99, np.uint8))[1].ravel()
        compressed = live.MESSAGES.class_named("sensor_msgs/msg/CompressedImage")
        return compressed(header=header, format="jpeg", data=live.MESSAGES.sequence(data))
    else:
        message = live.MESSAGES.image(header, np.full((*camera.shape, len(kind) - 1), 99, np.uint8))
    message.encoding = kind
    return message


@pytest.mark.parametrize("preset", PUBLISHED)
def test_a_preset_is_enough(start_node, preset):
    from rclpy.qos import qos_profile_sensor_data

    (rate_hz, *streams), parameters, messages = PUBLISHED[preset], read_parameters(preset), {}
    for stream in streams:
        camera = LENSES.get(stream.topic) or Camera.from_fov(*stream.size, 60)
        messages[stream.topic] = message_of(stream, camera, parameters.get("tof.radial"))
        if stream.has_info:
            info = live.MESSAGES.camera_info(messages[stream.topic].header, camera)
            messages[f"{stream.topic.rpartition('/')[0]}/camera_info"] = info
    defaults = {"rgb.reliable": False, "tof.reliable": False, "max_age_s": 5.0, "tof.pose": list(IDENTITY)}
    node = start_node(
        {**defaults, **parameters},
        [word for pair in remappings(preset).items() for word in ("-r", ":=".join(pair))],
        listen=["points"],
    )

    def publish():
        stamp = live.MESSAGES.header(time.time_ns(), "").stamp
        for topic, message in messages.items():
            message.header.stamp = stamp
            node.publish(topic, message, qos_profile_sensor_data if topic.startswith("/vl53l5cx") else 2)

    node.wait(lambda: len(node.received["points"]) > 1, meanwhile=publish, period_s=1 / rate_hz)
    z = np.frombuffer(node.received["points"][-1].data, np.float32)[2::4]
    np.testing.assert_allclose(np.percentile(z, [1, 99]), 2, rtol=0.01)


def test_every_preset_has_a_driver_and_a_publisher():
    assert DRIVERS.keys() == PUBLISHED.keys() == presets().keys() - {"adads", "demo"}


def test_another_namespace_takes_one_argument_and_a_given_topic_wins():
    assert remappings("orbbec_femto", "/robot/front")["tof/camera_info"] == "/robot/front/depth/camera_info"
    assert colour_frame("orbbec_femto", "/robot/front") == "front_color_optical_frame"
    assert remappings("pmd_flexx2", "/tof", rgb="/webcam/image/compressed") == {
        "rgb/image": "/webcam/image/compressed",
        "rgb/camera_info": "/webcam/camera_info",
        "tof/image": "/tof/depth_image_0",
        "tof/camera_info": "/tof/camera_info",
    }
    assert all(ours == theirs for ours, theirs in remappings("").items())


@pytest.mark.parametrize(
    ("version", "image"),
    [("4.55.1", "image_rect_raw"), ("4.57.3", "image_rect_raw"), ("4.57.4", "image_raw"), ("", "image_raw")],
)
def test_a_d405s_colour_topic_follows_the_installed_driver(tmp_path, monkeypatch, version, image):
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'overlay'}:{tmp_path}")
    if version:
        (share := tmp_path / "share" / "realsense2_camera").mkdir(parents=True)
        (share / "package.xml").write_text(f"<package><version>{version}</version></package>")
    assert remappings("realsense_d405")["rgb/image"] == f"/camera/camera/color/{image}"
    assert remappings("realsense")["rgb/image"] == "/camera/camera/color/image_raw"


def test_frames_that_best_effort_loses_are_diagnosed(start_node):
    from rclpy.qos import qos_profile_sensor_data

    node = start_node({**Setup().parameters(), "rgb.reliable": False})
    image = Setup().frame(live.MESSAGES).rgb
    node.publish("rgb/image", image, qos_profile_sensor_data)

    def send():
        node.send(Setup().frame(live.MESSAGES, time.time_ns()))

    node.diagnosis("running", send)
    with node.paused():  # a node that runs may keep up with anything, but no buffer holds this many
        for _ in range(200):
            node.publish("rgb/image", image)
    assert "rgb/image are lost in transport" in node.diagnosis("lost in transport", send).message
