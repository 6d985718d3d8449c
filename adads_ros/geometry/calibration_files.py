"""One camera's calibration file, read as the CameraInfo that it stands for."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from adads_ros.geometry.lens import PIXEL_TO_RAY
from adads_ros.rig_files import camera_in_chain, is_camchain, split_camera
from adads_ros.settings import flatten
from adads_ros.yaml_files import matrix_data, read_yaml

EXAMPLE = (
    "{image_width: 640, image_height: 480, camera_matrix: [fx, 0, cx, 0, fy, cy, 0, 0, 1], "
    "distortion_model: plumb_bob, distortion_coefficients: [k1, k2, p1, p2, k3]}"
)
_SPELLINGS = {
    "k": "cameramatrix|k|mtx|intrinsicmatrix",
    "d": "d|coeffs|dist(ortion)?(coeff?s?|coefficients)?",
    "p": "projectionmatrix|p",
    "width": "(image)?width",
    "height": "(image)?height",
    "size": "resolution|imagesize",
    "distortion_model": "distortion(model|type)",
    "model": "(camera|lens)?(model|type)(type)?",
    "fisheye": "(is|use)?fisheye(model)?",
    "cx": "cx|ppx",
    "cy": "cy|ppy",
    **{name: name.replace("_", "") for name in ("fx", "fy", "intrinsics", "roi", "binning_x", "binning_y")},
}
"""Patterns for each key, in lower case and without underscores."""
_MATRICES = ("k", "d", "p", "size", "intrinsics")
_OF_A_LENS = re.compile(r"^(?!.*(std|error|dev)).*(dist(?!ance)|coef|radial|tangential)|(^|\.)([kps][1-6]|xi)$", re.I)
_FISHEYE = re.compile("fisheye|^equi(distant)?$|kannala")
_OTHER_PROJECTION = re.compile(r"omni|^mei$|^ds$|sphere|ucm|^fov$|scaramuzza|inverse|ftheta|^\d$")


def read_camera_info(name: str | Path, role: str = "") -> SimpleNamespace:
    """ROS's and OpenCV's YAML, Open3D's JSON, or the camera of this `role` in Kalibr's. Raises `ValueError`."""
    content = read_yaml(split_camera(name)[0])
    if "CalibrationInformation" in content:
        raise ValueError(
            "it is an Azure Kinect's factory calibration, which holds every camera and fits none of their modes as it "
            "stands: leave this setting empty to use the driver's CameraInfo, or write out that message's numbers"
        )
    if isinstance(content.get("intrinsic"), Mapping):  # Open3D's camera with its pose
        content = content["intrinsic"]
    keys = _known_keys(content[camera_in_chain(content, role, name)] if is_camchain(content) else content)
    values = {key: matrix_data(found[0]) if key in _MATRICES else found[0] for key, found in keys.items()}
    if blank := [name for name, value in values.items() if value is None and name not in ("d", "p", "model")]:
        raise ValueError(f"its {blank[0]} has no value, as if it were cut short")
    names_a_lens = values.get("distortion_model", "") not in ("", "none", "None")
    if values.get("d", None if names_a_lens else ()) is None:
        raise ValueError("its distortion coefficients are missing, as if it were cut short: write [] for none")
    if "k" not in values:
        pinhole = values.get("intrinsics", [values[name] for name in ("fx", "fy", "cx", "cy") if name in values])
        if np.shape(pinhole) != (4,):
            raise ValueError(f"it has no camera_matrix, nor fx, fy, cx and cy, among {', '.join(map(str, content))}")
        fx, fy, cx, cy = pinhole
        values["k"] = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    if (k := np.asarray(values["k"] or (), float).ravel()).size == 9 and k[6:8].all() and not k[2:6:3].any():
        values["k"] = k.reshape(3, 3).T.tolist()  # stored by columns, as Open3D does
    width, height = values.get("size") or (values.get("width", 0), values.get("height", 0))
    return SimpleNamespace(
        width=width,
        height=height,
        distortion_model=_lens_model(keys),
        **{matrix: values.get(matrix) or () for matrix in "dkp"},
        roi=SimpleNamespace(**{"x_offset": 0, "y_offset": 0, "width": 0, "height": 0, **values.get("roi", {})}),
        **{name: values.get(name, 0) for name in ("binning_x", "binning_y")},
    )


def _lens_model(keys: Mapping[str, list[Any]]) -> str:
    """Under `model` a file may name the camera's make as well, which says nothing of its lens."""
    named = [str(each).lower() for each in keys.get("model", ())]
    if other := [each for each in named if _OTHER_PROJECTION.search(each)]:
        raise ValueError(f"its model is {other[0]!r}, and we read only a pinhole with plumb_bob, rational or fisheye")
    stated = [str(each).lower() for each in keys.get("distortion_model", ())]
    if stated and stated[0].endswith(PIXEL_TO_RAY):
        return stated[0]
    if any(_FISHEYE.search(each) for each in (*named, *stated)) or any(keys.get("fisheye", ())):
        if not all(map(_FISHEYE.search, stated)):
            raise ValueError(f"it names both a fisheye and {stated[0]}: keep one")
        return "equidistant"
    return next(iter(stated), "plumb_bob")


def _known_keys(content: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Any other key that could describe the lens is refused."""
    keys: dict[str, list[Any]] = {}
    for key, value in content.items():
        plain = re.sub(r"[\W_]", "", str(key).lower())
        if known := next((name for name, pattern in _SPELLINGS.items() if re.fullmatch(pattern, plain)), None):
            if known in ("k", "d") and keys.get(known, [value]) != [value]:
                raise ValueError(f"{key!r} repeats another key with other numbers: keep one")
            keys.setdefault(known, []).append(value)
        elif any(each and _OF_A_LENS.search(name) for name, each in flatten({key: value})):
            raise ValueError(f"its key {key!r} may describe the lens, and is not one that we read")
    return keys
