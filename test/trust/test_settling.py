"""What becomes of an answer that lies between two surfaces of a dense sensor."""

import numpy as np
import pytest

from adads_ros.maps.arrays import resize_nearest
from adads_ros.trust.settling import settled

WIDTH, HEIGHT = 60, 42
SIGMA = np.full((HEIGHT, WIDTH), 0.01, np.float32)


def across(places, depths):
    return np.tile(np.interp(np.arange(WIDTH), places, depths).astype(np.float32), (HEIGHT, 1))


def sensed(depth, pitch_px):
    return resize_nearest(depth, round(WIDTH / pitch_px), round(HEIGHT / pitch_px))


RAMP = across([26, 34], [1, 3])
GAP = np.where((RAMP > 1) & (RAMP < 3), np.float32(np.nan), RAMP)


@pytest.mark.parametrize("pitch_px", [1, 1.5, 1.9])
@pytest.mark.parametrize("turns", range(4))
def test_a_ramp_over_a_gap_becomes_one_step_and_is_doubted_by_its_move(pitch_px, turns):
    turned = [np.ascontiguousarray(np.rot90(each, turns)) for each in (RAMP, SIGMA, sensed(GAP, pitch_px))]
    before = [each.copy() for each in turned]
    depth, sigma = (np.rot90(each, -turns) for each in settled(*turned))
    assert set(np.unique(depth)) == {1, 3}
    assert (np.diff(depth) >= 0).all()
    np.testing.assert_allclose(sigma, np.hypot(SIGMA, depth - RAMP), rtol=1e-5)
    for now, was in zip(turned, before, strict=True):
        np.testing.assert_array_equal(now, was)


def test_a_coarse_cell_may_hide_a_third_thing():
    np.testing.assert_array_equal(settled(RAMP, SIGMA, sensed(GAP, 3))[0], RAMP)


@pytest.mark.parametrize(
    "scene",
    [across([29, 30, 31], [3, 1, 3]), across([28, 29, 30, 31], [1, 2, 2, 3]), 1 / across([0, WIDTH], [0.1, 3])],
    ids=["a wire", "a sliver between two surfaces", "a floor at a grazing angle"],
)
def test_what_was_measured_stays(scene):
    depth, sigma = settled(scene, SIGMA, scene)
    np.testing.assert_array_equal(depth, scene)
    np.testing.assert_array_equal(sigma, SIGMA)


def test_a_speck_in_a_gap_goes():
    speckled = across([27, 28], [1, 3])
    speckled[20, 31] = 1
    assert settled(speckled, SIGMA, GAP)[0][20, 31] == 3
