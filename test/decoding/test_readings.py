import encoders
import numpy as np
import pytest
from analytic import rolled, rotation_of

from adads_ros.decoding import readings
from adads_ros.errors import AdadsError
from adads_ros.geometry.transforms import TransformTree
from adads_ros.maps.arrays import to_millimetres
from adads_ros.settings import TofSettings

NAN = np.nan


def to_metres(values, settings, confidence=None):
    return readings.Scaler(settings)(values, confidence)


def test_the_scale_follows_the_encoding_unless_it_is_set():
    np.testing.assert_allclose(to_metres(np.uint16([[0, 1500]]), TofSettings()), [[NAN, 1.5]])
    np.testing.assert_allclose(to_metres(np.uint16([[5000]]), TofSettings(scale=0.0002)), [[1]], rtol=1e-6)


def test_too_far_and_too_near_stay_apart_from_no_return():
    values = np.float32([[0, NAN, np.inf, -np.inf, -1, 0.1, 5, 2]])
    np.testing.assert_array_equal(
        to_metres(values, TofSettings(min_range_m=0.2, max_range_m=4)),
        [[NAN, NAN, np.inf, -np.inf, NAN, -np.inf, np.inf, 2]],
    )


@pytest.mark.parametrize("scale", [0, 0.00025, 0.0001])
@pytest.mark.parametrize(
    "code", [np.uint16(65535), np.int16(32767), np.int32(65535), np.uint32(2**32 - 1), np.int32(2**31 - 1)]
)
def test_a_saturation_code_is_no_return_in_any_unit(code, scale):
    depth = to_metres(np.array([[code, 4000]], code.dtype), TofSettings(scale=scale))
    np.testing.assert_allclose(depth, [[NAN, 4000 * (scale or 0.001)]], rtol=1e-6)


def test_metres_that_are_scaled_as_millimetres_are_refused():
    with pytest.raises(AdadsError, match=r"wrong unit.*try 1$"):
        to_metres(np.float32([[1.2, 3]]), TofSettings(scale=0.001))


@pytest.mark.parametrize(
    ("rule", "threshold", "kept"),
    [("at_least", 2, [0, 0, 1, 1]), ("at_most", 1, [1, 1, 0, 0]), ("bits_clear", 1, [1, 0, 1, 0])],
)
def test_confidence_rules(rule, threshold, kept):
    settings = TofSettings(confidence=rule, confidence_threshold=threshold)
    depth = to_metres(np.ones((1, 4), np.float32), settings, np.uint8([[0, 1, 2, 3]]))
    np.testing.assert_array_equal(np.isfinite(depth[0]), kept)


@pytest.mark.parametrize(
    ("values", "confidence", "cause"),
    [
        (np.float32([[1500, 2000]]), None, "wrong unit.*try 0.001"),
        (np.float32([[0.5, *range(900, 3000, 100)]]), None, "wrong unit.*try 0.001"),
        (np.float32([[1, 2]]), np.uint8([[1]]), "confidence image is 1x1"),
    ],
)
def test_unusable_readings_are_refused_with_their_cause(values, confidence, cause):
    with pytest.raises(AdadsError, match=cause):
        to_metres(values, TofSettings(confidence="at_least"), confidence)


@pytest.mark.parametrize("times", [2, 7, 8])
def test_an_enlargement_is_undone_without_blending_or_filling(times):
    native = np.float32([[1, 3, NAN], [2, NAN, 5], [np.inf, 4, -np.inf]])
    enlarged = np.kron(native, np.ones((times, times), np.float32))
    np.testing.assert_array_equal(readings.to_sensor_size(enlarged, times), native)


@pytest.mark.parametrize("radial", [False, True])
def test_a_far_plane_with_noise_or_by_range_is_no_wrong_unit(radial):
    values = np.random.default_rng(0).normal(1000, 10, (30, 40)) * np.linspace(1, 1.5 if radial else 1, 40)
    with pytest.raises(AdadsError, match="wrong unit"):  # alone, it may be a wall in millimetres
        to_metres(values, TofSettings(radial=radial))
    values[10:19, 14:26] = 0.6
    np.testing.assert_allclose(to_metres(values, TofSettings(radial=radial)), np.where(values < 1, 0.6, np.inf), 1e-6)


def test_millimetres_never_wrap():
    np.testing.assert_array_equal(to_millimetres(np.float32([NAN, 1.2346, 65.5, 70])), [0, 1235, 65500, 0])


def test_transforms_compose_through_their_common_ancestor():
    tree = TransformTree().updated(
        encoders.tf_message(("/base", "/mount", rolled(90, x=1)), ("mount", "tof", rolled(0, x=2)))
    )
    matrix = tree.updated(encoders.tf_message(("base", "colour", rolled(30, z=1)))).lookup("colour", "tof")
    np.testing.assert_allclose(matrix[:3, :3], rotation_of(rolled(60)), atol=1e-9)
    np.testing.assert_allclose(matrix[:3, 3], rotation_of(rolled(30)).T @ [1, 2, -1], atol=1e-9)
    assert tree.lookup("colour", "tof") is None


def test_a_loop_or_a_zero_quaternion_in_tf_gives_no_pose():
    tree = TransformTree().updated(encoders.tf_message(("a", "b", [0] * 7), ("b", "a", rolled(0))))
    assert tree.lookup("a", "c") is None
    with pytest.raises(AdadsError, match="quaternion"):
        tree.lookup("b", "a"), tree.lookup("a", "b")
