"""`Result.free`: only the ToF's evidence makes space free."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from analytic import AWKWARD, COLOUR, FLOOR, IDENTITY, PLAIN, WALL, Blocky, Panel, Setup, rolled, rotation_of
from rooms import BLACK, random_room, still, xyz

from adads_ros import Camera, Pipeline
from adads_ros.maps import warp
from adads_ros.pipeline.outputs import Outputs

ZONES, DENSE = Camera.from_fov(8, 8, 45), Camera.from_fov(80, 60, 60)
GREY = np.full((*COLOUR.shape, 3), 150, np.uint8)
SENSORS = pytest.mark.parametrize("tof", [ZONES, DENSE], ids=["zones", "dense"])


def free(tof, depth, trust=None, *, rgb=GREY, **settings):
    """Without the shorter rays along the sides of the view, none of which may pass the others."""
    pipeline = Pipeline.for_rig(COLOUR, tof, IDENTITY, Blocky(), {"tof": settings})
    ends = xyz(pipeline.process(rgb, depth, trust).free)
    inside = tof.margin_px(*tof.project(*(ends[:, :2] / ends[:, 2:]).T)) > 0.02
    for half in (ends[:, 0] < 0, ends[:, 0] > 0):
        assert ends[half & ~inside, 2].max(initial=0) <= ends[half & inside, 2].max(initial=0)
    return ends[inside]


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
    assert free(DENSE, wall_with(DENSE, np.inf))[:, 2] == pytest.approx(2.94, abs=0.02)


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


def test_rays_come_close_to_the_floor_where_a_foot_leaves_its_mark():
    ends = free(DENSE, Setup(panels=(Panel(9.0), FLOOR), tof=DENSE).readings())
    above_m = 0.6 - ends[(ends[:, 2] > 1.5) & (ends[:, 2] < 3), 1]
    assert 0 < above_m.min() <= above_m.max() < 0.04


def test_dropouts_stop_no_ray():
    depth = np.where(np.random.default_rng(0).random(DENSE.shape) < 0.03, 0, 3.0)
    assert len(free(DENSE, depth)) > 0.95 * len(free(DENSE, wall_with(DENSE, 3.0)))


def test_discarded_mixed_pixels_stop_rays_at_the_near_surface_but_a_silent_cable_stops_them_altogether():
    tof = Camera.from_fov(160, 120, 60)
    depth = wall_with(tof, 1.0)
    depth[:, [80, 130]] = 0
    x, _, z = free(tof, depth).T
    columns = tof.project(x / z, 0 * z)[0]
    assert z[np.abs(columns - 80) < 4] == pytest.approx(0.98, abs=0.01)
    assert np.count_nonzero(np.abs(columns - 80) < 4) > 200
    assert not (np.abs(columns - 130) < 5).any()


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


def passed_through(panels, ends, tof, pose):
    """Which rays cross a panel, other than a sliver of it in the ToF's outermost cells."""
    crossed = np.zeros(len(ends), bool)
    for panel in panels:
        with np.errstate(all="ignore"):
            share = panel.distance / (ends @ panel.normal)
            x, y, z = ((ends * share[:, None] - pose[:3]) @ rotation_of(pose)).T
            share[~(tof.margin_px(*tof.project(x / z, y / z)) > 0.6)] = 0
            x, y = ends[:, :2].T * share
        crossed |= (share > 0) & (share < 1) & (x > panel.x[0]) & (x < panel.x[1]) & (y > panel.y[0]) & (y < panel.y[1])
    return crossed


@pytest.mark.parametrize("pose", [rolled(90, x=0.05), rolled(0, y=-0.04, z=0.03), rolled(180, x=-0.12, z=-0.03)])
def test_the_rays_are_empty_from_the_colour_camera_which_is_where_a_map_starts_them(pose):
    setup = replace(AWKWARD, pose=pose, panels=(WALL, Panel(0.35, x=(0.0, 0.03), y=(-0.03, 0.02))))
    ends = xyz(Pipeline.for_rig(setup.colour, setup.tof, None, Blocky(), setup.parameters())(setup.frame()).free)
    assert np.count_nonzero(ends[:, 2] > 2.5) > 300
    assert not passed_through(setup.panels, ends, setup.tof, pose).any()


def test_in_random_rooms_no_ray_passes_through_what_is_two_cells_wide():
    rays = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        room = random_room(rng, ((8, 8), (16, 16), (80, 60)))
        ends = xyz(room.pipeline(Blocky()).process(room.photograph(rng), room.sense(rng)[0]).free)
        wide = [p for p in room.panels if min(p.x[1] - p.x[0], p.y[1] - p.y[0]) > 2 * p.distance / room.tof.fx]
        assert not passed_through(wide, ends / 1.06, room.tof, room.pose).any(), seed  # a crease is no outline
        rays += len(ends)
    assert rays > 25 * 2500


@pytest.mark.parametrize(("sure_range_m", "most"), [(0.3, 0), (1.0, 0.005)])
def test_a_real_sensors_rays_stop_before_the_panel_that_it_flies_at(shared_data, sure_range_m, most):
    """Its zones fail on the panel now and then, and cannot be told from silent ones."""
    folder, through, rays = shared_data / "l5_panel", 0, 0
    pose = yaml.safe_load((folder / "pose.yaml").read_text())["tof"]["pose"]
    settings = ["vl53l5cx", {"tof.scale": 0.001, "tof.sure_range_m": sure_range_m}]
    pipeline = Pipeline.for_rig(folder / "rgb.yaml", ZONES, pose, Blocky(), settings)
    for path in sorted(folder.glob("*_gt.png")):
        zones, truth, parts = (cv2.imread(str(path).replace("_gt.", f"_{name}."), -1) for name in ("tof", "gt", "mask"))
        result = pipeline.process(cv2.imread(str(path).replace("_gt.", "_rgb.")), zones)
        x, y, z = xyz(result.free).T
        at = warp.coordinates(*result.scene.view.camera.project(x / z, y / z))
        panel_m = warp.take(np.float32(truth * (parts == 1) / 1000), at, 0)
        through, rays = through + np.count_nonzero((panel_m > 0) & (z > panel_m)), rays + np.count_nonzero(panel_m)
    assert rays > 140_000
    assert through / rays <= most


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
    z = np.frombuffer(sent[0].data, np.float32).reshape(sent[0].width, 3)[:, 2]
    assert z.max() == pytest.approx(2.94, abs=0.02)
