"""The paper's faults, and the filling of truth that comes before them."""

import numpy as np
import pytest
from frame_folders import scene

pytest.importorskip("scipy", reason="the eval extra is not installed")

from adads_ros.datasets import degradations
from adads_ros.datasets.colourisation import fill_by_colourisation


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_downsampling_keeps_pixel_centres_and_does_not_alias():
    x = np.tile(np.arange(160, dtype=np.float32), (32, 1))
    np.testing.assert_allclose(degradations.downsample(x + 9 * (x % 2), (2, 10))[0, 2:-2], np.arange(2, 8) * 16 + 12)


def test_noise_blur_and_quantising_have_the_papers_sizes(rng):
    assert degradations.add_noise(np.ones((200, 200), np.float32), rng).std() == pytest.approx(0.05, rel=0.02)
    taps = np.exp([-2, 0, -2]) / np.exp([-2, 0, -2]).sum()
    impulse = np.pad(np.ones((1, 1), np.float32), 2)
    np.testing.assert_allclose(degradations.blur(impulse), np.pad(np.outer(taps, taps), 1), atol=1e-6)
    np.testing.assert_allclose(degradations.quantise(np.array([1.24, 1.26])), [1.2, 1.3])


def test_removed_pixels_get_the_mean_of_their_three_nearest(rng):
    depth = rng.random((1, 200))
    sparse = degradations.remove_and_fill(depth, rng)
    gone, kept = np.flatnonzero(sparse != depth), np.flatnonzero(sparse == depth)
    assert gone.size == 60
    for x in gone:  # a tie for third place may go either way
        means = [depth[0, kept[np.argsort(abs(kept - x + nudge))[:3]]].mean() for nudge in (-0.1, 0.1)]
        assert np.isclose(means, sparse[0, x]).any()


def test_training_inputs_are_sometimes_clean_and_always_usable(rng):
    rgb, truth = scene()
    truth = truth / 20  # near enough for the noise to cross zero
    inputs = [degradations.degrade_at_random(truth, rgb, (6, 8), rng) for _ in range(200)]
    assert all(low.shape == (6, 8) and low.dtype == np.float32 and low.min() > 0 for low in inputs)
    assert 10 < sum(np.array_equal(low, degradations.downsample(truth, (6, 8))) for low in inputs) < 45


def test_colourisation_stops_at_a_colour_edge_where_the_nearest_value_would_not():
    rgb, truth = np.zeros((20, 30, 3), np.uint8), np.ones((20, 30), np.float32)
    rgb[:, 12:], truth[:, 12:] = 200, 3
    holed = truth.copy()
    holed[:, 10:26] = np.nan
    # Levin's weight across such an edge is exp(-7.5), so under 1% of the step leaks.
    np.testing.assert_allclose(fill_by_colourisation(holed, rgb), truth, atol=0.02)


def test_colourisation_continues_a_slope_and_keeps_measurements(rng):
    truth = np.tile(np.linspace(1, 2, 30, dtype=np.float32), (20, 1))
    holed = truth.copy()
    holed[5:15, 5:25] = np.nan
    np.testing.assert_allclose(fill_by_colourisation(holed, np.zeros((20, 30, 3), np.uint8)), truth, atol=1e-5)
    holed[rng.random(holed.shape) < 0.9] = np.nan
    filled = fill_by_colourisation(holed, rng.integers(0, 256, (20, 30, 3), np.uint8))
    assert np.array_equal(filled[np.isfinite(holed)], holed[np.isfinite(holed)])
    assert filled.min() > 0.999 and filled.max() < 2.001
