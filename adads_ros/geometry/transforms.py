"""Rigid transforms as 4x4 matrices, and their composition along the TF tree at a frame's stamps."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array
from adads_ros.rig_files import pose_from_matrix
from adads_ros.stamps import stamp_ns

Pose = tuple[float, ...]
"""x, y, z, qx, qy, qz, qw."""

_MAX_SAMPLES = 2000  # of each joint
_JUMP_NS = 10**9  # a sample this far before the newest means that time has jumped back
_HOLD_NS = 50_000_000  # how far from its samples a moving joint's pose still holds
_PROMPT_NS = 200_000_000  # a joint at rest whose samples are rarer is not waited for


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


def pose_of(pose: Sequence[float] | Array) -> Pose:
    """Seven numbers, from those or from a 4x4 matrix."""
    matrix = np.asarray(pose, np.float64)
    return pose_from_matrix(matrix) if matrix.shape == (4, 4) else tuple(matrix.ravel().tolist())


def moved(points: Array, pose: Array) -> Array:
    """[3, ...]. A matrix product would wake BLAS's threads, which then spin against the model's."""
    rows = pose[:3].astype(points.dtype)
    return np.einsum("ij,j...->i...", rows[:, :3], points) + rows[:, 3].reshape(3, *[1] * (points.ndim - 1))


class Link(NamedTuple):
    """A frame's parent, and its poses there by time. A static link has no stamps and one pose."""

    parent: str
    stamps_ns: tuple[int, ...]
    poses: tuple[Pose, ...]

    def with_sample(self, stamp: int, pose: Pose) -> "Link":
        at = bisect_left(self.stamps_ns, stamp)
        rest = at + (self.stamps_ns[at : at + 1] == (stamp,))
        stamps, poses = (
            (*self.stamps_ns[:at], stamp, *self.stamps_ns[rest:]),
            (*self.poses[:at], pose, *self.poses[rest:]),
        )
        return Link(self.parent, stamps[-_MAX_SAMPLES:], poses[-_MAX_SAMPLES:])

    def is_awaited(self, stamp: int) -> bool:
        """Whether a sample from after `stamp` is yet to come, and may matter."""
        if not self.stamps_ns or stamp <= self.stamps_ns[-1]:
            return False
        return len(set(self.poses[-2:])) > 1 or stamp - self.stamps_ns[-2:][0] < _PROMPT_NS

    def at(self, stamp: int) -> Pose | None:
        """None where a joint that moves has no sample near."""
        after = bisect_left(self.stamps_ns, stamp)
        if after in (0, len(self.stamps_ns)):
            end, last_two = (0, self.poses[:2]) if after == 0 else (-1, self.poses[-2:])
            return self.poses[end] if len(set(last_two)) == 1 or abs(stamp - self.stamps_ns[end]) <= _HOLD_NS else None
        (start_ns, end_ns), (one, other) = (
            self.stamps_ns[after - 1 : after + 1],
            np.array(self.poses[after - 1 : after + 1]),
        )
        other[3:] *= math.copysign(1, one[3:] @ other[3:])
        between = one + (other - one) * ((stamp - start_ns) / (end_ns - start_ns))
        between[3:] *= np.linalg.norm(one[3:]) / (np.linalg.norm(between[3:]) or 1)
        return self.poses[after] if self.poses[after - 1] == self.poses[after] else tuple(between.tolist())


@dataclass(frozen=True)
class TransformTree:
    """Each frame's link to its parent. Never changed in place, so threads can share it."""

    links: Mapping[str, Link] = field(default_factory=dict)

    def updated(self, message: Any, *, static: bool = True) -> "TransformTree":
        """This tree with the transforms of a TFMessage."""
        links = dict(self.links)
        for stamped in message.transforms:
            t, q = stamped.transform.translation, stamped.transform.rotation
            child, parent = frame_name(stamped.child_frame_id), frame_name(stamped.header.frame_id)
            pose, old = (t.x, t.y, t.z, q.x, q.y, q.z, q.w), links.get(child)
            if static:
                links[child] = Link(parent, (), (pose,))
                continue
            stamp = stamp_ns(stamped)
            goes_on = old and old.parent == parent and old.stamps_ns and old.stamps_ns[-1] - stamp < _JUMP_NS
            links[child] = (old if old and goes_on else Link(parent, (), ())).with_sample(stamp, pose)
        return TransformTree(links)

    def path(self, target: str, source: str) -> tuple[list[str], list[str]] | None:
        """The frames from each of the two up to their common ancestor, without it. None if there is none."""
        above_target, above_source = self.lineage(frame_name(target)), self.lineage(frame_name(source))
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            return None
        return above_target[: above_target.index(common)], above_source[: above_source.index(common)]

    def is_static(self, target: str, source: str) -> bool:
        """Whether static links alone join them."""
        path = self.path(target, source)
        return path is not None and not any(self.links[frame].stamps_ns for frames in path for frame in frames)

    def is_awaited(self, target: str, source: str, target_ns: int, source_ns: int) -> bool:
        """Whether `lookup` would do better once more transforms have come."""
        path = self.path(target, source)
        sides = zip(path or (), (target_ns, source_ns), strict=False)
        return path is None or any(self.links[frame].is_awaited(stamp) for frames, stamp in sides for frame in frames)

    def lookup(self, target: str, source: str, target_ns: int = 0, source_ns: int = 0) -> Array | None:
        """The matrix that takes points from `source` into `target`, if the tree joins them."""
        if (path := self.path(target, source)) is None:
            return None
        return np.linalg.inv(self._composed(path[0], target_ns)) @ self._composed(path[1], source_ns)

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        lineage = [frame]
        while frame in self.links and (frame := self.links[frame].parent) not in lineage:
            lineage.append(frame)
        return lineage

    def _composed(self, frames: list[str], stamp: int) -> Array:
        matrix = np.eye(4)
        for frame in frames:
            if (pose := self.links[frame].at(stamp)) is None:
                raise AdadsError(f"{frame!r} moves, and has no transform near the frame's stamp: check /tf's clock")
            matrix = pose_matrix(pose) @ matrix
        return matrix


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")  # ROS 1 bags write both /camera and camera
