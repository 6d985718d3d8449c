"""The recipe in docs/launch.md, with the pipeline's clouds, in a costmap that follows Nav2's rules."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from analytic import Blocky
from costmap import CELL_M, Layer

from adads_ros import Camera, Pipeline

PAGE = (Path(__file__).parents[2] / "docs" / "launch.md").read_text(encoding="utf-8")
RECIPE = yaml.safe_load(re.search(r"## Nav2.*?```yaml(.*?)```", PAGE, re.S)[1])["local_costmap"]["local_costmap"]
LAYER = RECIPE["ros__parameters"][RECIPE["ros__parameters"]["plugins"][0]]
COLOUR, TOF = Camera.from_fov(320, 240, 65), Camera.from_fov(80, 60, 65)
FRONT_M, MIDDLE_M, WALL_M = 3.52, 4.01, 7.0


def box(height_m, front_m=FRONT_M):
    """Its two corners, with x ahead and z up."""
    return np.array([[front_m, MIDDLE_M - 0.15, 0], [front_m + 0.3, MIDDLE_M + 0.15, height_m]])


def seen(camera, place, axes, corners):
    """z and colour of the floor, a wall, and the box if there is one."""
    rays = np.dstack([*camera.rays, np.ones(camera.shape)]) @ axes
    with np.errstate(divide="ignore"):
        room = np.minimum((WALL_M - place[0]) / rays[..., 0], place[2] / (-rays[..., 2]).clip(0))
        crossings = (corners - place)[:, None, None] / rays
    enters, leaves = crossings.min(axis=0).max(axis=-1), crossings.max(axis=0).min(axis=-1)
    hit = (enters > 0) & (enters < leaves)
    return np.where(hit, enters, room).astype(np.float32), np.where(hit[..., None], (200, 40, 30), 160).astype(np.uint8)


class Robot:
    def __init__(self, camera_m, pitch_deg=0, layer=LAYER, model=None):
        self.layer, self._camera_m = Layer(layer), camera_m
        sin, cos = np.sin(np.radians(pitch_deg)), np.cos(np.radians(pitch_deg))
        self._axes = np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])
        self._pipeline = Pipeline.for_rig(COLOUR, None, None, model or Blocky())

    def look(self, x_m, corners):
        place = np.array([x_m, MIDDLE_M, self._camera_m])
        rgb, depth = seen(COLOUR, place, self._axes, corners)[1], seen(TOF, place, self._axes, corners)[0]
        cloud = self._pipeline.process(rgb, depth).cloud
        self.layer.update(place, np.column_stack([cloud[axis] for axis in "xyz"]) @ self._axes + place)

    def drive_up_to(self, corners):
        for gap_m in np.arange(2.0, 0.15, -0.15):
            self.look(FRONT_M - gap_m, corners)

    def blocked_m(self):
        """The width of what the map holds within a cell of the box's front."""
        front = int(FRONT_M / CELL_M)
        return self.layer.lethal[front - 1 : front + 2].any(axis=0).sum() * CELL_M


@pytest.mark.parametrize(("camera_m", "pitch_deg", "box_m"), [(0.32, 0, 0.11), (0.55, 15, 0.22), (1.45, 35, 0.15)])
def test_a_low_box_stays_after_it_has_dropped_below_the_view(camera_m, pitch_deg, box_m):
    robot = Robot(camera_m, pitch_deg)
    robot.drive_up_to(box(box_m))
    assert robot.blocked_m() >= 0.25


def test_a_flat_layer_would_lose_it():
    robot = Robot(0.32, layer=LAYER | {"plugin": "nav2_costmap_2d::ObstacleLayer"})
    robot.drive_up_to(box(0.11))
    assert robot.blocked_m() == 0


@pytest.mark.parametrize(("camera_m", "pitch_deg"), [(0.32, 0), (1.45, 20)])
def test_a_person_who_leaves_is_cleared_and_the_floor_is_never_marked(camera_m, pitch_deg):
    robot = Robot(camera_m, pitch_deg)
    robot.look(FRONT_M - 2, box(1.8))
    assert robot.blocked_m() >= 0.25
    robot.look(FRONT_M - 2, box(1.8, front_m=-5))
    assert not robot.layer.lethal.any()
