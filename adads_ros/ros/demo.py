"""A still picture through the real node, over DDS."""

import time

import numpy as np

from adads_ros.decoding.images import raw_pixels
from adads_ros.demo.stills import Answer, Still
from adads_ros.errors import AdadsError
from adads_ros.pipeline.outputs import STATUS_TOPIC, TOPICS
from adads_ros.ros.client import NodeClient
from adads_ros.ros.message_types import MESSAGES, message_class
from adads_ros.settings import Settings
from adads_ros.trust.cloud import POINT

_IMAGES = ("rgb/image", "tof/registered", "overlay", "depth/image", "uncertainty/image")


def run_through_node(still: Still, settings: Settings, repeats: int) -> Answer:
    """The last of `repeats` answers, since the first also warms the model up."""
    try:
        message_class(TOPICS[STATUS_TOPIC])
    except AdadsError as error:
        raise AdadsError("the node's message is not built: run `make demo`, or source install/setup.bash") from error
    topics = (*_IMAGES, "points", STATUS_TOPIC)
    with NodeClient(settings.values()) as client:
        client.listen(topics)
        for _ in range(repeats):
            outputs = client.exchange(still.frame(MESSAGES, time.time_ns()), topics)
    rgb, measured, overlay, depth, uncertainty = (raw_pixels(outputs[topic], topic) for topic in _IMAGES)
    cloud, status = np.frombuffer(outputs["points"].data, POINT), outputs[STATUS_TOPIC]
    return Answer(
        rgb, measured, overlay, depth, uncertainty, cloud, status.latency_s, status.inference_s, status.device
    )
