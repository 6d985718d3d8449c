"""What a robot may rely on in the cloud."""

from dataclasses import replace

import numpy as np
import pytest
from analytic import COLOUR, FLOOR, WALL, Blocky, Panel, Setup, rolled

from adads_ros.geometry.camera import Camera
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.pipeline.process import Pipeline, load_upsampler
from adads_ros.settings import Settings

POLE_M = 1.0
TOF = Camera.from_fov(40, 30, 65)
TOF_PIXEL_M = POLE_M / TOF.fx
HALL = Setup(panels=(replace(WALL, distance=8.0), replace(FLOOR, distance=0.4)), tof=TOF)


def pole_scene(left_px, colour, **options):
    pole = Panel(POLE_M, colour, x=(left_px * TOF_PIXEL_M, (left_px + 2) * TOF_PIXEL_M))
    return Setup(panels=(WALL, pole), tof=TOF, mixed=True, **options)


def cloud_of(setup, model, frame=None, **changes):
    pipeline = Pipeline(Settings().updated({**setup.parameters(), **changes}), model)
    return pipeline(frame or setup.frame()).cloud


def assert_pole_stands(cloud, setup):
    pole = cloud[np.abs(cloud["z"] / POLE_M - 1) < 0.05]
    heights = np.histogram(pole["y"], bins=10, range=(-0.4, 0.4))[0]
    assert heights.all()
    assert np.abs(pole["x"] - np.mean(setup.panels[1].x)).max() < 3 * TOF_PIXEL_M
    assert np.mean((cloud["z"] > 1.05 * POLE_M) & (cloud["z"] < 0.95 * WALL.distance)) < 0.002


@pytest.fixture(scope="module")
def model():
    return load_upsampler(Settings(threads=1, backend="torch"))


@pytest.mark.parametrize("pose", [rolled(0), rolled(15, x=0.04)])
@pytest.mark.parametrize("left_px", [2.0, 2.5, 2.8])
@pytest.mark.parametrize("look", ["red", "like the wall", "dark"])
def test_a_pole_two_tof_pixels_wide_stays_and_nothing_hangs_behind_it(model, look, left_px, pose):
    setup = pole_scene(left_px, (200, 40, 30) if look == "red" else WALL.colour, pose=pose)
    random = np.random.default_rng(0)
    rgb = random.integers(0, 6, (240, 320, 3), np.uint8) if look == "dark" else None
    noisy = setup.readings() * random.normal(1, 0.005, (30, 40)).astype(np.float32)
    assert_pole_stands(cloud_of(setup, model, setup.frame(rgb=rgb, readings=noisy)), setup)


@pytest.mark.parametrize("stride", [1, 4, 32])
@pytest.mark.parametrize(("depth_m", "doubt_m"), [(3.0, 0.01), (2.0, 1.0)])
def test_a_pole_stays_even_if_the_model_wipes_it_out_or_doubts_everything(depth_m, doubt_m, stride):
    def model(rgb, depth):
        return DepthEstimate(*(np.full(rgb.shape[:2], value, np.float32) for value in (depth_m, doubt_m)), 1, 0.1)

    setup = pole_scene(2.5, WALL.colour)
    assert_pole_stands(cloud_of(setup, model, **{"cloud.stride": stride}), setup)


def test_a_pole_stays_where_it_was_measured_if_the_model_brings_it_nearer():
    setup = pole_scene(2.5, WALL.colour)

    def model(rgb, depth):
        truth = setup.truth()
        return DepthEstimate(np.where(truth < 2, np.float32(0.9), truth), np.full_like(truth, 0.01), 1, 0.1)

    assert_pole_stands(cloud_of(setup, model), setup)


def test_a_users_model_may_answer_in_float64():
    def model(rgb, depth):
        estimate = Blocky()(rgb, depth)
        return replace(estimate, depth=estimate.depth.astype(float), uncertainty=estimate.uncertainty.astype(float))

    setup = pole_scene(2.5, WALL.colour, pose=rolled(15, x=0.04))
    np.testing.assert_array_equal(cloud_of(setup, model), cloud_of(setup, Blocky()))


def test_uncertain_estimates_are_dropped():
    def model(rgb, depth):
        estimate = Blocky()(rgb, depth)
        estimate.depth[:, :160], estimate.uncertainty[:, :160] = 2.95, 0.2
        return estimate

    setup = Setup(panels=(WALL,))
    np.testing.assert_allclose(cloud_of(setup, model)["z"], 3, rtol=1e-3)
    assert np.mean(cloud_of(setup, model, **{"cloud.max_relative_uncertainty": 0.1})["z"] < 2.96) > 0.45


def test_the_floor_and_the_background_stay_for_clearing(model):
    cloud = cloud_of(HALL, model)
    assert len(cloud) > 0.9 * COLOUR.width * COLOUR.height / 16
    floor = cloud[np.abs(cloud["y"] - 0.4) < 0.04]
    assert np.histogram(floor["z"], bins=[0.9, 1.5, 2, 3, 4, 6])[0].min() >= 30


def test_the_sensors_own_points_stand_in_for_a_doubted_strip_of_floor():
    def model(rgb, depth):
        truth = HALL.truth()
        return DepthEstimate(truth, np.where((truth > 4) & (truth < 6), truth, np.float32(0.01)), 1, 0.1)

    cloud = cloud_of(HALL, model)
    strip = cloud[(cloud["z"] > 4) & (cloud["z"] < 6)]
    assert len(strip) >= 30
    np.testing.assert_allclose(strip["y"], 0.4, atol=0.02)


def test_the_corner_between_floor_and_wall_is_not_taken_for_air():
    def perfect(rgb, depth):
        return DepthEstimate(HALL.truth(), HALL.truth() * np.float32(0.01), 1, 0.1)

    estimates = HALL.truth()[2::4, 2::4].ravel()
    np.testing.assert_array_equal(cloud_of(HALL, perfect)["z"][: estimates.size], estimates)
