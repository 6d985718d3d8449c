"""The pose and the clock offset in other tools' files: Kalibr's camchain, and OpenCV's rotation and translation."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.yaml_files import matrix_data, read_yaml

_TOPIC_WORDS = {"rgb": re.compile("rgb|colou?r"), "tof": re.compile(r"depth|tof|infra|amplitude|(?<![a-z])ir(?![a-z])")}


def with_rig_files(changes: Mapping[str, Any]) -> dict[str, Any]:
    """With the values of a file that is named as `tof.pose`, or of a camchain as `tof.calibration`."""
    changes, found = dict(changes), {}
    content: Mapping[str, Any] = {}
    if isinstance(pose := changes.get("tof.pose"), str) and pose:
        path, _ = split_camera(changes.pop("tof.pose"))
        if not (path.is_file() and (found := _relation(read_yaml(path), pose))):
            raise AdadsError(
                f"tof.pose cannot be {pose!r}: give [x, y, z, qx, qy, qz, qw], Kalibr's camchain, or a file whose "
                "`rotation` and `translation` take points from the ToF to the colour camera"
            )
    elif isinstance(name := changes.get("tof.calibration"), str):
        with suppress(AdadsError, OSError):  # the calibration's reader says what is wrong with the file
            content = read_yaml(split_camera(name)[0]) if name else {}
        if is_camchain(content):
            found = _relation(content, name, str(changes.get("rgb.calibration", "")))
    return {**changes, **{name: value for name, value in found.items() if not changes.get(name)}}


def as_settings(content: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """What such a file says if it is given as a settings file. Empty for any other."""
    cameras = {f"{camera}.calibration": str(path) for camera in _TOPIC_WORDS} if is_camchain(content) else {}
    if cameras and "cam1" not in content:
        raise AdadsError(f"{path} holds one camera, not both: give it as rgb.calibration or tof.calibration")
    return {**cameras, **_relation(content, str(path))}


def split_camera(name: str | Path) -> tuple[Path, str]:
    """The file of `camchain.yaml#cam1`, and the camera."""
    chosen = re.fullmatch(r"(.+)#(cam\d+)", str(name))
    return Path(chosen[1] if chosen else name).expanduser(), chosen[2] if chosen else ""


def is_camchain(content: Mapping[str, Any]) -> bool:
    return isinstance(content.get("cam0"), Mapping)


def camera_in_chain(chain: Mapping[str, Any], role: str, name: str | Path) -> str:
    """The key of the `rgb` or `tof` camera: the one that is named, or else by the topics, or else by the sizes."""
    keys, (path, chosen) = [key for key in chain if re.fullmatch(r"cam\d+", str(key))], split_camera(name)
    if chosen in keys or (len(keys) == 1 and not chosen):
        return chosen or keys[0]
    with _naming(path):
        if len(keys) == 2 and role in _TOPIC_WORDS and not chosen:
            topics = [str(chain[key].get("rostopic", "")).lower() for key in keys]
            colourful = [
                bool(_TOPIC_WORDS["rgb"].search(each)) - bool(_TOPIC_WORDS["tof"].search(each)) for each in topics
            ]
            first, second = zip(colourful, (math.prod(chain[key]["resolution"]) for key in keys), strict=True)
            if first != second:
                return keys[(first > second) == (role == "tof")]
    raise AdadsError(f"{path} holds {', '.join(keys)}: name each camera's, as in {path.name}#{keys[-1]}")


def pose_from_matrix(matrix: np.ndarray) -> tuple[float, ...]:
    """[x, y, z, qx, qy, qz, qw] of a 4x4 matrix."""
    rotation = matrix[:3, :3]
    if not (np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) and np.linalg.det(rotation) > 0):
        raise AdadsError("the pose's upper left 3x3 is not a rotation")
    axis, trace = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]], np.trace(rotation)
    # The nearest quaternion is this matrix's first eigenvector (Bar-Itzhack 2000), for a half turn too.
    fit = np.block([[rotation + rotation.T - trace * np.eye(3), axis[:, None]], [axis, trace]])
    quaternion = np.linalg.eigh(fit)[1][:, -1]
    return (*matrix[:3, 3].tolist(), *(quaternion * np.copysign(1, quaternion[3]) + 0.0).tolist())


def _relation(content: Mapping[str, Any], tof_name: str, rgb_name: str = "") -> dict[str, Any]:
    with _naming(split_camera(tof_name)[0]):
        if "rotation" in content and "translation" in content:
            pose = np.eye(4)
            pose[:3, :3] = np.array(matrix_data(content["rotation"]), float).reshape(3, 3)
            pose[:3, 3] = np.array(matrix_data(content["translation"]), float).reshape(3)
            if np.linalg.norm(pose[:3, 3]) > 2:
                raise ValueError("its translation must be in metres")
            return {"tof.pose": pose_from_matrix(pose)}
        if not (is_camchain(content) and "cam1" in content):
            return {}
        from_first = [np.eye(4)]
        while f"cam{len(from_first)}" in content:
            from_first.append(np.array(content[f"cam{len(from_first)}"]["T_cn_cnm1"], float) @ from_first[-1])
        tof = camera_in_chain(content, "tof", tof_name)
        if len(from_first) == 2:
            rgb = "cam0" if tof == "cam1" else "cam1"
        else:
            rgb = camera_in_chain(content, "rgb", rgb_name or split_camera(tof_name)[0])
        pose = from_first[int(rgb[3:])] @ np.linalg.inv(from_first[int(tof[3:])])
        tof_s, rgb_s = (float(content[key].get("timeshift_cam_imu", 0)) for key in (tof, rgb))
        return {"tof.pose": pose_from_matrix(pose), **({"sync.offset_s": tof_s - rgb_s} if tof_s != rgb_s else {})}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except AdadsError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise AdadsError(f"{path} gives no pose between the cameras: {cause}") from error
