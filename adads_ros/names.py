"""What the name of a topic or of a frame says, by ROS's conventions."""

import re


def without_transport(topic: str) -> str:
    """An image's raw topic."""
    return re.sub(r"/compressed(Depth)?$", "", topic)


def is_named_rectified(topic: str) -> bool:
    misnamed = "/color/image_rect_raw" in topic  # a D405's, before realsense-ros 4.57.4
    return bool(re.search(r"(^|_)rect(ified)?($|_)", without_transport(topic).rpartition("/")[2])) and not misnamed


def is_static(tf_topic: str) -> bool:
    return tf_topic.endswith("tf_static")


def is_world(frame: str) -> bool:
    return frame.rpartition("/")[2] in ("earth", "world", "map", "odom")
