"""A node that takes messages from any topics, for a command that reads them as it would a bag's."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from adads_ros.errors import AdadsError
from adads_ros.ros.message_types import message_class

_QUEUE = 30


class Listener:
    def __init__(self, node: Node, executor: SingleThreadedExecutor) -> None:
        self._node, self._executor = node, executor
        self._subscriptions: dict[str, Any] = {}
        self._heard: list[tuple[str, int, Any]] = []

    def topics(self) -> dict[str, str]:
        """The type of each that has a publisher."""
        known = self._node.get_topic_names_and_types()
        return {name: types[0] for name, types in known if self._node.count_publishers(name)}

    def follow(self, names: Collection[str]) -> None:
        """These topics and no others, each as reliably and with as much history as its publishers all offer."""
        for name in self._subscriptions.keys() - names:
            self._node.destroy_subscription(self._subscriptions.pop(name))
        for name in set(names) - self._subscriptions.keys():
            if publishers := self._node.get_publishers_info_by_topic(name):
                with suppress(AdadsError):  # tf2_msgs may be missing, and the guess is then the settings'
                    kind, callback = message_class(publishers[0].topic_type), partial(self._on_message, name)
                    qos = _matching([each.qos_profile for each in publishers])
                    self._subscriptions[name] = self._node.create_subscription(kind, name, callback, qos)

    def listen(self, seconds: float) -> list[tuple[str, int, Any]]:
        """Each message with its topic and the time of its arrival."""
        end_s = time.monotonic() + seconds
        while (left_s := end_s - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left_s)
        heard, self._heard = self._heard, []
        return heard

    def _on_message(self, topic: str, message: Any) -> None:
        self._heard.append((topic, time.monotonic_ns(), message))


@contextmanager
def own_node(name: str, namespace: str = "") -> Iterator[tuple[Node, SingleThreadedExecutor]]:
    """One with its own context and executor, for a program that keeps its arguments and its signals."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
    (executor := SingleThreadedExecutor(context=context)).add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown(context=context)


def _matching(offers: list[QoSProfile]) -> QoSProfile:
    reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offers)
    latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
    return QoSProfile(
        depth=_QUEUE,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
