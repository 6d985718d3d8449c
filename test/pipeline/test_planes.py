"""A plane that goes in comes out smooth, and a step stays a step."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from analytic import AWKWARD, Blocky, Panel, Setup, rolled
from normals import normal_errors_deg

from adads_ros import Camera, Pipeline, Settings, State
from adads_ros.geometry.registration import Registration
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.maps import warp
from adads_ros.maps.resampling import smoothed

SLANTED, GRAZING = Panel(1.2, normal=(0.36, 0.48, 0.8)), Panel(0.15, normal=(0.0, 1.0, 0.0))
AZURE = Setup(
    tof=Camera.from_matrix(
        640,
        576,
        [504.6076, 0, 332.7811, 0, 504.7325, 348.8297, 0, 0, 1],
        [0.5479398, -0.0209714, 2.06e-05, -7.21e-05, -0.0026522, 0.8896791, 0.0861302, -0.0139104],
        "rational_polynomial",
    ),
    pose=(-0.032083, -0.002205, 0.003884, -0.04312, -0.000249, -0.000581, 0.99907),
    colour=Camera(1280, 720, 611.7953, 611.927, 639.3043, 365.8529),
)
RIGS = {
    "an Azure Kinect": AZURE,
    "rolled and distorted": AWKWARD,
    "turned aside": Setup(tof=Camera.from_fov(120, 90, 55), pose=(0.04, 0, 0, 0, 0.1, 0, 0.995)),
    "on its side": Setup(tof=Camera.from_fov(80, 60, 55), pose=rolled(87, y=0.05)),
}


class Even(Blocky):
    """Interpolates nearness, which is exact on a plane."""

    def __call__(self, rgb, depth):
        z = 1 / cv2.resize(1 / depth, rgb.shape[1::-1])
        return DepthEstimate(z, z * np.float32(0.005), 7, 0.25)


@pytest.mark.parametrize("name", RIGS)
def test_a_plane_is_thrown_back_smooth(name):
    setup = replace(RIGS[name], panels=(SLANTED,))
    depth = Pipeline(Settings().updated(setup.parameters()), Even())(setup.frame()).depth
    assert np.isfinite(depth).mean() > 0.3
    assert np.nanpercentile(normal_errors_deg(depth, setup.colour, SLANTED.normal), 95) < 2


def test_a_table_at_a_grazing_angle_is_smooth_too():
    setup = replace(RIGS["turned aside"], panels=(Panel(3.0), GRAZING))
    depth = Pipeline(Settings().updated(setup.parameters()), Even())(setup.frame()).depth
    rows = np.diff(1 / depth[175:205, 140:220], axis=0)
    assert np.abs(rows / np.median(rows) - 1).max() < 0.2


def test_a_steep_floor_before_a_coarse_sensor_casts_no_shadow():
    setup = Setup(panels=(Panel(7.0), GRAZING), tof=Camera.from_fov(8, 8, 45), pose=rolled(0, x=0.05, y=-0.02))
    state = Pipeline(Settings().updated(setup.parameters()), Even())(setup.frame()).state
    assert np.mean(state == State.OCCLUSION_SHADOW) < 0.003


def test_nothing_leaves_its_surface_at_a_step_or_a_hole():
    depth = np.ones((20, 20), np.float32)
    depth[:, 7:], depth[12:15, 12:15] = 1.06, np.nan
    places = np.random.default_rng(0).uniform(0, 19, (5000, 2)).astype(np.float32)
    nearest = warp.take(depth, places, 0)
    np.testing.assert_allclose(smoothed(nearest.copy(), depth, places), nearest, rtol=0.013)


def test_a_map_needs_no_reading():
    scene = Pipeline(Settings().updated(AWKWARD.parameters()), Even()).stream.prepare(AWKWARD.frame())
    rig = scene.pair.rig
    empty = Registration.of(rig, np.full(rig.tof.shape, -np.inf, np.float32))
    assert empty.to_guide(scene.view.rgb).shape == scene.pair.guide.shape
    assert np.isnan(empty.to_colour(np.full(rig.guide.shape, np.nan, np.float32)).depth).all()
    assert np.isnan(empty.grid().depth).all()
