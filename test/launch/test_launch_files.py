"""The installed launch files under the real `ros2 launch`."""

import os
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import ExitStack

import pytest
import recordings

pytest.importorskip("launch_ros")  # `launch` itself would import our folder of that name
pytest.importorskip("ros2launch")
rclpy = pytest.importorskip("rclpy")
index = pytest.importorskip("ament_index_python")
if not shutil.which("ros2") or "adads_ros" not in index.get_packages_with_prefixes():
    pytest.skip("needs `ros2`, and this package built and sourced", allow_module_level=True)

from rcl_interfaces.srv import GetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import parameter_value_to_python  # noqa: E402
from rclpy.signals import SignalHandlerOptions  # noqa: E402
from sensor_msgs.msg import Image  # noqa: E402

PARENT = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, LogInfo
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare
from launch.launch_description_sources import PythonLaunchDescriptionSource

def include(**arguments):
    source = PythonLaunchDescriptionSource([FindPackageShare("adads_ros"), "/launch/adads.launch.py"])
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())

def generate_launch_description():
    return LaunchDescription([
        GroupAction([
            PushRosNamespace(NAMESPACE),
            include(namespace="front", preset="demo", use_sim_time="true", config="front.yaml"),
        ]),
        include(namespace=NAMESPACE + "/rear", rgb_topic="/back/image"),
        LogInfo(msg=["the parent's model is ", LaunchConfiguration("model", default="its own")]),
    ])
"""


class Launch:
    def __init__(self, stack, folder):
        self.namespace, self._stack, self._log = f"launch_{uuid.uuid4().hex[:8]}", stack, folder / "launch.log"
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown, context=context)
        self.node = rclpy.create_node("client", namespace=self.namespace, context=context)
        stack.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    @property
    def log(self):
        return self._log.read_text()

    def start(self, *arguments):
        environment = {**os.environ, "DISPLAY": "", "PYTHONUNBUFFERED": "1", "ROS_LOG_DIR": str(self._log.parent)}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                ["ros2", "launch", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._log.parent,
                env=environment,
            )
        self._stack.callback(self.stop)
        return self.process

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(120)

    def wait(self, condition):
        deadline = time.monotonic() + 180
        while not (outcome := condition()):
            assert self.process.poll() is None, self.log
            assert time.monotonic() < deadline, self.log
            self._executor.spin_once(timeout_sec=0.1)
        return outcome

    def depth(self):
        received = []
        self.node.create_subscription(Image, "adads/depth/image", received.append, 10)
        return self.wait(lambda: received)[0]

    def parameters(self, node, *names):
        client = self.node.create_client(GetParameters, f"{node}/get_parameters")
        self.wait(client.service_is_ready)
        future = client.call_async(GetParameters.Request(names=names))
        self.wait(future.done)
        return [parameter_value_to_python(value) for value in future.result().values]

    def subscription_type(self, topic):
        return self.wait(lambda: self.node.get_subscriptions_info_by_topic(topic))[0].topic_type.rpartition("/")[2]


@pytest.fixture
def ros2(tmp_path):
    with ExitStack() as stack:
        yield Launch(stack, tmp_path)


@pytest.mark.parametrize("file", ["adads", "replay", "demo"])
def test_arguments_are_documented(ros2, file):
    assert ros2.start("adads_ros", f"{file}.launch.py", "--show-args").wait(120) == 0
    for name in ("preset", "config", "model", "device", "namespace", "rgb_topic", "tof_topic", "use_sim_time", "rviz"):
        assert f"'{name}':" in ros2.log
    assert "no description given" not in ros2.log


def test_the_demo_gives_depth_and_ends_cleanly(ros2):
    ros2.start("adads_ros", "demo.launch.py", f"namespace:={ros2.namespace}")
    depth = ros2.depth()
    assert (depth.encoding, depth.header.frame_id) == ("32FC1", "camera_optical_frame")
    assert ros2.stop() == 0
    assert ros2.log.count("process has finished cleanly") == 2


def test_arguments_win_over_the_config_file_which_wins_over_the_preset(ros2, tmp_path):
    config = tmp_path / "my config.yaml"
    config.write_text("/**/adads:\n  ros__parameters:\n    device: cuda:7\n    tof.registered: false\n")
    camera = f"/{ros2.namespace}/camera"
    topics = f"rgb_topic:={camera}/color/image/compressed", f"tof_topic:={camera}/depth/image", "tof_info_topic:=info"
    ros2.start(
        "adads_ros",
        "adads.launch.py",
        f"namespace:={ros2.namespace}",
        "preset:=demo",
        f"config:={config}",
        "device:=cpu",
        *topics,
    )
    assert ros2.parameters("adads", "device", "tof.registered", "use_sim_time") == ["cpu", False, False]
    assert ros2.subscription_type(f"{camera}/color/image/compressed") == "CompressedImage"
    assert ros2.subscription_type(f"{camera}/depth/image") == "Image"
    assert ros2.subscription_type(f"{camera}/color/camera_info") == "CameraInfo"
    assert ros2.subscription_type(f"/{ros2.namespace}/info") == "CameraInfo"


def test_another_launch_file_can_start_two(ros2, tmp_path):
    (tmp_path / "robot.launch.py").write_text(f"NAMESPACE = {ros2.namespace!r}\n{PARENT}")
    (tmp_path / "front.yaml").write_text(f"/{ros2.namespace}/front/adads:\n  ros__parameters:\n    threads: 1\n")
    ros2.start(str(tmp_path / "robot.launch.py"))
    assert ros2.parameters("front/adads", "tof.registered", "use_sim_time") == [True, True]
    assert ros2.parameters("rear/adads", "tof.registered", "use_sim_time") == [False, False]
    assert ros2.subscription_type(f"/{ros2.namespace}/front/rgb/image") == ros2.subscription_type("/back/image")
    assert "the parent's model is its own" in ros2.log


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["adads.launch.py", "config:=typo.yaml"], "config:=typo.yaml is not a file"),
        (["adads.launch.py", "config:=empty.yaml"], "empty.yaml is empty"),
        (["adads.launch.py", "config:=root.yaml", "namespace:=front"], "for /front/adads, only for /adads"),
        (["adads.launch.py", "preset:=typo"], "Valid options are"),
        (["replay.launch.py", "bag:=typo"], "bag:=typo does not exist"),
    ],
)
def test_a_mistake_starts_nothing(ros2, tmp_path, arguments, cause):
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "root.yaml").write_text("adads:\n  ros__parameters:\n    tof.radial: true\n")
    assert ros2.start("adads_ros", *arguments).wait(120) != 0
    assert cause in ros2.log
    assert "process started" not in ros2.log


def test_a_bag_plays_into_the_node_once_it_is_ready(ros2, tmp_path):
    pytest.importorskip("ros2bag")
    bag = recordings.write(tmp_path / "a bag", recordings.scene_rows(30), "sqlite3")
    given = f"rgb_topic:={recordings.RGB}", f"tof_topic:={recordings.TOF}", "preset:=demo"
    ros2.start("adads_ros", "replay.launch.py", f"bag:={bag}", f"namespace:={ros2.namespace}", *given)
    assert ros2.parameters("adads", "use_sim_time") == [True]
    assert ros2.depth().header.frame_id == "colour"
    assert ros2.process.wait(120) == 0
    assert ros2.log.index("paired by") < ros2.log.index("[player")


def test_a_node_that_cannot_start_ends_the_replay(ros2, tmp_path):
    bag = recordings.write(tmp_path / "bag", recordings.scene_rows(1), "sqlite3")
    ros2.start("adads_ros", "replay.launch.py", f"bag:={bag}", f"namespace:={ros2.namespace}", "model:=typo").wait(120)
    assert "cannot start" in ros2.log
    assert "[player" not in ros2.log


def test_a_preset_brings_its_drivers_topics(ros2):
    camera = f"/{ros2.namespace}/head"
    ros2.start("adads_ros", "adads.launch.py", f"namespace:={ros2.namespace}", "preset:=ifm_o3r", f"camera:={camera}")
    assert ros2.subscription_type(f"{camera}/camera_2d/rgb") == "CompressedImage"
    assert ros2.subscription_type(f"{camera}/camera_3d/distance") == "Image"
    assert ros2.subscription_type(f"{camera}/camera_3d/camera_info") == "CameraInfo"
