"""The ROS 2 node: sharp depth from rgb/image and tof/image. docs/node.md lists its topics and parameters.

example:
  adads_node --ros-args -p tof.registered:=true -r rgb/image:=/camera/color/image_raw \\
      -r rgb/camera_info:=/camera/color/camera_info -r tof/image:=/camera/depth/image_raw
"""

import os
import threading
from collections.abc import Callable
from typing import Any

from adads_ros.ros.program import run_node
from adads_ros.ros.worker import Worker


def main(load_model: Callable[[Any], Any] | None = None) -> int:
    """Run the node until it is told to stop. `load_model` makes a model from the settings, in place of ours."""

    def make_node() -> Any:
        from adads_ros.pipeline.process import load_upsampler
        from adads_ros.ros.node import AdadsNode

        return AdadsNode(load_model or load_upsampler)

    status = run_node("adads_node", __doc__, make_node)
    if any(isinstance(thread, Worker) for thread in threading.enumerate()):
        os._exit(status)  # a stalled worker: Python aborts if it shuts down while a thread is inside torch
    return status
