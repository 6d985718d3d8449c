"""Which calibrations and which pose apply to a frame. Nothing is assumed: what is unknown is an error."""

from pathlib import Path
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array
from adads_ros.sensor.calibration import Calibration
from adads_ros.sensor.transforms import TransformTree, pose_matrix
from adads_ros.settings import CameraSettings, TofSettings


class NoCameraInfoError(AdadsError):
    """A camera has neither sent CameraInfo nor been given a calibration file."""

    def __init__(self, camera: str, topic: str | None = None) -> None:
        self.camera = camera
        also = ", or tof.registered if both images share a field of view" if camera == "tof" else ""
        super().__init__(
            f"no CameraInfo on {topic or f'{camera}/camera_info'}: remap it, or set {camera}.calibration{also}"
        )


class NoExtrinsicsError(AdadsError):
    """The pose between the two cameras is unknown."""


class CalibrationSource:
    """One camera's calibration: from its file if the settings name one, otherwise from CameraInfo."""

    def __init__(self, camera: str, settings: CameraSettings) -> None:
        self._camera, self._settings = camera, settings
        self._from_file = (
            Calibration.from_file(Path(settings.calibration).expanduser()) if settings.calibration else None
        )

    def for_image(self, info: Any, image: Array) -> Calibration:
        if self._from_file is None and info is None:
            raise NoCameraInfoError(self._camera)
        try:
            calibration = self._from_file or Calibration.from_camera_info(info)
            return calibration.for_image(image.shape[1], image.shape[0], rectified=self._settings.rectified)
        except AdadsError as error:
            source = self._settings.calibration or f"the CameraInfo of {self._camera}/image"
            raise AdadsError(f"{source} cannot be used: {error}; check {self._camera}.calibration") from error


def tof_pose(settings: TofSettings, transforms: TransformTree, rgb_frame_id: str, tof_frame_id: str) -> Array:
    """The matrix from the ToF's optical frame into the colour camera's."""
    if settings.registered:
        return np.eye(4)
    if settings.pose:
        return pose_matrix(settings.pose)
    pose = transforms.lookup(rgb_frame_id, tof_frame_id)
    if pose is None:
        raise NoExtrinsicsError(
            f"no extrinsics from {tof_frame_id!r} to {rgb_frame_id!r}: "
            "publish the transform on /tf_static, or set tof.pose"
        )
    return pose
