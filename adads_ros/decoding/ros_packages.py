"""ROS libraries that have no wheel, imported only when their feature is asked for."""

import importlib
import os
from types import ModuleType

from adads_ros.errors import AdadsError


def import_ros_package(module: str, purpose: str) -> ModuleType:
    """Import `module`, or say what needs it and how to install it."""
    try:
        return importlib.import_module(module)
    except (ImportError, AttributeError, SystemError) as error:  # NumPy 2 breaks older builds in all three ways
        package = module.partition(".")[0]
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise AdadsError(
            f"{purpose} needs {package}, which cannot be imported ({error}): "
            f"`sudo apt install ros-{distribution}-{package.replace('_', '-')}`"
        ) from error
