"""Which calibrations and which pose apply to a frame. Nothing is assumed: what is unknown is an error."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.transforms import TransformTree, frame_name, pose_matrix
from adads_ros.maps.arrays import Array
from adads_ros.names import is_named_rectified, is_world
from adads_ros.settings import CameraSettings, TofSettings
from adads_ros.stamps import stamp_ns

_MAX_STRETCH = 1.15  # real pincushion lenses stay under 1.05, and ifm's read the wrong way round are over 1.2


class NoCameraInfoError(AdadsError):
    """A camera has neither sent CameraInfo nor been given a calibration file."""

    def __init__(self, camera: str, topic: str | None = None) -> None:
        self.camera = camera
        also = ", tof.fov_deg, or tof.registered if both images share a field of view"
        also = also if camera == "tof" else " or rgb.fov_deg"
        super().__init__(
            f"no CameraInfo on {topic or f'{camera}/camera_info'}: remap it, or set {camera}.calibration{also}"
        )


class NoExtrinsicsError(AdadsError):
    """The pose between the two cameras is unknown."""


class IntrinsicsSource:
    """One camera's calibration: the file that the settings name, or the one that was `given`, or its CameraInfo."""

    def __init__(
        self, camera: str, settings: CameraSettings, warn: Callable[[str], None], given: Intrinsics | None = None
    ) -> None:
        self._camera, self._settings, self._warn, self.given = camera, settings, warn, given
        self._fixed = Intrinsics.from_file(settings.calibration, camera) if settings.calibration else given
        self._accepted: tuple[Intrinsics, tuple[int, int]] | None = None
        """The last calibration, and the size of the image that it served."""
        self._resized_ns: int | None = None

    def stated_size(self, info: Any) -> tuple[int, int]:
        """For readings that come in no grid. 0x0 if it is not known."""
        if self._fixed:
            return self._fixed.raw.size
        return (0, 0) if info is None else Intrinsics.from_camera_info(info).raw.size

    def for_image(self, info: Any, size: tuple[int, int], stamp: int) -> Intrinsics:
        stated = self._fixed
        if stated is None and self._settings.fov_deg:
            return Intrinsics.of(Camera.from_fov(*size, self._settings.fov_deg))
        if stated is None and info is None:
            raise NoCameraInfoError(self._camera)
        source = (
            self._settings.calibration or f"the {'calibration' if stated else 'CameraInfo'} of {self._camera}/image"
        )
        try:
            stated = stated or Intrinsics.from_camera_info(info)
            calibration = self._directed(stated.for_image(*size, rectified=self._settings.rectified), source)
        except AdadsError as error:
            raise AdadsError(f"{source} cannot be used: {error}; check {self._camera}.calibration") from error
        if calibration.warning:
            self._warn(f"{source} is doubtful: {calibration.warning}; check {self._camera}.calibration")
        if self._accepted and self._accepted[0] == stated and size not in (self._accepted[1], stated.raw.size):
            self._check_new_size(info, self._accepted[1], size, stamp)
        self._accepted, self._resized_ns = (stated, size), None
        return calibration

    def _directed(self, calibration: Intrinsics, source: str) -> Intrinsics:
        """A user's own numbers may be a copy of the driver's, or a calibration tool's, which are in OpenCV's direction.

        The cameras whose drivers map pixels to rays have barrel lenses, and so that tells the two apart.
        """
        lens, setting = calibration.raw.lens, f"{self._camera}.distortion"
        if self._settings.distortion == "pixel_to_ray" and not lens.pixel_to_ray:
            if self._settings.calibration and lens.fisheye:  # which is a barrel lens either way
                self._warn(f"{source} is read as pixel_to_ray: if a calibration tool wrote it, set {setting} back")
            if not self._fixed or lens.fisheye or calibration.stretch > 1:
                calibration = calibration.reversed()
        if (stretch := calibration.stretch) > _MAX_STRETCH:
            other = "ray_to_pixel" if calibration.raw.lens.pixel_to_ray else "pixel_to_ray"
            self._warn(
                f"{source} is read the other way, as no lens stretches the image's sides by {stretch - 1:.0%}; "
                f"set {setting} to {other}"
            )
            return calibration.reversed()
        return calibration

    def _check_new_size(self, info: Any, old: tuple[int, int], new: tuple[int, int], stamp: int) -> None:
        """A new mode may be a crop, which only a CameraInfo from after the change can tell from a scaled copy."""
        change = "{}/image has changed from {}x{} to {}x{}".format(self._camera, *old, *new)
        if self._fixed:
            self._warn(f"{change}, and is taken to have the same field of view: check {self._camera}.calibration")
            return
        earlier_ns = self._resized_ns  # another thread may clear it
        self._resized_ns = resized_ns = stamp if earlier_ns is None else min(earlier_ns, stamp)
        if not (stamp_ns(info) and stamp_ns(info) >= resized_ns):
            raise AdadsError(f"{change}: waiting for its new CameraInfo")


def needs_tf(settings: TofSettings) -> bool:
    return not (settings.registered or settings.pose)


def tof_pose(
    settings: TofSettings,
    transforms: TransformTree,
    rgb_frame_id: str,
    tof_frame_id: str,
    rgb_ns: int = 0,
    tof_ns: int = 0,
) -> Array:
    """The matrix from the ToF's optical frame into the colour camera's, each at its own stamp."""
    if not needs_tf(settings):
        return np.eye(4) if settings.registered else pose_matrix(settings.pose)
    pose = transforms.lookup(rgb_frame_id, tof_frame_id, rgb_ns, tof_ns)
    if pose is None:
        raise NoExtrinsicsError(
            f"no extrinsics from {tof_frame_id!r} to {rgb_frame_id!r}: "
            "publish the transform on /tf_static or /tf, or set tof.pose"
        )
    if is_world(tof_frame_id) and not transforms.is_static(rgb_frame_id, tof_frame_id):
        raise NoExtrinsicsError(_no_cameras(tof_frame_id))  # TF has given where the robot is
    return pose


def _no_cameras(frame_id: str) -> str:
    return f"the ToF's frame id is {frame_id!r}, which is no camera's: set tof.pose, or the driver's frame id"


def implied_by_topic(camera: str, topic: str, stated: Collection[str]) -> dict[str, bool]:
    """What an image's name says of its camera, unless the `stated` settings do."""
    names = f"{camera}.rectified", f"{camera}.calibration"
    return {names[0]: True} if is_named_rectified(topic) and not any(name in stated for name in names) else {}


def topic_warning(camera: str, topic: str, info: Any, settings: CameraSettings) -> str:
    """A warning if the settings have a rectified image's lens undone again, or ""."""
    if not is_named_rectified(topic) or settings.rectified or settings.calibration or not np.any(info.d):
        return ""
    return f"{topic} is named as a rectified image, and would be undistorted twice: set {camera}.rectified to true"


def check_optical_frame(rgb: str, transforms: TransformTree, warn: Callable[[str], None]) -> None:
    if "optical" in (name := frame_name(rgb)):
        return
    in_base = transforms.lookup("base_link", name) if transforms.is_static("base_link", name) else None
    z_is_up = in_base is not None and in_base[2, 2] > 0.9
    has_optical_child = any("optical" in child and link.parent == name for child, link in transforms.links.items())
    if z_is_up or has_optical_child or name == "camera_link" or re.search(r"::|link\w*/", name):
        warn(
            f"the colour image's frame {name!r} does not look like an optical frame (z forward), so the cloud would "
            "hang above the robot: in Gazebo, set the sensor's <frame_id>, or before Ionic its <optical_frame_id>"
        )


def check_tof_frame(rgb: str, tof: str, colour: Camera, depth: Camera, warn: Callable[[str], None]) -> None:
    """For a pose from TF. Two images in one frame are taken from one place, which is doubtful if the cameras differ."""
    if frame_name(rgb) == frame_name(tof) and not colour.resized(*depth.size).matches(depth, 0.01 * depth.fx):
        if not frame_name(rgb):
            raise NoExtrinsicsError("no extrinsics, since both images have an empty frame id: set tof.pose")
        warn(f"two different cameras share the frame id {rgb!r}, so they are taken to be in one place: set tof.pose")
    if is_world(tof):
        warn(_no_cameras(tof))
