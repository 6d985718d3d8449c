"""What the node does and says when something is wrong. A wall's distance sets the stand-in model's mood."""

import time
from dataclasses import replace

import encoders
import numpy as np
import pytest
from analytic import WALL, Panel, Setup, rolled

from adads_ros.geometry.camera import Camera
from adads_ros.stamps import stamp_ns

live = pytest.importorskip("live")
from blocky_node import CRASH_M, ENGINE_M, NAN_M, OUT_OF_MEMORY_M, SLOW_M, STALL_M  # noqa: E402

from adads_ros.ros.health import PATIENCE_S  # noqa: E402

SETUP = Setup((WALL,), Camera.from_fov(16, 12, 65), colour=Camera.from_fov(64, 48, 65))


def wall(distance_m):
    return replace(SETUP, panels=(Panel(distance_m),))


def stream(node, setup=SETUP, edit=lambda frame: frame):
    return lambda: node.send(edit(node.frame(setup)))


def stamps(messages):
    return [stamp_ns(message) for message in messages]


def figures(status):
    return {pair.key: pair.value for pair in status.values}


def burst(node, setup, count):
    """Send frames at 20 Hz, and return their stamps."""
    sent = []

    def send():
        node.send(frame := node.frame(setup))
        sent.append(stamp_ns(frame.rgb))

    node.wait(lambda: len(sent) == count, meanwhile=send, period_s=0.05)
    return sent


def test_a_slow_model_drops_old_frames_and_never_queues_them(start_node):
    node = start_node(SETUP.parameters())
    node.show(SETUP)
    sent = burst(node, wall(SLOW_M), 30)
    node.wait(lambda: sent[-1] in stamps(node.received["status"]))
    answered = [status for status in node.received["status"] if stamp_ns(status) in sent]
    assert len(answered) <= 15
    assert stamps(answered) == sorted(stamps(answered))
    assert answered[-1].dropped_frames >= 10


def test_a_pair_that_has_waited_too_long_never_reaches_the_model(start_node):
    node = start_node(SETUP.parameters())
    node.show(SETUP)
    assert node.set({"max_age_s": 0.2, "max_rate_hz": 0.001}).successful
    sent = burst(node, SETUP, 1)
    for _ in range(2):
        node.diagnosis("")
    assert node.set({"max_rate_hz": 0}).successful
    node.wait(lambda: "raise max_age_s" in node.log)
    node.diagnosis("")  # may have been sent before the drop
    assert figures(node.diagnosis(""))["dropped_stale"] != "0"
    assert sent[0] not in stamps(node.received["depth/image"])


def test_each_bad_frame_costs_only_itself_and_is_logged_once(start_node):
    node = start_node(SETUP.parameters())
    node.show(SETUP)
    cut = node.frame(SETUP)
    cut.rgb.data.pop()
    bad = {
        "does not fit 64x48 rgb8": cut,
        "'mono8', and 8-bit": node.frame(SETUP, readings=np.ones((12, 16), np.uint8)),
        "MemoryError": node.frame(wall(OUT_OF_MEMORY_M)),
        "kernel failed": node.frame(wall(CRASH_M)),
        "no finite depth": node.frame(wall(NAN_M)),
    }
    for cause, frame in bad.items():
        node.wait(lambda cause=cause: cause in node.log, meanwhile=lambda frame=frame: node.send(frame))
        assert live.pixels(node.show(SETUP)["depth/image"])[20, 30] == pytest.approx(3)
    assert not set(stamps(node.received["depth/image"])) & {stamp_ns(frame.rgb) for frame in bad.values()}
    burst(node, wall(CRASH_M), 10)
    assert node.log.count("kernel failed") <= 2
    assert "Traceback" not in node.log


def test_nothing_in_range_is_published_and_named_if_it_lasts(start_node):
    node = start_node(SETUP.parameters())
    node.show(SETUP)

    def blank(value):
        return node.frame(SETUP, readings=np.full((12, 16), value, np.float32))

    assert np.isnan(live.pixels(node.exchange(blank(np.inf), ["depth/image"])["depth/image"])).all()
    assert node.diagnosis("the ToF reads beyond", lambda: node.send(blank(np.inf))).level == b"\x01"
    status = node.diagnosis("the ToF has no return", lambda: node.send(blank(0)))
    assert (status.level, figures(status)["dropped_unusable"]) == (b"\x02", "0")
    assert node.diagnosis("running", stream(node)).level == b"\x00"


def test_diagnostics_lead_through_a_bring_up(start_node):
    node = start_node(ros_arguments=["-r", "tof/camera_info:=lidar/info"])
    without_info = stream(node, edit=lambda frame: replace(frame, tof_info=None))
    node.diagnosis(f"no CameraInfo on {node.namespace}/lidar/info: remap it", without_info)

    def with_info(setup=SETUP):
        node.publish("lidar/info", node.frame(setup).tof_info)
        stream(node, setup)()

    node.diagnosis("no extrinsics from 'tof' to 'colour'", with_info)
    assert node.set(SETUP.parameters()).successful
    node.diagnosis("wrong unit", lambda: with_info(wall(3000.0)))

    status = node.diagnosis("running", with_info)
    assert status.level == b"\x00"
    shown = figures(status)
    assert (shown["model"], shown["backend"], shown["skew_s"]) == ("blocky", "numpy", "0")
    assert all(float(shown[key]) > 0 for key in ("rgb_rate_hz", "output_rate_hz", "latency_s", "dropped_frames"))


def test_silent_topics_are_named_as_remapped_with_their_causes(start_node):
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import CompressedImage

    node = start_node(ros_arguments=["-r", "rgb/image:=camera/colour"])
    node.publish("tof/image", node.frame(SETUP).tof, qos_profile_sensor_data)
    status = node.diagnosis(f"{node.namespace}/tof/image: incompatible QoS")
    assert status.level == b"\x02"
    assert "set tof.reliable to false" in status.message
    assert f"no messages on {node.namespace}/camera/colour: it has no publisher" in status.message
    node.publish("camera/colour", CompressedImage())
    node.diagnosis("set rgb.transport")
    assert "incompatible QoS" in node.log


def test_clocks_that_disagree_are_named_and_the_offset_cures_them(start_node):
    node = start_node(SETUP.parameters())

    def send():
        now_ns = time.time_ns()
        node.send(replace(SETUP.frame(live.MESSAGES, now_ns), tof=SETUP.frame(live.MESSAGES, now_ns + 10**11).tof))

    advice = node.diagnosis("clocks disagree", send).message
    assert float(advice.partition("sync.offset_s to ")[2].partition(",")[0]) == pytest.approx(-100, abs=0.5)
    assert node.set({"sync.offset_s": -100}).successful
    assert node.wait(lambda: node.received["status"], meanwhile=send)[0].skew_s == 0


def test_a_stalled_worker_is_named_and_the_node_still_stops(start_node):
    node = start_node(SETUP.parameters())
    status = node.diagnosis("stalled", stream(node, wall(STALL_M)))
    assert (status.level, "the first frame" in status.message, "scale" in status.message) == (b"\x01", True, False)
    assert node.stop() == 0


def test_an_engine_that_is_being_built_is_no_stall(start_node):
    node = start_node(SETUP.parameters())
    send, doing = stream(node, wall(ENGINE_M)), "building an engine for 64x48 from 16x12"
    node.diagnosis(doing, send)
    past_a_stall_s = time.monotonic() + PATIENCE_S + 1
    node.wait(lambda: time.monotonic() > past_a_stall_s, meanwhile=send)
    assert node.diagnosis("", send).message == doing


def test_without_subscribers_the_model_rests(start_node):
    node = start_node(SETUP.parameters(), listen=())
    assert figures(node.diagnosis("idle", stream(node, wall(CRASH_M))))["dropped_unusable"] == "0"


def test_frames_pair_again_after_time_jumps_back_and_across_a_small_skew(start_node):
    node = start_node({**SETUP.parameters(), "sync.queue_size": 2})
    for stamp in (5 * 10**12, 6 * 10**12, 7 * 10**12, 10**9):
        frame = replace(SETUP.frame(live.MESSAGES, stamp), tof=SETUP.frame(live.MESSAGES, stamp + 10**7).tof)
        assert node.exchange(frame, ["status"])["status"].skew_s == pytest.approx(0.01)


def test_compressed_images_and_a_confidence_image(start_node):
    from sensor_msgs.msg import CompressedImage

    transports = {"rgb.transport": "compressed", "tof.transport": "compressed", "tof.confidence": "at_least"}
    node = start_node({**SETUP.parameters(), **transports})
    frame = node.frame(SETUP)
    depth = encoders.compressed_depth(np.full((12, 16), 2500, np.uint16), "16UC1; compressedDepth rvl")
    frame = replace(
        frame,
        rgb=CompressedImage(header=frame.rgb.header, format="jpeg", data=encoders.file_bytes(SETUP.rgb(), ".jpg")),
        tof=CompressedImage(header=frame.tof.header, format=depth.format, data=depth.data),
        confidence=live.MESSAGES.image(frame.tof.header, np.tile(np.uint8([0] * 8 + [9] * 8), (12, 1))),
    )
    np.testing.assert_allclose(
        live.pixels(node.exchange(frame, ["depth/image"])["depth/image"])[20, [5, 50]], [np.nan, 2.5]
    )
    frame.confidence.header = live.MESSAGES.header(0, "tof")
    node.diagnosis("does not carry the depth's stamps", lambda: node.send(frame))


def test_extrinsics_arrive_on_tf_static(start_node):
    tf2_msgs = pytest.importorskip("tf2_msgs.msg")
    from geometry_msgs.msg import TransformStamped
    from rclpy.qos import DurabilityPolicy, QoSProfile

    setup = replace(SETUP, pose=rolled(0, z=0.5))
    node = start_node(ros_arguments=["-r", "/tf_static:=tf_static"])
    transform = TransformStamped(header=live.MESSAGES.header(0, "colour"), child_frame_id="tof")
    transform.transform.translation.z = 0.5
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.publish("tf_static", tf2_msgs.TFMessage(transforms=[transform]), latched)
    assert live.pixels(node.show(setup)["depth/image"])[24, 32] == pytest.approx(3)


def test_a_frame_waits_for_the_transform_at_its_stamp_on_tf(start_node):
    pytest.importorskip("tf2_msgs.msg")
    node = start_node(ros_arguments=["-r", "/tf:=tf"])

    def transform(stamp, z):
        message = live.MESSAGES.transform("colour", "tof", rolled(0, z=z))
        message.transforms[0].header = live.MESSAGES.header(stamp, "colour")
        node.publish("tf", message)

    def send():
        frame = node.frame(replace(SETUP, pose=rolled(0, z=0.5)))
        transform(stamp_ns(frame.rgb) - 10**8, 0.3)
        node.send(frame)
        time.sleep(0.02)
        transform(stamp_ns(frame.rgb) + 10**8, 0.7)

    node.wait(lambda: len(node.received["depth/image"]) >= 3, meanwhile=send, period_s=0.5)
    assert live.pixels(node.received["depth/image"][-1])[24, 32] == pytest.approx(3)


def test_colour_stamps_that_do_not_advance_are_named(start_node):
    node = start_node(SETUP.parameters())
    unstamped = stream(node, edit=lambda frame: replace(frame, rgb=SETUP.frame(live.MESSAGES, 0).rgb))
    node.diagnosis(f"the stamps of {node.namespace}/rgb/image do not advance", unstamped)
