"""A calibration for people and for programs: its report, its JSON and its parameter file."""

from typing import Any

import cv2
import numpy as np
import yaml

from adads_ros.extrinsics.calibration import is_coarse
from adads_ros.extrinsics.geometry import COLOUR_FOCAL, OFFSET, SHIFT, TOF_FOCAL, TURN
from adads_ros.extrinsics.refusals import WAVE_A_BOOK
from adads_ros.extrinsics.solve import Calibration
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.transforms import pose_of

_NAMES = ("tilt", "pan", "roll", "x", "y", "z", "offset", "focal length", "field of view")
_UNITS = (*[(180 / np.pi, "°")] * 3, *[(1000, " mm")] * 3, (1000, " ms"), (100, "%"), (180 / np.pi, "°"))
_ADVICE = (
    (TURN, "outlines that run both ways, all over the image", "the book before every zone"),
    (SHIFT, "nearer objects, with far ones behind them", "the book both nearer and farther"),
    (OFFSET, "more turning, at 5 Hz or more", "quicker waving, at 5 Hz or more"),
    (TOF_FOCAL, "outlines near the image's borders", "the book before the outermost zones"),
)
_WIDEST_PINHOLE_DEG = 85  # wider webcams have barrel lenses


def figures(found: Calibration) -> dict[str, Any]:
    """`deviations` are in radians, metres, seconds and a share, and null for what has kept its guess."""
    pose, flip = found.pose_and_flip
    return {
        "pose": [round(value, 6) + 0.0 for value in pose_of(pose)],
        "flip": flip,
        "offset_s": round(float(found.values[OFFSET]), 5) + 0.0,
        **({"focal_px": found.tof.fx} if found.has_tof_focal else {}),
        **({"rgb_fov_deg": round(found.colour_fov_deg, 3)} if found.guess.doubts_colour_focal else {}),
        "deviations": {_NAMES[at]: each if np.isfinite(each) else None for at, (_, each) in _stated(found).items()},
        "keeps_guess": found.keeps_guess,
        "method": found.method,
        "views": found.views,
        **found.trial._asdict(),
    }


def report(found: Calibration) -> list[str]:
    stated, by_waving, (_, flip), lines = _stated(found), found.method == "waving", found.pose_and_flip, []
    for at, (value, deviation) in stated.items():
        scale, unit = _UNITS[at]
        how_well = f"± {scale * deviation:.2f}{unit}" if np.isfinite(deviation) else "not fixed, so it keeps its guess"
        lines.append(f"{_NAMES[at]:<13}{f'{scale * value:+.2f}{unit}':>12}  {how_well}")
    lines.append(
        f"Of {found.views} distinct views of {'something waved' if by_waving else 'outlines'}, those that "
        f"were not fitted agree {found.trial.agreement:.2f}, and {found.trial.guess_agreement:.2f} under the guess."
    )
    lines += ["The guess for the pose stands: these views give no reason to change it."] * found.keeps_guess
    lines += [f"The ToF's image is mirrored, so tof.flip is {flip}."] * (flip != "none")
    if found.has_tof_focal:
        given = f", and not the {found.guess.tof.fx:.2f} of its calibration" * (found.tof != found.guess.tof)
        lines.append(f"The ToF's focal length is {found.tof.fx:.2f} pixels{given}.")
    if found.guess.doubts_colour_focal:
        lines.append("The colour camera has no calibration, so its field of view is from the ToF's.")
    if is_coarse(found.tof) and not by_waving:
        return [*lines, f"Outlines place so few zones poorly. To do better, {WAVE_A_BOOK}."]
    loose = [at for at, (_, deviation) in stated.items() if np.isinf(deviation)]
    wanted = [advice[by_waving] for places, *advice in _ADVICE if np.isin(np.r_[places], loose).any()]
    return lines + [f"To fix the rest, record {'; '.join(wanted)}."] * bool(wanted)


def warnings(found: Calibration) -> list[str]:
    if not found.guess.doubts_colour_focal or found.colour_fov_deg <= _WIDEST_PINHOLE_DEG:
        return []
    return [
        f"a lens of {found.colour_fov_deg:.0f}° is too wide for rgb.fov_deg, which takes straight lines to stay "
        "straight: if they bend, calibrate the camera with a chequerboard, and give that as rgb.calibration"
    ]


def parameter_file(found: dict[str, Any], calibration: str) -> str:
    """From `figures`. PyYAML writes every float with a point, as ROS needs."""
    tof = {"pose": found["pose"], "flip": found["flip"], **({"calibration": calibration} if calibration else {})}
    rgb = {"rgb": {"fov_deg": found["rgb_fov_deg"]}} if "rgb_fov_deg" in found else {}
    return _yaml({"/**": {"ros__parameters": {**rgb, "tof": tof, "sync": {"offset_s": found["offset_s"]}}}})


def calibration_file(camera: Camera) -> str:
    keys = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": camera.matrix.ravel().tolist(),
        "distortion_model": camera.lens.model,
        "distortion_coefficients": list(camera.lens.coefficients),
    }
    return _yaml(keys)


def _stated(found: Calibration) -> dict[int, tuple[float, float]]:
    """Each value and its deviation, by its place in `geometry`."""
    (pose, _), fov, deviations = found.pose_and_flip, np.radians(found.colour_fov_deg), found.deviations.tolist()
    turn = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    values = (*turn, *pose[:3, 3], found.values[OFFSET], np.expm1(found.values[TOF_FOCAL]), fov)
    deviations[COLOUR_FOCAL] *= float(np.sin(fov))
    places = [*range(TOF_FOCAL), *[TOF_FOCAL] * found.has_tof_focal, *[COLOUR_FOCAL] * found.guess.doubts_colour_focal]
    return {at: (values[at], deviations[at]) for at in places}


def _yaml(tree: dict[str, Any]) -> str:
    return yaml.safe_dump(tree, sort_keys=False, default_flow_style=None, width=200, allow_unicode=True)
