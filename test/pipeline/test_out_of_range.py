"""Unknown, too near and too far are never a far surface, and a frame with nothing in range is an answer."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from analytic import BOX, COLOUR, PLAIN, WALL, Blocky, Panel, Setup, rolled
from rooms import BLACK, still

from adads_ros import Camera, Pipeline, Settings, State
from adads_ros.decoding.images import raw_pixels
from adads_ros.errors import AdadsError
from adads_ros.pipeline.outputs import BRING_UP_TOPICS, RESULT_TOPICS, Outputs
from adads_ros.trust.cloud import POINT

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TOF, FINE = Camera.from_fov(40, 30, 65), Camera.from_fov(80, 60, 65)
ANY_DOUBT = {"cloud.max_relative_uncertainty": 10}
PHOTO = Setup((WALL,)).rgb()
NOISE = np.random.default_rng(0).integers(0, 12, PHOTO.shape, np.uint8)
UNLIT = {
    "black": 0 * PHOTO,
    "noise": NOISE,
    "dim": PHOTO // 12 + NOISE,
    "in shade": np.where(np.arange(320)[:, None] < 60, PHOTO, NOISE),
    "blown out": np.full_like(PHOTO, 255),
}


def rig(tof=TOF, x_m=0.0, **changes):
    """`Blocky` fills every hole with the wall and is sure of it, so only the stream can leave one open."""
    return Pipeline.for_rig(COLOUR, tof, rolled(0, x=x_m), Blocky(), Settings().updated(changes))


def wall(tof=TOF):
    return np.full(tof.shape, 3, np.float32)


def points_in(result, columns):
    cloud = result.cloud
    at = COLOUR.project(cloud["x"] / cloud["z"], cloud["y"] / cloud["z"])[0]
    return np.count_nonzero((at >= columns.start) & (at <= columns.stop - 1))


@pytest.mark.parametrize("look", UNLIT)
@pytest.mark.parametrize(("width", "cells"), [(8, 1), (40, 1), (80, 2), (320, 2)])
def test_a_silent_post_stays_open_where_the_colour_could_not_show_it(look, width, cells):
    tof = TOF.resized(width, width * 3 // 4)
    readings, post = wall(tof), slice(160, 160 + cells * 320 // width)
    readings[:, width // 2 : width // 2 + cells] = np.nan
    result = rig(tof, **ANY_DOUBT).process(UNLIT[look], readings)
    assert (result.state[:, post] == State.NO_RETURN).all()
    assert np.isnan(result.depth[:, post]).all()
    assert points_in(result, post) == 0
    assert np.isfinite(result.filtered[:, :130]).all()


@pytest.mark.parametrize("slope", [0.3, -0.6, 1.7, -4])
def test_a_silent_cable_at_any_slant_stays_open_in_the_dark(slope):
    cable = cv2.line(np.zeros(FINE.shape, np.uint8), (20, 30 - int(20 * slope)), (60, 30 + int(20 * slope)), 1) > 0
    dropouts = np.random.default_rng(0).random(FINE.shape) < 0.03
    result = rig(FINE, **ANY_DOUBT).process(NOISE, np.where(cable | dropouts, np.float32(0), wall(FINE)))
    assert np.isnan(result.depth[2::4, 2::4][cable]).all()
    assert np.isfinite(result.filtered[2::4, 2::4][dropouts]).mean() > 0.7


@pytest.mark.parametrize("x_m", [-0.05, 0.03])
def test_the_wall_is_not_published_where_parallax_may_put_a_post_in_the_dark(x_m):
    room = still(WALL, Panel(0.6, BLACK, x=(0, 0.02)), tof=FINE, pose=rolled(0, x=x_m))
    result = rig(FINE, x_m, **ANY_DOUBT).process(NOISE, room.sense(np.random.default_rng(0))[0])
    assert np.isnan(result.filtered[room.look(COLOUR)[1] == 1]).all()
    assert np.isfinite(result.filtered).mean() > 0.8


def test_a_thin_silent_cable_hides_the_floor_in_the_dark_and_a_silent_outline_hides_nothing():
    floor, tof = Panel(0.5, normal=(0.0, 1.0, 0.0)), TOF.resized(320, 240)
    box, cable = Panel(1.5, x=(-0.7, -0.4)), Panel(0.6, BLACK, x=(0.1, 0.106))
    room = still(floor, WALL, box, cable, tof=tof, pose=rolled(0, x=0.04))
    readings, which = room.sense(np.random.default_rng(0))[0], room.look(COLOUR)[1]
    readings[:, :-1][np.abs(np.diff(np.log(readings))) > 0.1] = np.nan  # as a driver discards its mixed pixels
    result = rig(tof, 0.04, **ANY_DOUBT).process(NOISE, readings)
    assert np.isnan(result.filtered[which == 3]).all()
    assert np.isfinite(result.filtered[which == 2]).mean() > 0.75


def test_a_silent_post_in_the_walls_colour_is_only_a_guess():
    readings = wall(FINE)
    readings[:, 40:42] = np.nan
    result = rig(FINE, **ANY_DOUBT).process(PHOTO, readings)
    assert (result.state[:, 160:168] == State.GUESSED).all()
    assert np.isnan(result.filtered[:, 160:168]).all()


@pytest.mark.parametrize("rgb", [PHOTO, NOISE])
@pytest.mark.parametrize(("width", "share"), [(80, 0.05), (320, 0.2), (320, 0.8)])
def test_dropouts_are_filled_in_any_light(rgb, width, share):
    tof = TOF.resized(width, width * 3 // 4)
    readings = np.where(np.random.default_rng(0).random(tof.shape) < share, np.float32(0), wall(tof))
    result = rig(tof).process(rgb, readings)
    assert np.isfinite(result.filtered).mean() > 0.95
    assert np.mean(result.state == State.FILLED) == pytest.approx(share, rel=0.2)


@pytest.mark.parametrize("reading", [-np.inf, 0.15])
@pytest.mark.parametrize("columns", [1, 2, 12])
def test_too_near_is_never_filled(reading, columns):
    readings, near = wall(), slice(160, 160 + 8 * columns)
    readings[:, 20 : 20 + columns], readings[5, 5] = reading, reading
    changes = {"tof.min_range_m": 0.2, "output.fill_deg": 80, "output.infinite_beyond_range": True, **ANY_DOUBT}
    pipeline = rig(**changes)
    result = pipeline.process(PHOTO, readings)
    assert result.state.dtype == np.uint8
    np.testing.assert_array_equal(result.state == State.TOO_NEAR, np.kron(readings < 1, np.ones((8, 8))))
    np.testing.assert_array_equal(np.isnan(result.depth), result.state == State.TOO_NEAR)
    assert points_in(result, near) == 0
    assert not result.beyond_range.any()
    for topic, message in Outputs(PLAIN).of_result(result, ["depth/image", "depth/filtered"]):
        assert (raw_pixels(message, topic)[:, near] == -np.inf).all()


@pytest.mark.parametrize("behind_m", [3, 100])
def test_a_thing_that_is_too_near_hides_what_is_behind_it_from_the_colour_camera_too(behind_m):
    setup = Setup((replace(WALL, distance=behind_m), Panel(0.25, x=(0, 0.03))), TOF, rolled(0, x=0.04))
    result = rig(x_m=0.04, **{"tof.min_range_m": 0.3}, **ANY_DOUBT).process(setup.rgb(), setup.readings())
    assert set(result.state[setup.truth() < 1]) <= {State.TOO_NEAR, State.UNKNOWN, State.OUTSIDE_VIEW}
    assert (np.isfinite(result.filtered) | result.beyond_range).mean() > 0.65


def test_silence_beside_too_near_is_not_given_the_walls_depth():
    readings = wall(FINE)
    readings[:, 38:46], readings[:, 40:44] = np.nan, -np.inf
    assert np.isnan(rig(FINE).process(PHOTO, readings).depth[:, 156:180]).all()


@pytest.mark.parametrize("x_m", [0, 0.04])
@pytest.mark.parametrize(
    ("value", "state"),
    [
        (np.float32(np.inf), State.TOO_FAR),
        (np.float32(70), State.TOO_FAR),
        (np.float32(1000), State.TOO_FAR),
        (np.float32(np.nan), State.NO_RETURN),
        (np.uint16(0), State.NO_RETURN),
        (np.uint16(65535), State.NO_RETURN),
        (np.float32(-np.inf), State.TOO_NEAR),
        (np.uint16(10), State.TOO_NEAR),
        (np.float32(0.002), State.TOO_NEAR),
    ],
)
def test_every_topic_says_that_nothing_is_in_range(value, state, x_m):
    setup, warnings = Setup(tof=Camera.from_fov(8, 8, 45), pose=rolled(0, x=x_m)), []
    pipeline = Pipeline(Settings().updated(setup.parameters()), Blocky(), warnings.append)
    result, outputs = pipeline(setup.frame(readings=np.full((8, 8), value))), Outputs(PLAIN)
    assert set(np.unique(result.state)) == {state, State.OUTSIDE_VIEW}
    assert (result.state[30:210, 70:250] == state).all()
    messages = dict([*outputs.of_result(result), *outputs.of_scene(result.scene)])
    assert messages.keys() == RESULT_TOPICS.keys() | BRING_UP_TOPICS.keys()
    for topic in ("depth/image", "depth/filtered", "uncertainty/image", "tof/registered"):
        assert np.isnan(raw_pixels(messages[topic], topic)).all()
    assert not messages["depth/preview"].data.any()
    assert not messages["uncertainty/preview"].data.any()
    np.testing.assert_array_equal(messages["overlay"].data, setup.rgb().ravel() // 2)
    assert messages["points"].width == outputs.status(result, latency_s=0, dropped_frames=0).valid_fraction == 0
    assert ["no valid depth" in warning for warning in warnings] == [True]
    assert pipeline(setup.frame()).valid_fraction > 0.4


def test_a_frame_that_confidence_rejects_whole_is_an_answer():
    result = rig(**{"tof.confidence": "at_least"}).process(PHOTO, wall(), np.zeros(TOF.shape, np.uint8))
    assert (result.state == State.NO_RETURN).all()
    assert "tof.confidence_threshold" in result.scene.lack


def test_junk_alone_is_no_surface():
    readings = np.zeros(FINE.shape, np.float32)
    readings[0, :3] = 2, 11, 30
    assert len(rig(FINE).process(PHOTO, readings).cloud) == 0


def test_readings_that_the_colour_camera_cannot_see_are_still_in_the_cloud():
    readings = np.full(TOF.shape, np.inf, np.float32)
    readings[:, :3] = 1
    result = rig(Camera.from_fov(40, 30, 110)).process(PHOTO, readings)
    assert result.beyond_range.all()
    np.testing.assert_array_equal(result.cloud["z"], np.ones(90))


def test_a_hand_that_only_the_tof_sees_is_in_the_cloud():
    result = rig(x_m=0.06).process(PHOTO, np.full(TOF.shape, 0.025, np.float32))
    assert result.valid_fraction == 0
    np.testing.assert_allclose(result.cloud["z"], np.full(1200, 0.025))


@pytest.mark.parametrize(("width", "height"), [(0, 1), (0, 0), (1, 0)])
def test_an_empty_cloud_is_an_answer(width, height):
    setup = Setup()
    empty = {**vars(PLAIN.cloud(PLAIN.header(10**9, "tof"), np.empty(0, POINT))), "width": width, "height": height}
    frame = replace(setup.frame(), tof=SimpleNamespace(**empty))
    result = Pipeline(Settings().updated(setup.parameters()), Blocky())(frame)
    assert (result.state == State.NO_RETURN).all()


@pytest.mark.parametrize(("value", "state"), [(np.inf, State.TOO_FAR), (0, State.NO_RETURN), (0.01, State.TOO_NEAR)])
def test_an_empty_answer_replaces_the_one_that_is_carried(value, state):
    pipeline, setup = rig(x_m=0.02, **{"output.rate": "rgb"}), Setup(pose=rolled(0, x=0.02))
    pipeline.process(setup.rgb(), setup.readings(), stamp_ns=10**9)
    pipeline.process(setup.rgb(), np.full(TOF.shape, value, np.float32), stamp_ns=11 * 10**8)
    result = pipeline.process(np.roll(setup.rgb(), 2, 1), None, stamp_ns=1133 * 10**6)
    assert len(result.cloud) == result.valid_fraction == 0
    assert np.mean(result.state == state) > 0.8


def test_only_the_state_admits_a_depth_in_a_carried_frame_too():
    pipeline, setup = rig(x_m=0.04, **{"output.rate": "rgb"}), Setup(pose=rolled(0, x=0.04))
    readings = setup.readings()
    readings[:4], readings[-8:, :9], readings[12:15, 30:33] = np.inf, np.nan, -np.inf
    for step, depth in enumerate((readings, None)):
        result = pipeline.process(np.roll(setup.rgb(), 3 * step, 1), depth, stamp_ns=10**9 + step * 33 * 10**6)
        assert {State.MEASURED, State.TOO_FAR, State.TOO_NEAR, State.NO_RETURN} <= set(np.unique(result.state))
        np.testing.assert_array_equal(np.isfinite(result.depth), result.state <= State.OCCLUSION_SHADOW)
        np.testing.assert_array_equal(np.isfinite(result.depth), np.isfinite(result.uncertainty))
        assert (result.state[np.isfinite(result.filtered)] <= State.FILLED).all()


@pytest.mark.parametrize("far_m", [150, 500, 1000, 65504])
def test_a_box_before_a_simulators_far_plane_is_kept_and_may_leave(far_m):
    readings, pipeline = np.full(TOF.shape, far_m, np.float32), rig()
    readings[10:19, 14:26] = 0.6
    result = pipeline.process(PHOTO, readings)
    np.testing.assert_allclose(result.filtered[84:148, 116:204], 0.6)
    np.testing.assert_allclose(result.cloud["z"], 0.6)
    assert result.beyond_range.mean() > 0.88
    assert pipeline.process(PHOTO, np.full(TOF.shape, far_m, np.float32)).beyond_range.all()


def test_a_cell_with_a_reading_is_never_too_far_however_the_model_blurs_it():
    def blurring(rgb, cells):
        estimate = Blocky()(rgb, cells)
        return replace(estimate, depth=cv2.blur(estimate.depth, (21, 21)))

    readings = np.full(TOF.shape, np.inf, np.float32)
    readings[10:14, 14:18] = 0.6
    result = Pipeline.for_rig(COLOUR, TOF, rolled(0), blurring).process(NOISE, readings)
    assert set(result.state[80:112, 112:144].ravel()) == {State.MEASURED, State.UNKNOWN}


@pytest.mark.parametrize("panels", [(WALL,), (WALL, BOX), (replace(WALL, distance=1.0), replace(BOX, distance=0.6))])
def test_float_millimetres_are_refused_even_after_a_good_frame(panels):
    setup, pipeline = Setup(panels), rig()
    pipeline.process(PHOTO, setup.readings())
    with pytest.raises(AdadsError, match=r"wrong unit.*try 0\.001"):
        pipeline.process(PHOTO, 1000 * setup.readings())


def test_a_covered_sensor_is_not_blamed_on_a_scale_that_has_worked():
    pipeline = rig(**{"tof.scale": 0.001})
    pipeline.process(PHOTO, 1000 * wall())
    assert (pipeline.process(PHOTO, wall()).state == State.TOO_NEAR).all()


@pytest.mark.parametrize("limit", [0.05, 0.09, 0.6, 10])
def test_no_limit_on_the_uncertainty_admits_a_shadow_a_deep_hole_or_a_black_thing(limit):
    room = still(WALL, replace(BOX, distance=0.7), Panel(1.0, BLACK, x=(0.4, 0.45)), tof=FINE, pose=rolled(0, x=0.08))
    readings = room.sense(np.random.default_rng(0))[0]
    readings[:8] = np.nan
    result = rig(FINE, 0.08, **{"cloud.max_relative_uncertainty": limit}).process(
        room.photograph(np.random.default_rng(0)), readings
    )
    shadow = np.s_[60:160, 53:67]
    assert (result.state[shadow] == State.OCCLUSION_SHADOW).all()
    np.testing.assert_allclose(result.depth[shadow], 3, rtol=0.01)
    assert np.isfinite(result.depth[24, 100:200]).all()
    for withheld in (shadow, np.s_[:26], room.look(COLOUR)[1] == 2):
        assert np.isnan(result.filtered[withheld]).all()
    assert np.isfinite(result.filtered).mean() > 0.6
