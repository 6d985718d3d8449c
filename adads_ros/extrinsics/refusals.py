"""Why a recording gives no calibration, and what to do about it."""

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.extrinsics.geometry import SHIFT, TURN
from adads_ros.maps.arrays import Array

LEAST_VIEWS = 4
"""Distinct ones. Fewer cannot show how far they disagree."""
WAVE_THE_RIG = (
    "record well-lit things that stand clear of their background, some of them within a metre, while you wave the rig"
)
WAVE_A_BOOK = (
    "stand the rig still, and record 15 seconds of a book that stands out from the room, "
    "moved over all of the ToF's view from 0.4 to 1.2 m away"
)
NO_MATCH = "the ToF's outlines match the colour's under no pose near the guess, with these calibrations"
NOTHING_FIXED = "very different rigs fit these views equally well"
_PLAUSIBLE_M, _PLAUSIBLE_DEG = 0.2, 20  # from the guess: twice what the guess is said to be allowed


class TooLittleShownError(AdadsError):
    """Another recording is the cure. Whoever knows the sensor adds which."""


def too_few_views(distinct: int, frames: int) -> AdadsError:
    if frames < LEAST_VIEWS:
        return TooLittleShownError(f"fewer than {LEAST_VIEWS} pairs of frames show an outline")
    return TooLittleShownError(
        f"the {frames} pairs of frames show only {distinct} distinct view{'s' * (distinct != 1)}, "
        f"and {LEAST_VIEWS} are needed"
    )


def refuse_implausible(change: Array) -> None:
    """`change` is from the guess to the fit. Faults of the inputs that a pose can hide each push it their own way."""
    shift, degrees = change[SHIFT], np.degrees(np.linalg.norm(change[TURN]))
    if np.linalg.norm(shift) <= _PLAUSIBLE_M and degrees <= _PLAUSIBLE_DEG:
        return
    if np.linalg.norm(shift) <= _PLAUSIBLE_M:
        cause = "the guess is not between the optical frames, or is inverted"
    elif abs(shift[2]) > np.linalg.norm(shift[:2]):
        cause = "a focal length is wrong: try --focal, and check that the colour's calibration is for this mode"
    else:
        cause = "the depth's unit is wrong, which scales the distance between the cameras: check tof.scale"
    raise AdadsError(
        f"the outlines fit only with the ToF {100 * np.linalg.norm(shift):.0f} cm and {degrees:.0f}° from the guess. "
        f"Most likely {cause}. If it really is there, measure its place and give that with -p tof.pose:=..."
    )
