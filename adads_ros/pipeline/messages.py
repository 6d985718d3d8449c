"""Messages from arrays, for any family of message classes: rclpy's, rosbags' or plain objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

IMAGE, CAMERA_INFO, POINT_CLOUD = (f"sensor_msgs/msg/{name}" for name in ("Image", "CameraInfo", "PointCloud2"))
FRAME_STATUS = "adads_ros/msg/FrameStatus"
_ENCODINGS = {("uint8", 3): "rgb8", ("uint8", 2): "mono8", ("uint16", 2): "16UC1", ("float32", 2): "32FC1"}
_FLOAT32 = 7


@dataclass(frozen=True)
class Messages:
    """Builds messages. With its defaults they are plain objects, which the pipeline accepts as input too."""

    class_named: Callable[[str], Any] = lambda name: SimpleNamespace
    """From a name such as `sensor_msgs/msg/Image` to a class that takes its fields as keywords."""
    sequence: Callable[[Array], Any] = lambda values: values
    """From a flat array to what a field of unbounded length holds."""

    def header(self, stamp_ns: int, frame_id: str) -> Any:
        stamp = self.class_named("builtin_interfaces/msg/Time")(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
        return self.class_named("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)

    def image(self, header: Any, pixels: Array) -> Any:
        """rgb8, mono8, 16UC1 or 32FC1, by the array's type."""
        return self.class_named(IMAGE)(
            header=header,
            height=pixels.shape[0],
            width=pixels.shape[1],
            encoding=_ENCODINGS[pixels.dtype.name, pixels.ndim],
            is_bigendian=0,
            step=pixels[0].nbytes,
            data=self._bytes(pixels),
        )

    def camera_info(self, header: Any, camera: Camera) -> Any:
        """With P equal to K, since RViz2 reads the one and MoveIt the other."""
        lens = camera.lens
        rational = any(lens.coefficients[5:])
        return self.class_named(CAMERA_INFO)(
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model="equidistant" if lens.fisheye else "rational_polynomial" if rational else "plumb_bob",
            d=self.sequence(np.array(lens.coefficients[: None if rational else 5], np.float64)),
            k=camera.matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.hstack([camera.matrix, np.zeros((3, 1))]).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.class_named("sensor_msgs/msg/RegionOfInterest")(
                x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
            ),
        )

    def transform(self, parent: str, child: str, pose: Sequence[float]) -> Any:
        """A TFMessage with one static transform."""
        make = self.class_named
        rigid = make("geometry_msgs/msg/Transform")(
            translation=make("geometry_msgs/msg/Vector3")(**dict(zip("xyz", pose[:3], strict=True))),
            rotation=make("geometry_msgs/msg/Quaternion")(**dict(zip("xyzw", pose[3:], strict=True))),
        )
        header = self.header(0, parent)
        stamped = make("geometry_msgs/msg/TransformStamped")(header=header, child_frame_id=child, transform=rigid)
        return make("tf2_msgs/msg/TFMessage")(transforms=[stamped])

    def cloud(self, header: Any, points: Array) -> Any:
        """An unorganised cloud: XYZRGB of `trust.cloud.POINT`s, or XYZ of points that end there."""
        field = self.class_named("sensor_msgs/msg/PointField")
        names = ("x", "y", "z", "rgb")[: points.itemsize // 4]
        return self.class_named(POINT_CLOUD)(
            header=header,
            height=1,
            width=len(points),
            fields=[field(name=name, offset=4 * index, datatype=_FLOAT32, count=1) for index, name in enumerate(names)],
            is_bigendian=False,
            point_step=points.itemsize,
            row_step=points.nbytes,
            data=self._bytes(points),
            is_dense=True,
        )

    def _bytes(self, values: Array) -> Any:
        return self.sequence(values.ravel().view(np.uint8))
