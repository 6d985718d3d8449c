"""Transitions, parameters, QoS and signals."""

import signal
import subprocess
import time
from importlib.util import find_spec

import pytest
from analytic import WALL, Panel, Setup

from adads_ros.settings import FIELDS

live = pytest.importorskip("live")
SETUP = Setup(panels=(WALL,))


def depth_at_centre(node):
    return live.pixels(node.show(SETUP)["depth/image"])[120, 160]


def test_every_transition_works_repeatedly(start_node):
    node = start_node({**SETUP.parameters(), "autostart": False})
    assert not node.transition("activate")
    assert node.state() == "unconfigured"
    for _ in range(3):
        assert node.transition("configure")
        for _ in range(2):
            assert node.transition("activate")
            assert depth_at_centre(node) == pytest.approx(3)
            assert node.transition("deactivate")
        assert node.transition("cleanup")

    assert node.transition("configure")
    frame = node.frame(SETUP)
    node.diagnosis("inactive", meanwhile=lambda: node.send(frame))
    assert frame.rgb.header not in [message.header for message in node.received["depth/image"]]
    assert node.transition("activate") and node.transition("active_shutdown")
    assert (node.state(), node.stop()) == ("finalized", 0)


def test_a_failed_configure_says_why_and_can_be_mended(start_node):
    node = start_node({**SETUP.parameters(), "autostart": False, "model": "absent"})
    assert not node.transition("configure")
    node.diagnosis("no model absent")
    assert node.set({"model": "compact"}).successful
    assert node.transition("configure") and node.transition("activate")
    assert depth_at_centre(node) == pytest.approx(3)


def test_parameters_are_described_changed_and_refused_with_reasons(start_node):
    from rcl_interfaces.srv import DescribeParameters, GetParameters

    node = start_node({**SETUP.parameters(), "max_age_s": 30, "other_nodes_gain": 2})
    described = dict(
        zip(FIELDS, node.call(DescribeParameters, "describe_parameters", names=list(FIELDS)).descriptors, strict=True)
    )
    assert all(descriptor.description for descriptor in described.values())
    assert described["cloud.stride"].integer_range[0].to_value == 64
    assert described["output.scale"].floating_point_range[0].to_value == 1
    assert node.call(GetParameters, "get_parameters", names=["max_age_s"]).values[0].double_value == 30

    for name, value, reason in [
        ("cloud.stride", 0, "range"),
        ("output.scale", 2, "less than or equal to 1"),
        ("max_age_s", "soon", "valid number"),
        ("tof.min_range_m", 100.0, "less than tof.max_range_m"),
        ("tof.pose", [0.0] * 7, "length 1"),
        ("tof.calibration", "/absent.yaml", "absent.yaml"),
        ("sync.policy", "best", "'nearest'"),
        ("model", "other", "clean up the node"),
        *[("sync.policy", "message_filters", "needs message_filters")] * (not find_spec("message_filters")),
    ]:
        result = node.set({name: value, "tof.scale": 5.0})
        assert not result.successful
        assert reason in result.reason
    assert depth_at_centre(node) == pytest.approx(3)
    assert node.set({"tof.scale": 2, "sync.tolerance_s": 0.1}).successful
    assert depth_at_centre(node) == pytest.approx(6)
    assert "ignoring the unknown parameter 'other_nodes_gain'" in node.log


def test_a_topic_that_is_named_rectified_sets_the_parameter_unless_it_is_given(start_node):
    from rcl_interfaces.srv import GetParameters

    node = start_node({"tof.rectified": False}, ["-r", "rgb/image:=image_rect_color", "-r", "tof/image:=image_rect"])
    values = node.call(GetParameters, "get_parameters", names=["rgb.rectified", "tof.rectified"]).values
    assert [value.bool_value for value in values] == [True, False]


def test_qos_can_be_overridden(start_node):
    from rclpy.qos import ReliabilityPolicy

    overrides = {"/out.publisher": "best_effort", "/in.subscription": "best_effort"}
    node = start_node(
        {f"qos_overrides.{name}.reliability": value for name, value in overrides.items()},
        ["-r", "~/points:=/out", "-r", "rgb/image:=/in"],
    )
    for endpoints in (
        lambda: node.node.get_publishers_info_by_topic("/out"),
        lambda: node.node.get_subscriptions_info_by_topic("/in"),
    ):
        assert node.wait(endpoints)[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_simulated_time_works_with_and_without_a_clock(start_node):
    from builtin_interfaces.msg import Time
    from rosgraph_msgs.msg import Clock

    node = start_node({**SETUP.parameters(), "use_sim_time": True}, ["-r", "/clock:=clock"])
    assert depth_at_centre(node) == pytest.approx(3)
    stamps = node.wait(lambda: node.received["diagnostics"])
    assert stamps[0].header.stamp.sec == 0
    node.wait(
        lambda: stamps[-1].header.stamp.sec == 42, meanwhile=lambda: node.publish("clock", Clock(clock=Time(sec=42)))
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_node_cleanly(start_node, how):
    node = start_node(SETUP.parameters())
    node.show(SETUP)
    node.send(node.frame(Setup(panels=(Panel(11.0),))))
    time.sleep(0.1)
    assert node.stop(how) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("tof.registred:=true", "did you mean 'tof.registered'"),
        ("tof.pose:=[0.1,0,0,0,0,0,1]", "with a point"),
        ("model:=absent", "cannot start: no model absent"),
    ],
)
def test_a_mistake_at_start_is_one_line_and_a_failure(argument, cause):
    run = subprocess.run(
        [*live.BLOCKY_COMMAND, "--ros-args", "-p", argument], capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 1
    assert cause in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr
