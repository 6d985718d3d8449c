"""The node as its own process, with a client that feeds it and listens over DDS. The demo and the tests use it."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from rclpy.qos import QoSProfile

from adads_ros.errors import AdadsError
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.outputs import TOPICS
from adads_ros.ros.listener import own_node
from adads_ros.ros.message_types import message_class
from adads_ros.stamps import stamp_ns

NODE_COMMAND = (sys.executable, "-m", "adads_ros.ros")


class NodeClient(ExitStack):
    """A context manager. Both ends live in a namespace of their own, and their traffic stays on this machine."""

    def __init__(
        self, parameters: Mapping[str, Any], ros_arguments: Sequence[str] = (), command: Sequence[str] = NODE_COMMAND
    ) -> None:
        super().__init__()
        _stay_on_loopback()
        self.namespace = f"/adads_{uuid.uuid4().hex[:8]}"
        self.received: dict[str, list[Any]] = defaultdict(list)
        self._publishers: dict[str, Any] = {}
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self._log_path, parameter_file = Path(folder, "node.log"), Path(folder, "parameters.yaml")
        given = {name: value for name, value in parameters.items() if value not in ((), [])}  # rcl cannot read `[]`
        parameter_file.write_text(yaml.safe_dump({"/**": {"ros__parameters": given}}))
        # /diagnostics is shared by every node, so it is moved into the namespace too.
        ours = "-r", f"__ns:={self.namespace}", "-r", "/diagnostics:=diagnostics", "--params-file", str(parameter_file)
        self.node, self._executor = self.enter_context(own_node("client", self.namespace))
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen([*command, "--ros-args", *ours, *ros_arguments], stdout=log, stderr=log)
        self.callback(self.stop)

    @property
    def log(self) -> str:
        """All that the node has printed."""
        return self._log_path.read_text(errors="replace")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """End the node, and return its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def listen(self, topics: Iterable[str]) -> None:
        """Gather these outputs, such as `depth/image`, in `received`."""
        for topic in topics:
            self.node.create_subscription(
                message_class(TOPICS[topic]), f"adads/{topic}", self.received[topic].append, 10
            )

    def publish(self, topic: str, message: Any, qos: QoSProfile | int = 10) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def send(self, frame: Frame) -> None:
        for topic, message in frame.messages().items():
            self.publish(topic, message)

    def exchange(self, frame: Frame, topics: Sequence[str], timeout_s: float = 120) -> dict[str, Any]:
        """Send `frame`, again if discovery loses it, until each of these outputs has come with its stamp."""

        def answers() -> dict[str, Any] | None:
            stamp = stamp_ns(frame.rgb)
            found = {topic: m for topic in topics for m in self.received[topic] if stamp_ns(m) == stamp}
            return found if len(found) == len(topics) else None

        return self.wait(answers, timeout_s, meanwhile=lambda: self.send(frame), period_s=1.0)

    def wait(
        self,
        condition: Callable[[], Any],
        timeout_s: float = 120,
        meanwhile: Callable[[], None] = lambda: None,
        period_s: float = 0.2,
    ) -> Any:
        """Receive until `condition()` is true and return it, calling `meanwhile` every `period_s`."""
        started_s = next_s = time.monotonic()
        while not (outcome := condition()):
            if self.process.poll() is not None or time.monotonic() - started_s > timeout_s:
                what = "did not answer in time" if self.process.poll() is None else "ended"
                raise AdadsError(f"the node {what}: {' '.join(self.log.splitlines()[-1:])}")
            if time.monotonic() >= next_s:
                meanwhile()
                next_s = max(next_s + period_s, time.monotonic())
            self._executor.spin_once(timeout_sec=min(max(next_s - time.monotonic(), 0), 0.1))
        return outcome


def _stay_on_loopback() -> None:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later distributions warn of this older name
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
