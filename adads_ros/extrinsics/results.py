"""A calibration for people and for programs: its report, its JSON and its parameter file."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import yaml

from adads_ros.extrinsics.geometry import FOCAL, OFFSET, SHIFT, TURN
from adads_ros.extrinsics.solve import Solution
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.transforms import pose_of

_NAMES = ("tilt", "pan", "roll", "x", "y", "z", "offset", "focal length")
_UNITS = (*[(180 / np.pi, "°")] * 3, *[(1000, " mm")] * 3, (1000, " ms"), (100, "%"))
_ADVICE = (
    (TURN, "outlines that run both ways, all over the image"),
    (SHIFT, "nearer objects, with far ones behind them"),
    (OFFSET, "more turning, at 5 Hz or more"),
    (FOCAL, "outlines near the image's borders"),
)


def figures(solution: Solution, focal: bool) -> dict[str, Any]:
    """`deviations` are in radians, metres, seconds and a share, and null for what has kept its guess."""
    deviations = dict(zip(_NAMES[: FOCAL + focal], solution.deviations.tolist(), strict=False))
    return {
        "pose": [round(value, 6) + 0.0 for value in pose_of(solution.pose)],
        "offset_s": round(solution.offset_s, 5) + 0.0,
        "deviations": {name: value if np.isfinite(value) else None for name, value in deviations.items()},
        "keeps_guess": solution.keeps_guess,
        "views": solution.views,
        "agreement": solution.agreement,
        "guess_agreement": solution.guess_agreement,
    }


def report(solution: Solution, focal: bool) -> list[str]:
    turn = cv2.Rodrigues(solution.pose[:3, :3])[0].ravel()
    values = (*turn, *solution.pose[:3, 3], solution.offset_s, solution.focal_factor - 1)[: FOCAL + focal]
    lines = []
    for name, value, deviation, (scale, unit) in zip(_NAMES, values, solution.deviations, _UNITS, strict=False):
        how_well = f"± {scale * deviation:.2f}{unit}" if np.isfinite(deviation) else "not fixed, so it keeps its guess"
        lines.append(f"{name:<13}{f'{scale * value:+.2f}{unit}':>12}  {how_well}")
    lines.append(
        f"Of {solution.views} views, those that were not fitted agree {solution.agreement:.2f}, "
        f"and {solution.guess_agreement:.2f} under the guess."
    )
    lines += ["The guess for the pose stands: these views give no reason to change it."] * solution.keeps_guess
    wanted = [what for place, what in _ADVICE[: 3 + focal] if np.isinf(solution.deviations[place]).any()]
    return lines + [f"To fix the rest, record {'; '.join(wanted)}."] * bool(wanted)


def parameter_file(found: dict[str, Any], calibration: str) -> str:
    """PyYAML writes every float with a point, as ROS needs."""
    tof = {"pose": found["pose"], **({"calibration": calibration} if calibration else {})}
    tree = {"/**": {"ros__parameters": {"tof": tof, "sync": {"offset_s": found["offset_s"]}}}}
    return yaml.safe_dump(tree, sort_keys=False, default_flow_style=None, width=200, allow_unicode=True)


def calibration_file(camera: Camera, factor: float) -> str:
    """With the focal length that was found."""
    camera = replace(camera, fx=camera.fx * factor, fy=camera.fy * factor)
    keys = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": camera.matrix.ravel().tolist(),
        "distortion_model": "equidistant" if camera.lens.fisheye else "rational_polynomial",
        "distortion_coefficients": list(camera.lens.coefficients),
    }
    return yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, width=200)
