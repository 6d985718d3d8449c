"""The pipeline's messages as rclpy's classes."""

import array
from functools import cache
from typing import Any

from adads_ros.decoding.ros_packages import import_ros_package
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.messages import Messages


@cache
def message_class(name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Image`."""
    module, _, leaf = name.replace("/", ".").rpartition(".")
    return getattr(import_ros_package(module, name), leaf)


def _sequence(values: Array) -> array.array:
    """rclpy takes an `array.array` as it is, and walks through anything else value by value."""
    sequence = array.array(values.dtype.char)
    sequence.frombytes(values.data.cast("B"))
    return sequence


MESSAGES = Messages(message_class, _sequence)
