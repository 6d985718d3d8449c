"""`Result.free`: only the ToF's evidence makes space free."""

from dataclasses import replace

import numpy as np
import pytest
from analytic import AWKWARD, COLOUR, IDENTITY, PLAIN, WALL, Blocky, Panel, Setup, rolled
from rooms import BLACK, random_room, still, xyz

from adads_ros import Camera, Pipeline
from adads_ros.pipeline.outputs import Outputs

ZONES, DENSE = Camera.from_fov(8, 8, 45), Camera.from_fov(80, 60, 60)
GREY = np.full((*COLOUR.shape, 3), 150, np.uint8)
SENSORS = pytest.mark.parametrize("tof", [ZONES, DENSE], ids=["zones", "dense"])


def free(tof, depth, trust=None, *, rgb=GREY, pose=IDENTITY, **settings):
    pipeline = Pipeline.for_rig(COLOUR, tof, pose, Blocky(), {"tof": settings})
    return xyz(pipeline.process(rgb, depth, trust).free)


def wall_with(tof, value, dtype=np.float32, wall=3.0):
    """The left half has the value."""
    depth = np.full(tof.shape, wall, dtype)
    depth[:, : tof.width // 2] = value
    return depth


def on_left(ends):
    return ends[ends[:, 0] < 0]


@SENSORS
def test_rays_end_just_short_of_a_wall_and_miss_no_voxel(tof):
    ends = free(tof, wall_with(tof, 3.0))
    assert 2.85 < ends[:, 2].min() <= ends[:, 2].max() < 2.97
    voxels = np.unique(np.floor(ends[:, :2] / 0.05), axis=0)
    assert len(voxels) == np.prod(np.ptp(voxels, axis=0) + 1)
    assert np.ptp(ends[:, 0] / ends[:, 2]) > 0.97 * tof.width / tof.fx


@SENSORS
@pytest.mark.parametrize("nothing", [0, np.nan])
def test_a_silent_cell_is_free_up_to_the_sure_range_and_by_default_not_at_all(tof, nothing):
    depth = wall_with(tof, nothing)
    assert not len(on_left(free(tof, depth)))
    ranges = np.linalg.norm(on_left(free(tof, depth, sure_range_m=1.5)), axis=1)
    assert len(ranges) > 1500
    assert 1.3 < ranges.min() <= ranges.max() <= 1.5


@SENSORS
def test_a_frame_that_is_all_silent_or_all_too_far_is_free(tof):
    assert free(tof, np.zeros(tof.shape), sure_range_m=1.5)[:, 2].min() > 1.1
    assert free(tof, np.full(tof.shape, np.inf), max_range_m=4)[:, 2].min() > 3.8
    assert not len(free(tof, np.zeros(tof.shape)))


@SENSORS
@pytest.mark.parametrize("far", [7.0, np.inf])
def test_a_reading_beyond_range_is_free_up_to_the_range(tof, far):
    z = on_left(free(tof, wall_with(tof, far), max_range_m=4))[:, 2]
    assert 3.8 < np.median(z) <= z.max() < 4


def test_without_a_stated_range_infinity_is_only_as_far_as_the_farthest_reading():
    assert free(DENSE, wall_with(DENSE, np.inf))[:, 2] == pytest.approx(2.88, abs=0.02)


@SENSORS
@pytest.mark.parametrize("value", [0, 3000])
def test_a_cell_that_fails_the_confidence_is_not_silent(tof, value):
    depth, confidence = wall_with(tof, value, np.uint16, 0), wall_with(tof, 0, np.uint8, 9)
    ends = free(tof, depth, confidence, sure_range_m=1.5, confidence="at_least")
    assert len(ends) > 1000
    assert not len(on_left(ends))


@SENSORS
@pytest.mark.parametrize("failed", [-np.inf, 0.01, -1, 65535, "masked"])
def test_nor_is_one_that_is_too_near_saturated_or_masked(tof, failed):
    depth = np.ma.masked_equal(wall_with(tof, 1, wall=0), 1) if failed == "masked" else wall_with(tof, failed, wall=0)
    ends = free(tof, depth, sure_range_m=1.5)
    assert len(ends) > 1000
    assert not len(on_left(ends))


def test_silence_follows_a_flip_and_an_enlargement():
    large = ZONES.resized(64, 64)
    ends = free(large, wall_with(large, 65535, np.uint16, 0), sure_range_m=1.5, flip="horizontal", enlargement=8)
    assert len(on_left(ends)) == len(ends) > 1000


def test_dropouts_stop_no_ray():
    depth = np.where(np.random.default_rng(0).random(DENSE.shape) < 0.03, 0, 3.0)
    assert len(free(DENSE, depth)) > 0.95 * len(free(DENSE, wall_with(DENSE, 3.0)))


@SENSORS
@pytest.mark.parametrize("behind", [3.0, np.inf, 0])
def test_no_ray_passes_through_or_beside_a_near_reading(tof, behind):
    depth = np.full(tof.shape, behind, float)
    depth[3, 4] = 0.8
    ends = free(tof, depth, sure_range_m=2, max_range_m=4)
    columns, rows = tof.project(*(ends[:, :2] / ends[:, 2:]).T)
    beside = np.maximum(np.abs(columns - 4), np.abs(rows - 3)) < max(1.45, 2 / tof.pixel_deg)
    assert 0.7 < ends[beside, 2].min() <= ends[beside, 2].max() < 0.8
    assert np.median(ends[:, 2]) > 1.7


def test_no_ray_passes_a_black_post_that_is_too_thin_to_silence_a_zone():
    room, rng = still(WALL, Panel(1.5, BLACK, x=(0.1, 0.16)), tof=ZONES), np.random.default_rng(0)
    depth = room.sense(rng)[0]
    assert (depth == 3).all()
    ends = free(ZONES, depth, rgb=room.photograph(rng), sure_range_m=0.5)
    beside = np.abs(ends[:, 0] / ends[:, 2] * 1.5 - 0.13) < 0.07
    assert 0.4 < ends[beside, 2].min() <= ends[beside, 2].max() <= 0.5
    assert np.mean(ends[:, 2] > 2.8) > 0.8


def passed_through(panels, ends):
    """Which rays cross a panel."""
    crossed = np.zeros(len(ends), bool)
    for panel in panels:
        with np.errstate(all="ignore"):
            share = panel.distance / (ends @ panel.normal)
            x, y = ends[:, :2].T * share
        crossed |= (share > 0) & (share < 1) & (x > panel.x[0]) & (x < panel.x[1]) & (y > panel.y[0]) & (y < panel.y[1])
    return crossed


@pytest.mark.parametrize("pose", [rolled(90, x=0.05), rolled(0, y=-0.04, z=0.03), rolled(180, x=-0.12, z=-0.03)])
def test_the_rays_are_empty_from_the_colour_camera_which_is_where_a_map_starts_them(pose):
    setup = replace(AWKWARD, pose=pose, panels=(WALL, Panel(0.35, x=(0.0, 0.03), y=(-0.03, 0.02))))
    ends = xyz(Pipeline.for_rig(setup.colour, setup.tof, None, Blocky(), setup.parameters())(setup.frame()).free)
    assert np.count_nonzero(ends[:, 2] > 2.5) > 300
    assert not passed_through(setup.panels, ends).any()


def test_in_random_rooms_no_ray_passes_through_what_is_two_cells_wide():
    rays = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        room = random_room(rng, ((8, 8), (16, 16), (80, 60)))
        ends = xyz(room.pipeline(Blocky()).process(room.photograph(rng), room.sense(rng)[0]).free)
        wide = [p for p in room.panels if min(p.x[1] - p.x[0], p.y[1] - p.y[0]) > 2 * p.distance / room.tof.fx]
        assert not passed_through(wide, ends).any(), seed
        rays += len(ends)
    assert rays > 25 * 2500


def test_the_topic_has_each_measurement_once_under_its_own_stamp():
    setup, outputs, sent = Setup(), Outputs(PLAIN), []
    pipeline = Pipeline.for_rig(setup.colour, setup.tof, IDENTITY, Blocky(), {"output.rate": "rgb"})
    for frame in range(6):
        result = pipeline.process(setup.rgb(), None if frame % 3 else setup.readings(), stamp_ns=(frame + 1) * 10**7)
        assert bool(len(result.free)) == (frame % 3 == 0)
        if frame:  # a node may be too busy for the pair's own colour frame
            sent += [message for _, message in outputs.of_result(result, ["free"])]
    assert [message.header.stamp.nanosec for message in sent] == [10**7, 4 * 10**7]
    assert [field.name for field in sent[0].fields] == ["x", "y", "z"]
    assert np.frombuffer(sent[0].data, np.float32).reshape(sent[0].width, 3)[:, 2].max() == pytest.approx(
        2.88, abs=0.02
    )
