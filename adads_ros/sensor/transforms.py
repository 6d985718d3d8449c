"""Rigid transforms as 4x4 matrices, and their composition along the static TF tree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array

Pose = tuple[float, ...]
"""x, y, z, qx, qy, qz, qw."""


def pose_matrix(pose: Sequence[float]) -> Array:
    """The matrix that takes points from the posed frame into the frame the pose is given in."""
    length = math.hypot(*pose[3:])
    if not (np.isfinite(pose).all() and abs(length - 1) < 0.1):
        raise AdadsError(f"the pose {list(pose)} is not finite, or its quaternion's length is not 1")
    x, y, z, w = (value / length for value in pose[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = pose[:3]
    return matrix


@dataclass(frozen=True)
class TransformTree:
    """Each frame's parent and its pose there. Never changed in place, so threads can share it."""

    parents: Mapping[str, tuple[str, Pose]] = field(default_factory=dict)

    def updated(self, message: Any) -> "TransformTree":
        """This tree with the transforms of a TFMessage."""
        parents = dict(self.parents)
        for stamped in message.transforms:
            t, q = stamped.transform.translation, stamped.transform.rotation
            parents[_name(stamped.child_frame_id)] = _name(stamped.header.frame_id), (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
        return TransformTree(parents)

    def lookup(self, target: str, source: str) -> Array | None:
        """The matrix that takes points from `source` into `target`, if the tree joins them."""
        above_target, above_source = self._lineage(_name(target)), self._lineage(_name(source))
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            return None
        return np.linalg.inv(self._into(common, above_target)) @ self._into(common, above_source)

    def _lineage(self, frame: str) -> list[str]:
        lineage = [frame]
        while frame in self.parents and (frame := self.parents[frame][0]) not in lineage:
            lineage.append(frame)
        return lineage

    def _into(self, ancestor: str, lineage: list[str]) -> Array:
        matrix = np.eye(4)
        for frame in lineage[: lineage.index(ancestor)]:
            matrix = pose_matrix(self.parents[frame][1]) @ matrix
        return matrix


def _name(frame_id: str) -> str:
    return frame_id.lstrip("/")  # ROS 1 bags write both /camera and camera
