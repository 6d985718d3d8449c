import encoders
import numpy as np
import pytest

from adads_ros.decoding.point_clouds import decode_points
from adads_ros.errors import AdadsError

POINTS = np.random.default_rng(0).random((4, 5, 3), np.float32)


@pytest.mark.parametrize("big_endian", [False, True])
def test_an_organised_cloud_is_read_with_its_padding(big_endian):
    np.testing.assert_array_equal(decode_points(encoders.cloud(POINTS, 8, big_endian)), POINTS)


@pytest.mark.parametrize(("datatype", "dtype"), [(3, "<i2"), (8, "<f8")])
def test_whole_numbers_and_doubles_are_read_without_a_row_step_or_counts(datatype, dtype):
    message, points = encoders.cloud(POINTS), (1000 * POINTS).astype(dtype)
    message.fields, message.data = message.fields[1:], points.tobytes()
    message.point_step, message.row_step = 3 * points.itemsize, 0
    for index, field in enumerate(message.fields):
        field.offset, field.datatype, field.count = index * points.itemsize, datatype, 0
    np.testing.assert_array_equal(decode_points(message), points)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"name": "range"}, "and has i, x, y, range"), ({"offset": 14}, "z does not fit"), ({"datatype": 0}, "type 0")],
)
def test_a_cloud_without_a_readable_z_is_refused_by_name(change, cause):
    message = encoders.cloud(POINTS)
    vars(message.fields[3]).update(change)
    with pytest.raises(AdadsError, match=cause):
        decode_points(message)
