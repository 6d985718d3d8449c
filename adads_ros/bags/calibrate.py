"""Calibrating a rig from its recording."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from adads_ros.bags.footage import RecordedFootage
from adads_ros.bags.frames import FrameSource, Selection
from adads_ros.bags.recording import Recording
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.calibration import calibrate
from adads_ros.extrinsics.flatness import looks_radial
from adads_ros.extrinsics.geometry import OFFSET
from adads_ros.extrinsics.guess import Guess
from adads_ros.extrinsics.picture import readings_over
from adads_ros.extrinsics.solve import Calibration
from adads_ros.extrinsics.tf_advice import tf_advice
from adads_ros.geometry.transforms import TransformTree
from adads_ros.maps.arrays import Array
from adads_ros.names import is_static
from adads_ros.pipeline.intake import RGB_IMAGE, Frame
from adads_ros.pipeline.rig_sources import NoExtrinsicsError, tof_pose
from adads_ros.settings import Settings, TofSettings
from adads_ros.stamps import stamp_ns

_MAX_TRANSFORMS = 1000
_USUAL_WEBCAM_DEG = 68.0


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    radial: bool | None
    """Whether the depth looks so. None if that was not asked, or does not show."""
    picture: Array
    """The readings over the colour image: under the guess on the left, and under the result on the right."""
    tf_advice: list[str]


def source_of(bag: Recording, settings: Settings, selection: Selection) -> FrameSource:
    """A colour camera that has no calibration is given a usual field of view, to start from."""
    if settings.tof.registered:
        raise AdadsError("tof.registered leaves no pose to find: record the driver's raw depth, and unset it")
    if not (settings.rgb.calibration or settings.rgb.fov_deg or selection.topics.rgb_info):
        webcam = FrameSource(bag, settings.updated({"rgb.fov_deg": _USUAL_WEBCAM_DEG}), selection)
        info = webcam.finder.firsts.get(webcam.finder.info_of(webcam.inputs[RGB_IMAGE], "--rgb-info"))
        if not (info and (np.any(info.message.k) or np.any(info.message.p))):
            return webcam
    return FrameSource(bag, settings, selection)


def calibrate_recording(source: FrameSource, focal: bool, report: Callable[[str], object]) -> Calibrated:
    """`focal` asks for the ToF's focal length even if the given one is not clearly wrong."""
    settings = source.settings
    if (is_webcam := bool(settings.rgb.fov_deg and not settings.rgb.calibration)) and focal:
        raise AdadsError("--focal needs a calibrated colour camera, as only the ratio of the two focal lengths shows")
    footage = RecordedFootage(source, report)
    pose = _guessed_pose(footage.first, settings.tof)
    guess = Guess(footage.colour, footage.tof, pose, settings.tof.flip, settings.sync.offset_s, focal, is_webcam)
    found = calibrate(footage, guess)
    depths, rgb = footage.examples(found.values[OFFSET])
    gain = footage.tof.z_per_range if settings.tof.radial else 1
    rigs = (guess.rotation, guess.values(guess.offset_s)), (found.rotation, found.values)
    frames = footage.first.rgb.header.frame_id, footage.first.tof.header.frame_id
    return Calibrated(
        found,
        looks_radial([depth / gain for depth in depths], footage.tof) if found.has_tof_focal else None,
        np.hstack([readings_over(rgb, depths[0], guess, *rig) for rig in rigs]),
        tf_advice(found.pose_and_flip[0], _transforms(source), *frames),
    )


def _guessed_pose(first: Frame, tof: TofSettings) -> Array:
    """The settings' pose or TF's, or else the camera's own."""
    frames = first.rgb.header.frame_id, first.tof.header.frame_id
    with suppress(NoExtrinsicsError):
        return tof_pose(tof, first.transforms, *frames, stamp_ns(first.rgb), stamp_ns(first.rgb))
    return np.eye(4)


def _transforms(source: FrameSource) -> TransformTree:
    """The recording's, whether or not they gave the guess."""
    tree = TransformTree()
    for topic in dict.fromkeys([*source.finder.transforms(""), *source.transforms]):
        for entry in islice(source.bag.entries([topic]), _MAX_TRANSFORMS):
            tree = tree.updated(entry.message, static=is_static(topic))
    return tree
