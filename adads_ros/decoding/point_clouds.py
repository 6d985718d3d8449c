"""PointCloud2 messages as arrays. sensor_msgs_py would do this, but bags are read without ROS."""

from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import MAX_PIXELS, Array, check_size

_FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))


def decode_points(message: Any) -> Array:
    """A PointCloud2 as rows by columns by (x, y, z)."""
    width, height, size, step = map(int, (message.width, message.height, message.point_step, message.row_step))
    if not (width * height or len(message.data)):  # a driver that drops the cells without a return
        return np.empty((1, 0, 3), np.float32)
    if min(width, height) != 1 or width * height > MAX_PIXELS:
        check_size(width, height, "the ToF cloud")
    if len(message.data) == width * height * size:  # with no padding, and then some drivers leave the row step unset
        step = width * size
    if step < width * size or len(message.data) != height * step:
        raise AdadsError(
            f"the ToF cloud has {len(message.data)} bytes and a row step of {step}, "
            f"which does not fit {width}x{height} points of {size} bytes"
        )
    axes = [np.ndarray((height, width), dtype, message.data, offset, (step, size)) for dtype, offset in _axes(message)]
    return np.stack(axes, axis=-1)


def _axes(message: Any) -> list[tuple[np.dtype, int]]:
    """The type and the offset of x, y and z."""
    fields, axes = {field.name: field for field in message.fields}, []
    for name in "xyz":
        if (field := fields.get(name)) is None:
            raise AdadsError(f"the ToF cloud needs the fields x, y and z, and has {', '.join(fields) or 'none'}")
        if field.datatype not in _FIELD_TYPES or field.count > 1:
            raise AdadsError(f"the ToF cloud's {name} must be one number, not {field.count} of type {field.datatype}")
        dtype = np.dtype((">" if message.is_bigendian else "<") + _FIELD_TYPES[field.datatype])
        if not 0 <= field.offset <= message.point_step - dtype.itemsize:
            raise AdadsError(f"the ToF cloud's {name} does not fit in its points of {message.point_step} bytes")
        axes.append((dtype, int(field.offset)))
    return axes
