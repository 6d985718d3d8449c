import numpy as np
import pytest

from adads_ros.trust.mixed_pixels import has_twin


@pytest.mark.parametrize(("axis", "other"), [((0, 1), (2, 0)), ((1, 1), (3, 0)), ((1, -1), (1, 0))])
def test_a_twin_is_never_found_around_the_end_of_a_row(axis, other):
    depth = np.full((5, 5), 3, np.float32)
    depth[1, 4] = depth[other] = 1
    assert not has_twin(depth, np.array([9]), axis).any()
    depth[1, 3] = 1
    assert has_twin(depth, np.array([9]), (0, 1)).all()
