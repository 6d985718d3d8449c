"""How to put a pose into TF, in which no frame may have two parents."""

import shlex
from itertools import takewhile

import numpy as np

from adads_ros.geometry.transforms import TransformTree, frame_name, pose_of
from adads_ros.maps.arrays import Array
from adads_ros.names import is_world

_ROBOT_FRAMES = ("base_link", "base_footprint")
_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")


def tf_advice(pose: Array, tree: TransformTree, colour: str, tof: str) -> list[str]:
    """`pose` takes points from the frame `tof` into `colour`. A command is given only if it is safe to run as it is."""
    colour, tof = frame_name(colour), frame_name(tof)
    above_colour, above_tof = _own_lineage(tree, colour), _own_lineage(tree, tof)
    if colour == tof or not (above_colour and above_tof):
        return [f"TF cannot hold this pose until each camera has a frame of its own: they are {colour!r} and {tof!r}."]
    if set(above_colour) & set(above_tof):
        if _moves(tree, [frame for side in tree.path(colour, tof) or () for frame in side]):
            return ["TF joins the cameras by a joint that moves, so this pose holds for one position of it alone."]
        if tof in above_colour:  # as in an Azure Kinect
            colour, tof, pose = tof, colour, np.linalg.inv(pose)
        parent = tree.links[tof].parent
        return [
            f"TF already joins the cameras. To correct it, change the transform from {parent!r} to {tof!r} to:",
            _values(_lookup(tree, parent, colour) @ pose),
        ]
    if _is_robot(tree, above_tof) and not _is_robot(tree, above_colour):
        above_colour, above_tof, pose = above_tof, above_colour, np.linalg.inv(pose)
    parent, own, root = above_colour[0], above_tof[0], above_tof[-1]
    if _is_robot(tree, above_tof):
        return [f"TF has the cameras on two robots, {above_colour[-1]!r} and {root!r}, so it cannot hold this pose."]
    pose = pose @ _lookup(tree, own, root)
    if root in tree.links:  # as the ADTF3175D's launch file does
        old = tree.links[root].parent
        return [f"For TF, replace the transform from {old!r} to {root!r} by one from {parent!r}:", _values(pose)]
    words = [word for name, value in _named(pose) for word in (f"--{name}", value)]
    command = ["ros2", "run", "tf2_ros", "static_transform_publisher", *words]
    unless = f", unless its driver gives {root!r} a parent, which the recording would show on /tf_static"
    return [
        f"For TF{'' if tree.links else unless}:",
        shlex.join([*command, "--frame-id", parent, "--child-frame-id", root]),
    ]


def _own_lineage(tree: TransformTree, frame: str) -> list[str]:
    """The frame and those above it, short of any that stands for the world."""
    return list(takewhile(lambda each: each and not is_world(each), tree.lineage(frame)))


def _is_robot(tree: TransformTree, lineage: list[str]) -> bool:
    """Whether something else places this tree, so that it cannot hang from a camera."""
    return _moves(tree, lineage) or any(frame.rpartition("/")[2] in _ROBOT_FRAMES for frame in lineage)


def _moves(tree: TransformTree, frames: list[str]) -> bool:
    """Some drivers repeat a fixed transform on /tf."""
    return any(len(set(tree.links[frame].poses)) > 1 for frame in frames if frame in tree.links)


def _lookup(tree: TransformTree, target: str, source: str) -> Array:
    matrix = tree.lookup(target, source)
    assert matrix is not None
    return matrix


def _named(pose: Array) -> list[tuple[str, str]]:
    return [(name, f"{round(value, 6) + 0.0:.6f}") for name, value in zip(_NAMES, pose_of(pose), strict=True)]


def _values(pose: Array) -> str:
    return "  ".join(f"{name} {value}" for name, value in _named(pose))
