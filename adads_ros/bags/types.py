"""Message types. The few that we read are the same in every ROS 2 release, so a bag need not define them."""

import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rosbags.interfaces import Connection, ConnectionExtRosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from adads_ros.errors import AdadsError
from adads_ros.pipeline.messages import FRAME_STATUS, Messages

COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"


@cache
def typestore() -> Typestore:
    """ROS 2's types, and our own."""
    store = get_typestore(Stores.ROS2_JAZZY)
    definition = (Path(__file__).parents[1] / "FrameStatus.msg").read_text(encoding="utf-8")
    store.register(get_types_from_msg(definition, FRAME_STATUS))
    return store


def bag_messages() -> Messages:
    """Builds messages that `serialise` takes."""
    return Messages(typestore().types.__getitem__)


def type_of(connection: Connection) -> str:
    """As ROS 2 spells it. Foxglove's tools leave out the `msg`."""
    type_ = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", connection.msgtype)
    return TF_MESSAGE if type_ == "tf/msg/tfMessage" else type_


def serialise(message: Any, type_: str) -> memoryview:
    return typestore().serialize_cdr(message, type_)


def deserialise(connection: Connection, data: bytes) -> Any:
    """A message with ROS 2's field names."""
    try:
        if not isinstance(connection.ext, ConnectionExtRosbag1):
            return typestore().deserialize_cdr(data, type_of(connection))
        store = _ros1_typestore(connection.msgdef.data, connection.msgtype)
        fields = vars(store.deserialize_ros1(data, connection.msgtype))
        return SimpleNamespace(**{name.lower(): value for name, value in fields.items()})
    except Exception as error:  # the generated decoders fail in any way at all
        raise AdadsError(f"a message on {connection.topic} is corrupt: {error}") from error


@cache
def _ros1_typestore(definition: str, type_: str) -> Typestore:
    """The bag's own definition, since the RealSense SDK adds fields to the standard types."""
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, type_))
    return store
