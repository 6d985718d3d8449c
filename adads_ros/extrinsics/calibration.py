"""Choosing the method that a recording supports."""

from collections.abc import Sequence
from typing import Protocol

from adads_ros.errors import AdadsError
from adads_ros.extrinsics import refusals
from adads_ros.extrinsics.guess import Guess
from adads_ros.extrinsics.outlines.starts import fit_outlines
from adads_ros.extrinsics.outlines.views import OutlineView
from adads_ros.extrinsics.solve import Calibration, solve
from adads_ros.extrinsics.waving.changes import stands_still
from adads_ros.extrinsics.waving.starts import Clip, fit_waving
from adads_ros.geometry.camera import Camera

COARSE_CELLS = 400
"""A sensor with fewer places its outlines poorly."""


class Footage(Protocol):
    offsets_s: Sequence[float]
    """The clock offsets that are worth a try, with the guessed one first."""

    def views(self, offset_s: float, depth_frames: int) -> list[OutlineView]:
        """From all over the recording. Each is of this many ToF frames in a row."""

    def clip(self) -> Clip | None:
        """Every frame of its busiest stretch. None if there are too few."""


def calibrate(footage: Footage, guess: Guess) -> Calibration:
    """Waving is the better method for a coarse sensor, and outlines for a fine one. The first refusal is given."""
    reasons = []
    for by_waving in (True, False) if is_coarse(guess.tof) else (False, True):
        try:
            if not by_waving:
                return solve(fit_outlines(footage.views, footage.offsets_s, guess), guess)
            if (clip := footage.clip()) and stands_still(clip.colours):
                return solve(fit_waving(clip, footage.offsets_s, guess), guess)
        except refusals.TooLittleShownError as reason:
            reasons.append(reason)
            if by_waving:  # a coarse sensor's outlines cannot do better on the same still scene
                break
    raise AdadsError(f"{reasons[0]}: {_what_to_record(guess.tof)}")


def is_coarse(tof: Camera) -> bool:
    return tof.width * tof.height < COARSE_CELLS


def _what_to_record(tof: Camera) -> str:
    if is_coarse(tof):
        return refusals.WAVE_A_BOOK
    return f"{refusals.WAVE_THE_RIG}. Or {refusals.WAVE_A_BOOK}. If the ToF's focal length may be far out, pass --focal"
