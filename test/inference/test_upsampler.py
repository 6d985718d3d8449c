"""The library's contract, whatever the weights."""

import numpy as np
import pytest
from stills import disagreement, disc, sensed

from adads_ros import Upsampler

RGB, TRUTH = disc(96, 128)
LOW = sensed(TRUTH, (12, 16))


@pytest.mark.parametrize(
    ("pixels", "cells"),
    [((8, 8), (8, 8)), ((61, 83), (61, 83)), ((101, 67), (9, 31)), ((480, 640), (8, 8)), ((40, 50), (1, 1))],
)
def test_any_size_and_ratio_gives_dense_maps_of_the_image_s_size(reference, pixels, cells):
    rgb, truth = disc(*pixels)
    estimate = reference(rgb, sensed(truth, cells))
    for values in (estimate.depth, estimate.uncertainty):
        assert (values.shape, values.dtype) == (pixels, np.float32)
        assert (values > 0).all()
    assert 0.5 < estimate.depth.min() <= estimate.depth.max() < 4


@pytest.mark.parametrize("seed", range(40))
def test_no_size_however_small_gives_depth_far_from_what_was_measured(reference, seed):
    rng = np.random.default_rng(seed)
    pixels = np.exp(rng.uniform(np.log(8), np.log(140), 2)).astype(int)
    rgb, truth = disc(*pixels)
    depth = reference(rgb, sensed(truth, tuple(rng.integers(8, pixels + 1).tolist()))).depth
    assert 0.5 < depth.min() <= depth.max() < 4


def test_a_tof_as_dense_as_the_image_gets_no_depth_outside_its_own(reference):
    rgb, truth = disc(120, 160)
    low = truth.copy()
    low[5:9, 5:9] = 0
    depth = reference(rgb, low).depth
    assert truth.min() <= depth[low > 0].min() <= depth[low > 0].max() <= truth.max()
    np.testing.assert_allclose(depth[5:9, 5:9], truth[5:9, 5:9], rtol=0.03)


def test_the_same_input_gives_the_same_output_and_is_left_alone(reference):
    rgb, low = RGB.copy(), LOW.copy()
    low[3, 4] = np.nan
    before = low.copy()
    first, second = reference(rgb, low), reference(rgb, low)
    np.testing.assert_array_equal(first.depth, second.depth)
    np.testing.assert_array_equal(first.uncertainty, second.uncertainty)
    np.testing.assert_array_equal(low, before)
    np.testing.assert_array_equal(rgb, RGB)


@pytest.mark.parametrize("nothing", [np.nan, -1])
def test_every_kind_of_no_measurement_is_the_same_as_zero(reference, nothing):
    hole = np.random.default_rng(0).random(LOW.shape) < 0.2
    right = reference(RGB, np.where(hole, 0, LOW))
    np.testing.assert_array_equal(reference(RGB, np.where(hole, nothing, LOW)).depth, right.depth)


@pytest.mark.parametrize("out_of_range", [np.inf, -np.inf])
def test_what_is_out_of_range_never_gets_the_depth_around_it(reference, out_of_range):
    low = LOW.copy()
    low[:, 3:5] = out_of_range
    estimate, pitch = reference(RGB, low), RGB.shape[1] // LOW.shape[1]
    assert np.isnan(estimate.depth[:, 3 * pitch : 5 * pitch]).all()
    np.testing.assert_array_equal(np.isnan(estimate.uncertainty), np.isnan(estimate.depth))
    assert np.isfinite(np.delete(estimate.depth, np.s_[2 * pitch : 6 * pitch], axis=1)).all()
    assert np.nanmax(estimate.depth) < 1.11 * LOW.max()


@pytest.mark.parametrize("nothing", [0, np.nan, np.inf, -np.inf])
def test_a_frame_without_a_reading_is_answered_with_nan(reference, nothing):
    estimate = reference(RGB, np.full_like(LOW, nothing))
    assert estimate.depth.shape == RGB.shape[:2]
    assert np.isnan([estimate.depth, estimate.uncertainty]).all()


def test_views_and_float64_give_the_same_answer(reference):
    bgr, wide = np.ascontiguousarray(RGB[..., ::-1]), np.asfortranarray(LOW, np.float64)
    np.testing.assert_array_equal(reference(bgr[..., ::-1], wide).depth, reference(RGB, LOW).depth)


@pytest.mark.parametrize("scale", [0.05, 40])
def test_the_answer_scales_with_the_input(reference, scale):
    plain, scaled = reference(RGB, LOW), reference(RGB, LOW * scale)
    assert disagreement(scaled.depth, plain.depth * scale) < 1e-3
    assert scaled.uncertainty.mean() == pytest.approx(plain.uncertainty.mean() * scale, rel=0.02)


def test_the_second_stage_can_be_turned_off(reference):
    first, both = Upsampler.load(backend="torch", second_stage=False)(RGB, LOW), reference(RGB, LOW)
    assert first.timestep == 0 < both.timestep
    assert not np.array_equal(first.depth, both.depth)


@pytest.mark.parametrize(
    ("rgb", "depth", "cause"),
    [
        (RGB[..., 0], LOW, "shape"),
        (RGB[:0], LOW, "shape"),
        (RGB / 255, LOW, "uint8"),
        (RGB.tolist(), LOW, "NumPy array"),
        (RGB, LOW[None], "shape"),
        (RGB, (LOW * 1000).astype(np.uint16), "divide millimetres"),
        (RGB[:8], LOW, "larger than rgb"),
        (np.broadcast_to(RGB[:1, :1], (16, 9000, 3)), LOW, "limits"),
    ],
)
def test_unusable_input_names_its_cause(reference, rgb, depth, cause):
    with pytest.raises(ValueError, match=cause):
        reference(rgb, depth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "cuda:99"}, "CUDA devices"),
        ({"device": "gpu"}, "unknown device"),
        ({"backend": "tensorflow"}, "unknown backend"),
        ({"backend": "onnxruntime", "device": "cuda"}, "runs on cpu"),
        ({"threads": -1}, "threads"),
        ({"model": "paper"}, "adads train paper"),
        ({"model": "absent.safetensors"}, "no weights file"),
    ],
)
def test_a_named_choice_that_is_missing_is_an_error(options, cause):
    with pytest.raises(ValueError, match=cause):
        Upsampler.load(**options)
