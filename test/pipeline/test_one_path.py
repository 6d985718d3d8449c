"""`Upsampler` and `Pipeline` sharpen alike, whatever the model."""

import numpy as np
import pytest
from analytic import Blocky
from films import Film

from adads_ros import Camera, Pipeline, Upsampler

RGB, TRUTH = Film().look(0)


@pytest.fixture(scope="module")
def model():
    return Upsampler.load("compact", "cpu", backend="torch")


def readings(step, shift_px=0, flaw=None):
    cells = np.roll(TRUTH, (shift_px // 2, shift_px), (0, 1))[step // 2 :: step, step // 2 :: step].copy()
    if flaw is not None:
        cells[np.random.default_rng(0).random(cells.shape) < 0.05] = np.nan
        cells[: len(cells) // 4, : len(cells) // 3] = flaw
        cells[2, 2:4] = 2, 9
    return cells


@pytest.mark.parametrize("fov_deg", [40, 90])
@pytest.mark.parametrize(
    ("step", "shift_px", "flaw"), [(8, 0, None), (4, 6, None), (4, -10, np.nan), (5, 6, np.inf), (8, 0, -np.inf)]
)
def test_wherever_a_pipeline_answers_a_registered_pair_the_upsampler_agrees(model, fov_deg, step, shift_px, flaw):
    cells = readings(step, shift_px, flaw)
    result = Pipeline.for_rig(Camera.from_fov(320, 240, fov_deg), None, upsampler=model).process(RGB, cells)
    assert result.evidence.registration.displacement is not None or not shift_px
    answered, estimate = np.isfinite(result.depth), model(RGB, cells)
    assert answered.mean() > 0.8
    np.testing.assert_allclose(estimate.depth[answered], result.depth[answered], rtol=1e-5)
    if flaw is None or np.isnan(flaw):
        assert np.isfinite([estimate.depth, estimate.uncertainty]).all()


def test_a_model_that_has_only_the_call_is_aligned_if_the_settings_say_so():
    wrong = {}
    for align in (False, True):
        pipeline = Pipeline.for_rig(Film().colour, None, None, Blocky().__call__, {"align": align})
        wrong[align] = np.mean(np.abs(pipeline.process(RGB, readings(4, 6)).depth / TRUTH - 1) > 0.1)
    assert wrong[True] < 0.4 * wrong[False]


def test_the_organised_points_are_the_filtered_depth_on_each_pixels_ray():
    result = Pipeline.for_rig(Film().colour, None, None, Blocky()).process(RGB, readings(8, flaw=np.nan))
    assert (result.points.shape, result.points.dtype) == ((240, 320, 3), np.float32)
    known = np.isfinite(result.filtered)
    assert np.isnan(result.points[~known]).all()
    x, y, z = result.points[known].T
    np.testing.assert_array_equal(z, result.filtered[known])
    np.testing.assert_allclose(Film().colour.project(x / z, y / z), np.nonzero(known)[::-1], atol=1e-3)
