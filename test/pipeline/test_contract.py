"""What a robot acts on, through the whole stream and with the weights that ship."""

import math

import numpy as np
import pytest
import rooms
from analytic import PLAIN, Panel, rolled
from rooms import BLACK, still, xyz
from scipy import ndimage

from adads_ros import Camera, Pipeline, Upsampler
from adads_ros.decoding.image_files import read_colour, read_depth
from adads_ros.decoding.images import raw_pixels
from adads_ros.pipeline.outputs import Outputs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RED, BLUE, GREY = (200, 40, 30), (60, 90, 200), (170, 170, 160)
ZONES, FINE = Camera.from_fov(8, 8, 45), Camera.from_fov(80, 60, 65)


@pytest.fixture(scope="module")
def model():
    return Upsampler.load()


def answer(room, model, **changes):
    rng = np.random.default_rng(0)
    return room.pipeline(model, **changes).process(room.photograph(rng), room.sense(rng)[0])


def across(tof, first, count, z):
    """The x limits at depth z of `count` cells, from the `first` right of the centre."""
    return first * z / tof.fx, (first + count) * z / tof.fx


def middle_of(room, index, share=0.5):
    """The pixels in the middle of a panel's width, at eye level."""
    columns = np.flatnonzero(room.look(room.colour)[1][100] == index)
    cut = round(len(columns) * (1 - share) / 2)
    return np.s_[60:110, columns[cut] : columns[-1 - cut] + 1]


def test_random_rooms_lose_no_obstacle_and_invent_next_to_nothing(model):
    total = rooms.Verdict(*np.sum([rooms.numbered(seed, model)[1] for seed in range(20, 60)], axis=0))
    assert total.obstacles > 50
    assert total.lost == total.behind_black == 0
    assert total.phantoms < 0.001 * total.points


@pytest.mark.parametrize("tof", [ZONES, Camera.from_fov(32, 24, 65)])
@pytest.mark.parametrize("colour", [RED, BLUE])
@pytest.mark.parametrize("z", [1.2, 1.5, 1.9])
def test_a_low_box_between_the_floors_and_the_walls_depths_has_points(model, tof, colour, z):
    box = Panel(z, colour, x=(-0.25, 0.25), y=(0, 0.2))
    room = still(Panel(0.2, BLUE, normal=(0.0, 1.0, 0.0)), Panel(3.9), box, tof=tof)
    points = xyz(answer(room, model).cloud)
    assert np.count_nonzero((room.distances(points)[2] < 0.03) & (points[:, 1] < 0.17)) >= 2


@pytest.mark.parametrize("mixes", [False, True])
def test_a_post_one_cell_wide_between_a_near_thing_and_a_wall_has_points(model, mixes):
    post = Panel(2.5, BLUE, x=across(FINE, 0, 1, 2.5))
    room = still(Panel(6.0), Panel(1.0, RED, x=(-0.3, 0)), post, tof=FINE, mixes=mixes, noise=0.003)
    assert np.count_nonzero(room.distances(xyz(answer(room, model).cloud))[2] < 0.08) > 40


@pytest.mark.parametrize(("tof", "cells"), [(ZONES, 2), (ZONES, 1), (FINE, 4), (FINE.resized(320, 240), 12)])
@pytest.mark.parametrize("x_m", [0, 0.03])
def test_a_black_post_is_not_published_as_the_wall_behind_it(model, tof, cells, x_m):
    left, right = across(tof, 0, cells, 1.0)
    room = still(Panel(3.9), Panel(1.0, BLACK, x=(left + x_m, right + x_m)), tof=tof, pose=rolled(0, x=x_m))
    result, post = answer(room, model), middle_of(room, 1, 0.8)
    assert np.isnan(result.filtered[post]).all()
    assert not (result.uncertainty[post] < 1).any()


@pytest.mark.parametrize("tof", [ZONES, FINE])
@pytest.mark.parametrize(("width_m", "z", "behind"), [(0.58, 2.5, BLACK), (0.21, 1.0, BLUE), (0.21, 1.0, GREY)])
def test_a_gap_with_nothing_in_range_behind_it_stays_open(model, tof, width_m, z, behind):
    walls = Panel(z, x=(-math.inf, 0)), Panel(z, x=(width_m, math.inf))
    room = still(Panel(20.0, behind), *walls, tof=tof)
    result = answer(room, model)
    assert np.isnan(result.depth[middle_of(room, 0, 0.7)]).all()
    assert not ((result.cloud["x"] > 0.15 * width_m) & (result.cloud["x"] < 0.85 * width_m)).any()
    assert result.beyond_range[middle_of(room, 0)].all() == (behind != BLACK)


def test_a_pole_before_nothing_keeps_its_width_and_too_far_can_be_infinite(model):
    room = still(Panel(20.0), Panel(1.0, RED, x=across(ZONES, 0, 1, 1.0)), tof=ZONES)
    assert np.ptp(answer(room, model).cloud["x"]) < 1.1 / ZONES.fx
    for infinite, encoding, far in ((False, "32FC1", np.nan), (True, "32FC1", np.inf), (True, "16UC1", 0)):
        changes = {"output.infinite_beyond_range": infinite, "output.encoding": encoding}
        messages = dict(Outputs(PLAIN).of_result(answer(room, model, **changes)))
        for topic in ("depth/image", "depth/filtered"):
            too_far, outside = raw_pixels(messages[topic], topic)[120, [100, 2]]
            np.testing.assert_equal([too_far, outside], [far, 0 if far == 0 else np.nan])


@pytest.mark.parametrize(("near", "far"), [(0.3, 4.0), (0.2, 30.0)])
@pytest.mark.parametrize("width", [32, 80, 320])
def test_a_high_clean_step_stays_within_its_readings(model, near, far, width):
    box = Panel(near, RED, x=(-0.21 * near, 0.13 * near), y=(-0.17 * near, 0.2 * near))
    room = still(Panel(far), box, tof=FINE.resized(width, width * 3 // 4), mixes=True)
    result = answer(room, model, **{"tof.max_range_m": 60})
    assert near / 1.021 <= np.nanmin(result.depth) <= np.nanmax(result.depth) <= far * 1.021
    points = xyz(result.cloud)
    assert np.mean(room.distances(points).min(0) > 0.1 * points[:, 2]) < 0.002


def test_a_pole_half_a_cell_wide_is_about_where_it_was_read(model):
    room = still(Panel(8.0), Panel(0.5, RED, x=across(FINE, 0.2, 0.5, 0.5)), tof=FINE, mixes=True)
    result = answer(room, model, **{"tof.max_range_m": 60})
    assert 0.48 < np.nanmin(result.depth) < 0.6
    assert 0.48 < result.cloud["z"].min() < 0.56


def test_a_board_seen_by_a_tof_on_its_side_is_flat(model):
    board = Panel(0.6, RED, x=(-0.12, 0.1), y=(-0.1, 0.08))
    room = still(Panel(2.0), board, tof=Camera.from_fov(64, 64, 60), pose=rolled(90, x=0.08), mixes=True)
    depth = answer(room, model).depth[room.look(room.colour)[1] == 1]
    assert np.mean(np.abs(depth / 0.6 - 1) < 0.03) > 0.9


@pytest.mark.parametrize("width", [8, 80, 640])
def test_readings_outside_the_colour_cameras_view_are_in_the_cloud(model, width):
    room = still(Panel(3.0), Panel(1.0, RED, x=(0.8, 1.2)), tof=Camera.from_fov(width, width * 3 // 4, 100))
    points = xyz(answer(room, model).cloud)
    assert (room.distances(points)[1] < 0.03).sum() >= 6
    assert points[:, 0].min() < -3


@pytest.mark.parametrize("width", [40, 80, 320])
def test_a_hole_is_filled_by_angle_and_never_acted_on(model, width):
    room, rng = still(Panel(2.0), tof=Camera.from_fov(width, width * 3 // 4, 65)), np.random.default_rng(0)
    readings = room.sense(rng)[0]
    readings[:, width // 2 :] = np.nan
    result = room.pipeline(model).process(room.photograph(rng), readings)
    degrees = [(np.isfinite(each[120]).sum() - 160) * room.colour.pixel_deg for each in (result.depth, result.filtered)]
    assert degrees == pytest.approx([2.4, 0], abs=0.5)
    assert result.uncertainty[120, 168] > 5 * result.uncertainty[120, 100]


def test_a_real_frames_black_printer_is_doubted_and_its_junk_is_gone(model, shared_data):
    rgb, depth = read_colour(shared_data / "real_tof/phone_rgb.jpg"), read_depth(shared_data / "real_tof/phone_lr.png")
    dense = model(rgb, depth / 1000)
    assert dense.uncertainty[235, 480] > 0.15 * dense.depth[235, 480]
    assert dense.depth.max() < 3
    result = Pipeline.for_rig(Camera.from_fov(640, 480, 67), None, upsampler=model).process(rgb, depth)
    assert np.nanmax(result.depth) < 3
    assert result.cloud["z"].max() < 3


def test_a_dense_tof_that_blanks_its_outlines_gets_no_fringe(model):
    room = still(Panel(3.0), Panel(0.8, GREY, x=(-0.15, 0.1), y=(-0.1, 0.12)), tof=Camera.from_fov(240, 180, 65))
    rng = np.random.default_rng(0)
    readings = room.sense(rng)[0]
    readings[ndimage.morphological_gradient(np.nan_to_num(readings), 5) > 1] = np.nan
    depth = room.pipeline(model).process(room.photograph(rng), readings).depth
    assert np.mean(depth < 0.9) > 0.05
    assert np.mean((depth > 0.9) & (depth < 2.7)) < 1e-4


def test_a_black_thing_that_fills_most_of_the_view_is_not_looked_through(model):
    near = Panel(0.45, rooms.BLACK, x=(-0.2, 0.2), y=(-0.17, 0.17))
    room = still(Panel(4.0), near, tof=Camera.from_fov(240, 180, 65), pose=rolled(0, x=0.05))
    assert np.mean(np.isfinite(answer(room, model).filtered[room.look(room.colour)[1] == 1])) < 0.01


@pytest.mark.parametrize("side", [-1, 1])
def test_a_black_thing_that_leaves_the_tofs_view_is_not_looked_through_at_that_border(model, side):
    near = Panel(0.43, rooms.BLACK, x=tuple(sorted((-0.1 * side, side))), y=(-0.02, 1))
    room = still(Panel(5.0), near, tof=Camera.from_fov(240, 180, 55), pose=rolled(0, x=-0.04 * side, y=-0.04))
    black = ndimage.binary_erosion(room.look(room.colour)[1] == 1, iterations=3)
    assert np.isnan(answer(room, model).filtered[black]).all()


def test_a_black_thing_is_not_looked_through_in_the_rim_of_another_thing(model):
    box, black = Panel(0.95, GREY, x=(-0.36, -0.055), y=(-0.05, 0.15)), Panel(0.65, BLACK, x=(-0.06, 0.37))
    room = still(Panel(5.7), box, black, tof=Camera.from_fov(80, 60, 50), pose=rolled(0, x=-0.09, y=0.012), mixes=True)
    inside = ndimage.binary_erosion(room.look(room.colour)[1] == 2, iterations=3)
    assert np.isnan(answer(room, model).filtered[inside]).all()


def test_the_clouds_estimates_are_the_filtered_depths_pixels(model):
    result = answer(rooms.random_room(np.random.default_rng(3), [(80, 60)]), model)
    sampled = result.filtered[2::4, 2::4]
    kept = np.isfinite(result.filtered)
    np.testing.assert_array_equal(result.cloud["z"][: np.isfinite(sampled).sum()], sampled[np.isfinite(sampled)])
    np.testing.assert_array_equal(result.filtered[kept], result.depth[kept])
    assert 0.5 < kept.sum() / np.isfinite(result.depth).sum() < 1
