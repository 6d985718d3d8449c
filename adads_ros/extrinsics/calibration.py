"""Choosing the method that a recording supports, and what comes of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from adads_ros.errors import AdadsError
from adads_ros.extrinsics import refusals
from adads_ros.extrinsics.geometry import MIRRORS, without_mirror
from adads_ros.extrinsics.guess import Guess
from adads_ros.extrinsics.outlines.starts import fit_outlines
from adads_ros.extrinsics.outlines.views import OutlineView
from adads_ros.extrinsics.solve import Solution, solve
from adads_ros.extrinsics.waving.changes import stands_still
from adads_ros.extrinsics.waving.starts import Clip, fit_waving
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

COARSE_CELLS = 400
"""A sensor with fewer places its outlines poorly."""


class Footage(Protocol):
    offsets_s: Sequence[float]
    """The clock offsets that are worth a try, with the guessed one first."""

    def views(self, offset_s: float, depth_frames: int) -> list[OutlineView]:
        """From all over the recording. Each is of this many ToF frames in a row."""

    def clip(self) -> Clip | None:
        """Every frame of its busiest stretch. None if there are too few."""


@dataclass(frozen=True)
class Calibration:
    guess: Guess
    solution: Solution
    by_waving: bool
    pose: Array
    flip: str
    """`tof.pose` and `tof.flip`, which are the solution's pose together."""

    @property
    def tof(self) -> Camera:
        """Of its image as the driver sends it."""
        return _zoomed(self.guess.tof, self.solution.tof_focal_factor)

    @property
    def colour(self) -> Camera:
        return _zoomed(self.guess.colour, self.solution.colour_focal_factor)

    @property
    def has_tof_focal(self) -> bool:
        """Whether the ToF's focal length was asked for, or has proved wrong."""
        return self.guess.doubts_tof_focal or self.solution.tof_focal_factor != 1

    @property
    def colour_fov_deg(self) -> float:
        return math.degrees(2 * math.atan(self.colour.width / 2 / self.colour.fx))


def calibrate(footage: Footage, guess: Guess, flip: str) -> Calibration:
    """Waving is the better method for a coarse sensor, and outlines for a fine one. `flip` is the one in the guess."""
    reasons: dict[bool, AdadsError] = {}
    for by_waving in (True, False) if is_coarse(guess.tof) else (False, True):
        try:
            if not by_waving:
                fit = fit_outlines(footage.views, footage.offsets_s, guess)
            elif (clip := footage.clip()) and stands_still(clip.colours):
                fit = fit_waving(clip, footage.offsets_s, guess)
            else:
                continue
            solution = solve(fit, guess)
        except refusals.TooLittleShownError as reason:
            reasons[by_waving] = reason
            if by_waving:  # a coarse sensor's outlines cannot do better on the same still scene
                break
        else:
            return Calibration(
                guess, solution, by_waving, *without_mirror(solution.pose, guess.rotation @ MIRRORS[flip])
            )
    raise AdadsError(f"{next(iter(reasons.values()))}: {what_to_record(guess.tof)}")


def is_coarse(tof: Camera) -> bool:
    return tof.width * tof.height < COARSE_CELLS


def what_to_record(tof: Camera) -> str:
    if is_coarse(tof):
        return refusals.WAVE_A_BOOK
    return f"{refusals.WAVE_THE_RIG}. Or {refusals.WAVE_A_BOOK}. If the ToF's focal length may be far out, pass --focal"


def _zoomed(camera: Camera, factor: float) -> Camera:
    return replace(camera, fx=camera.fx * factor, fy=camera.fy * factor)
