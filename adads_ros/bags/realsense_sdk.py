"""The RealSense SDK records its depth's unit and each stream's pose on topics of its own."""

from typing import Any

import numpy as np

from adads_ros.bags.recording import Recording
from adads_ros.geometry.transforms import pose_matrix, pose_of

_IMAGES = "/image/data"


def recorded_settings(bag: Recording, rgb: str, tof: str) -> dict[str, Any]:
    """Empty for any other bag."""
    if not (rgb.endswith(_IMAGES) and tof.endswith(_IMAGES)):
        return {}
    streams = [topic.removesuffix(_IMAGES) for topic in (rgb, tof)]
    topics = [f"{streams[1].rpartition('/')[0]}/option/Depth Units/value", *(f"{stream}/tf/0" for stream in streams)]
    unit, *places = (bag.first(topic) if topic in bag.topics else None for topic in topics)
    found: dict[str, Any] = {"tof.scale": float(f"{unit.message.data:.6g}")} if unit else {}
    if places[0] and places[1]:
        found["tof.pose"] = pose_of(_matrix(places[0].message) @ np.linalg.inv(_matrix(places[1].message)))
    return found


def _matrix(transform: Any) -> np.ndarray:
    t, q = transform.translation, transform.rotation
    return pose_matrix([t.x, t.y, t.z, q.x, q.y, q.z, q.w])
