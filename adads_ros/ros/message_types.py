"""The pipeline's messages as rclpy's classes."""

import array
import importlib
import os
from functools import cache
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.messages import Messages


def import_ros_package(module: str, purpose: str) -> Any:
    """For those that have no wheel, when their feature is asked for. An error says how to install it."""
    try:
        return importlib.import_module(module)
    except (ImportError, AttributeError, SystemError) as error:  # NumPy 2 breaks older builds in all three ways
        package, distribution = module.partition(".")[0], os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise AdadsError(
            f"{purpose} needs {package}, which cannot be imported ({error}): "
            f"`sudo apt install ros-{distribution}-{package.replace('_', '-')}`"
        ) from error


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
