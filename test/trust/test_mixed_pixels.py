import numpy as np
import pytest

from adads_ros.trust.mixed_pixels import find_mixed, has_twin
from adads_ros.trust.surfaces import find_surfaces


@pytest.mark.parametrize(("axis", "other"), [((0, 1), (2, 0)), ((1, 1), (3, 0)), ((1, -1), (1, 0))])
def test_a_twin_is_never_found_around_the_end_of_a_row(axis, other):
    depth = np.full((5, 5), 3, np.float32)
    depth[1, 4] = depth[other] = 1
    assert not has_twin(depth, np.array([9]), axis).any()
    depth[1, 3] = 1
    assert has_twin(depth, np.array([9]), (0, 1)).all()


def grey(*shape):
    return lambda: np.full((*shape, 3), 128, np.float32)


@pytest.mark.parametrize(("rows_between", "mixed"), [(2, 0), (30, 30)])
def test_a_reading_between_two_surfaces_is_real_if_the_other_steps_are_clean(rows_between, mixed):
    depth = np.full((30, 20), 3, np.float32)
    depth[:, :10], depth[:rows_between, 10] = 1, 2
    assert find_mixed(depth, np.arange(600).reshape(30, 20), grey(30, 20)).sum() == mixed


def test_a_sliver_that_shares_its_groups_with_a_nearer_thing_has_readings():
    depth = np.full((40, 40), 5, np.float32)
    depth[:, :18], depth[:, 18:20] = 1, 2
    surfaces = find_surfaces(depth, np.zeros(depth.shape, bool), grey(10, 10), 4, 0.1)
    assert np.count_nonzero(depth.take(surfaces.cells) == 2) == 10
