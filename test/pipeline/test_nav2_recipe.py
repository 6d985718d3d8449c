"""The shipped Nav2 file, with the pipeline's clouds, in a costmap that follows Nav2's rules."""

import re
from pathlib import Path

import drives
import numpy as np
import pytest
import yaml
from analytic import Blocky
from costmap import CELL_M, COSTMAP, LAYER, Layer
from rooms import xyz

from adads_ros import Camera, Pipeline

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
    def __init__(self, camera_m, pitch_deg=0, layer=LAYER):
        self.layer, self._camera_m = Layer(layer), camera_m
        sin, cos = np.sin(np.radians(pitch_deg)), np.cos(np.radians(pitch_deg))
        self._axes = np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])
        self._pipeline = Pipeline.for_rig(COLOUR, None, None, Blocky())

    def look(self, x_m, corners):
        place = np.array([x_m, MIDDLE_M, self._camera_m])
        rgb, depth = seen(COLOUR, place, self._axes, corners)[1], seen(TOF, place, self._axes, corners)[0]
        result = self._pipeline.process(rgb, depth)
        clouds = {"/adads/points": result.cloud, "/adads/free": result.free}
        self.layer.update(place, {topic: xyz(cloud) @ self._axes + place for topic, cloud in clouds.items()})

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


SENSORS = pytest.mark.parametrize("sensor", [drives.ZONES, drives.DENSE], ids=["zones", "dense"])


def drive(kind, sensor, *arguments, hall=True):
    """The moments, and each one's result."""
    rng, settings = np.random.default_rng(1), {"tof.sure_range_m": sensor.sure_range_m}
    moments = kind(rng, hall, *arguments)
    pipeline = Pipeline.for_rig(drives.COLOUR, sensor.camera, drives.TOF_POSE, Blocky(), settings)
    return moments, drives.sensed(moments, sensor, pipeline, rng)


@SENSORS
def test_with_nothing_in_range_behind_a_person_only_the_free_rays_clear_them(sensor):
    moments, results = drive(drives.person, sensor, 0.55 * sensor.sure_range_m)
    stood, marking_range_m = drives.standing(moments), sensor.sure_range_m - 0.2
    spot = drives.middle_of(moments[stood].thing)
    maps = drives.mapped(moments, [(each.cloud, each.free) for each in results], marking_range_m)
    assert drives.holds(maps[stood], spot)
    assert not drives.holds(maps[-1], spot)
    assert len(maps[-1]) <= 2
    assert drives.holds(drives.mapped(moments, [(each.cloud,) * 2 for each in results], marking_range_m)[-1], spot)


@SENSORS
def test_silence_does_not_clear_a_low_box_that_has_left_the_view(sensor):
    moments, results = drive(drives.low_box, sensor)
    assert not moments[-1].shows_thing(sensor)
    assert drives.holds(drives.mapped(moments, [(each.cloud, each.free) for each in results])[-1], moments[-1].thing)


@pytest.mark.parametrize("hall", [False, True])
def test_a_black_post_stays_when_the_robot_has_backed_out_of_its_range(hall):
    moments, results = drive(drives.black_post, drives.ZONES, hall=hall)
    post, last = moments[-1].thing, moments[-1].in_map(results[-1].cloud)
    assert not drives.holds(last[last[:, 2] > 0.08, :2], post)
    assert drives.holds(drives.mapped(moments, [(each.cloud, each.free) for each in results])[-1], post)


def test_the_file_marks_only_from_the_points_and_clears_all_that_it_marks():
    marks, clears = (LAYER[name] for name in LAYER["observation_sources"].split())
    assert (marks["topic"], marks["marking"], marks["clearing"]) == ("/adads/points", True, False)
    assert (clears["topic"], clears["marking"], clears["clearing"]) == ("/adads/free", False, True)
    assert marks["obstacle_max_range"] < clears["raytrace_max_range"] <= COSTMAP["width"] / 2


def test_the_manuals_recipes_take_obstacles_from_the_points():
    page = (Path(__file__).parents[2] / "docs" / "avoiding-obstacles.md").read_text(encoding="utf-8")
    recipes = re.findall("```yaml(.*?)```", page, re.S)
    assert all(isinstance(yaml.safe_load(recipe), dict) for recipe in recipes)
    assert re.findall(r"topic: /adads/(\S+)", "".join(recipes)) == ["points", "points"]
