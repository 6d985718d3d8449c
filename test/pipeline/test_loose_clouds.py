"""Drivers that publish only an unorganised cloud."""

from dataclasses import replace

import encoders
import numpy as np
import pytest
from analytic import Blocky, Setup, assert_matches_scene, rolled

from adads_ros import Camera, Pipeline
from adads_ros.decoding.gridding import Gridder
from adads_ros.errors import AdadsError
from adads_ros.settings_files import load_settings

ARDUCAM = Camera(240, 180, 192.9, 191.3, 120.0, 90.0)


def points_of(camera, depth, share=0.8):
    points = np.dstack([*camera.rays, np.ones(camera.shape)]) * depth[..., None]
    return points[np.random.default_rng(0).random(camera.shape) < share].astype(np.float32)


@pytest.mark.parametrize("fov_deg", [55, 60, 64, 72])
@pytest.mark.parametrize("camera", [ARDUCAM, Camera.from_fov(100, 100, 66)])
def test_every_point_returns_to_its_own_cell_from_a_rough_field_of_view(camera, fov_deg):
    depth = np.random.default_rng(1).uniform(0.3, 4, camera.shape).astype(np.float32)
    points = points_of(camera, depth)
    cells, found = Gridder()(points, Camera.from_fov(*camera.size, fov_deg))
    assert found.matches(camera)
    assert np.isfinite(cells).sum() == len(points)
    np.testing.assert_array_equal(cells[np.isfinite(cells)], depth[np.isfinite(cells)])


def test_points_on_no_lattice_go_to_the_given_cells_and_the_nearest_wins():
    rng, camera = np.random.default_rng(0), Camera.from_fov(8, 6, 60)
    rays = np.column_stack([rng.uniform(-0.57, 0.57, 3000), rng.uniform(-0.42, 0.42, 3000), np.ones(3000)])
    cells, found = Gridder()(rays * np.where(rays[:, :1] < 0, rng.choice([1, 3], (3000, 1)), 3), camera)
    assert found == camera
    np.testing.assert_array_equal(cells, np.tile([1] * 4 + [3] * 4, (6, 1)))


def test_a_spinning_lidar_is_refused():
    angles = np.linspace(0, 2 * np.pi, 720)
    ring = np.column_stack([3 * np.cos(angles), 3 * np.sin(angles), np.full(720, 0.2)])
    with pytest.raises(AdadsError, match="spinning LiDAR"):
        Gridder()(ring, ARDUCAM)


def test_the_arducam_preset_gives_the_scenes_depth():
    setup = Setup(tof=ARDUCAM, pose=rolled(0, x=0.03))
    frame = replace(setup.frame(), tof=encoders.cloud(points_of(ARDUCAM, setup.readings(), 1)[None]), tof_info=None)
    settings = load_settings(["arducam"]).updated(setup.parameters())
    assert_matches_scene(Pipeline(settings, Blocky())(frame).depth, setup)
    with pytest.raises(AdadsError, match="its grid must be given"):
        Pipeline(settings.updated({"tof.width": 0}), Blocky())(frame)
