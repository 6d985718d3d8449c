import numpy as np

from adads_ros import State
from adads_ros.trust.steadiness import hold_back_new_rims


def through(masks):
    was_sure, admitted = None, []
    for sure in masks:
        state = np.zeros(sure.shape, np.uint8)
        was_sure = hold_back_new_rims(state, sure, was_sure)
        np.testing.assert_array_equal(sure & (state != State.GUESSED), was_sure)
        admitted.append(was_sure)
    return np.array(admitted)


def left_of(column):
    return np.tile(np.arange(40) < column, (6, 1))


def test_a_rim_that_wavers_by_a_pixel_stops_blinking():
    admitted = through([left_of(20 + frame % 2) for frame in range(6)])
    assert (admitted == left_of(20)).all()


def test_a_rim_that_moves_costs_one_pixel_and_leaves_no_trail():
    admitted = through([left_of(column) for column in (5, 15, 25, 10)])
    assert admitted[:, 0].sum(1).tolist() == [5, 14, 24, 10]


def test_a_frame_of_another_size_starts_afresh():
    sure = left_of(20)
    assert (hold_back_new_rims(np.zeros(sure.shape, np.uint8), sure, np.zeros((3, 3), bool)) == sure).all()
