import numpy as np
import pytest

from adads_ros.training.silence import weak_returns, with_a_silent_thing

CELLS, SIZE = (12, 12), (96, 96)
GREY, WALL = np.full((*SIZE, 3), 150, np.uint8), np.full(SIZE, 2, np.float32)
RIGHT_HALF = np.tile(np.arange(96) >= 48, (96, 1))


@pytest.mark.parametrize(
    ("depth", "rgb"),
    [(np.where(RIGHT_HALF, 3 * WALL, WALL), GREY), (WALL, GREY * ~RIGHT_HALF[..., None])],
    ids=["far", "dark"],
)
def test_light_runs_out_first_on_what_returns_least(depth, rgb):
    silent = np.mean([weak_returns(depth, rgb, CELLS, np.random.default_rng(seed)) for seed in range(30)], axis=0)
    assert silent[:, 6:].mean() > 5 * silent[:, :6].mean()


def test_a_silent_thing_is_in_the_truth_and_in_no_reading():
    things = 0
    for seed in range(20):
        rgb, low, truth = with_a_silent_thing(GREY, np.full(CELLS, 2, np.float32), WALL, np.random.default_rng(seed))
        covered = (truth != 2).reshape(12, 8, 12, 8).mean((1, 3))
        assert set(np.unique(low)) <= {0, 2}
        assert not low[covered > 0.7].any()
        assert low[covered == 0].all()
        assert (rgb[truth == 2] == 150).all()
        things += (low == 0).any()
    assert things > 10
