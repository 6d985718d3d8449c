"""A node in its own process, and the services and topics that tests reach it by."""

import itertools
import signal
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.duration import Duration
from rclpy.parameter import Parameter

from adads_ros.decoding.images import raw_pixels
from adads_ros.pipeline.intake import RGB_INFO, TOF_INFO
from adads_ros.ros.client import NODE_COMMAND, NodeClient
from adads_ros.ros.message_types import MESSAGES

BLOCKY_COMMAND = (sys.executable, str(Path(__file__).with_name("blocky_node.py")))
RELIABLE = {"rgb.reliable": True, "tof.reliable": True, "max_age_s": 60.0, "threads": 1}


def pixels(message):
    return raw_pixels(message, "an output")


class LiveNode(NodeClient):
    """`real=True` runs the trained model, and otherwise a stand-in that starts faster."""

    def __init__(self, parameters=None, ros_arguments=(), *, real=False, listen=("depth/image", "status")):
        super().__init__({**RELIABLE, **(parameters or {})}, ros_arguments, NODE_COMMAND if real else BLOCKY_COMMAND)
        self.topics, self.stamps, self._clients = list(listen), itertools.count(10**9, 10**9), {}
        self._cameras = None
        with ExitStack() as unless_ready:
            unless_ready.push(self)
            self.listen(listen)
            self.node.create_subscription(DiagnosticArray, "diagnostics", self.received["diagnostics"].append, 10)
            unless_ready.pop_all()

    def frame(self, setup, **changes):
        return setup.frame(MESSAGES, next(self.stamps), **changes)

    def show(self, setup, **changes):
        """Every output that is listened to, for one frame of this `analytic.Setup`."""
        frame = self.frame(setup, **changes)
        if self._cameras not in (None, (setup.colour, setup.tof)):
            self._deliver({RGB_INFO: frame.rgb_info, TOF_INFO: frame.tof_info})
        self._cameras = setup.colour, setup.tof
        return self.exchange(frame, self.topics)

    def _deliver(self, messages):
        """Among large images Fast DDS can lose a small message, and repeat it only seconds later."""
        for topic, message in messages.items():
            self.publish(topic, message)
        assert all(self._publishers[topic].wait_for_all_acked(Duration(seconds=60)) for topic in messages)

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def call(self, service_type, name, **fields):
        if name not in self._clients:
            self._clients[name] = self._connect(service_type, name)
        future = self._clients[name].call_async(service_type.Request(**fields))
        self.wait(future.done)
        return future.result()

    def _connect(self, service_type, name):
        """DDS loses an answer until the server has discovered the client, so send empty requests until one returns."""
        client, probes = self.node.create_client(service_type, f"adads/{name}"), []
        self.wait(client.service_is_ready)
        self.wait(
            lambda: any(probe.done() for probe in probes),
            meanwhile=lambda: probes.append(client.call_async(service_type.Request())),
            period_s=1.0,
        )
        return client

    def set(self, values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result

    def transition(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def diagnosis(self, text, meanwhile=lambda: None):
        """The next status whose message holds `text`."""
        seen = self.received["diagnostics"]
        seen.clear()
        return self.wait(lambda: next((a.status[0] for a in seen if text in a.status[0].message), None), 60, meanwhile)
