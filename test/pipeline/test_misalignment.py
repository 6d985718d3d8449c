"""A stream notices that its calibration is off, and is quiet while it is right."""

import math

import numpy as np
import pytest
from analytic import IDENTITY, Blocky, Panel, rolled
from films import BOX, POST, WALL, Film, panned
from rigs import BookRig

from adads_ros import Camera, Pipeline
from adads_ros.decoding.image_files import read_colour, read_depth
from adads_ros.settings_files import load_settings

SHELF = Panel(2.0, (220, 200, 60), x=(-1.0, -0.55), y=(-0.7, -0.1))
WAVED = Film(lambda t: (WALL, BOX, POST, SHELF), lambda t: panned(6 * math.sin(4 * t)))


def run(pipeline, film=WAVED, late_s=0.0, start_s=0.0, seconds=3):
    """At 5 Hz. Returns each frame's fault, and the last result."""
    faults = []
    for t in start_s + np.arange(5 * seconds) / 5:
        result = film.answer(pipeline, t, measured_at=t - late_s)
        faults.append(pipeline.misalignment and pipeline.misalignment.fault)
    return faults, result


def test_a_right_rig_is_within_a_pixel_or_two():
    faults, _ = run(pipeline := WAVED.pipeline(Blocky()))
    assert not any(faults)
    assert pipeline.misalignment.pixels < 2
    assert pipeline.misalignment.advice == ""


@pytest.mark.parametrize(("pose", "pixels"), [(panned(1.5), 7.5), (panned(10), 52), (rolled(7), 9)])
def test_a_wrong_pose_is_measured_and_named(pose, pixels):
    faults, _ = run(pipeline := WAVED.pipeline(Blocky(), pose))
    assert faults[-1] == "pose"
    assert pipeline.misalignment.pixels == pytest.approx(pixels, rel=0.35)
    assert "adads calibrate" in pipeline.misalignment.advice


@pytest.mark.parametrize("seed", [8, 14])
def test_zones_that_fit_elsewhere_by_chance_are_no_fault(seed):
    rig, rng = BookRig.numbered(seed), np.random.default_rng(0)
    pipeline = Pipeline.for_rig(rig.colour, rig.tof, rig.pose, Blocky())
    for t in np.arange(7) * 0.334:
        pipeline.process(rig._photograph(t, rng), rig.readings(t, rng), stamp_ns=10**12 + round(t * 1e9))
        assert not (pipeline.misalignment and pipeline.misalignment.fault)


def test_a_real_drones_zones_are_not_taken_for_a_wrong_clock(shared_data):
    folder = shared_data / "l5_flights/R0"
    zones, photographs = np.load(folder / "tof.npz"), sorted(folder.glob("*_rgb.jpg"))
    metres = np.where(np.isin(zones["status"], (5, 9)), zones["distance_mm"].clip(0) / np.float32(1000), np.nan)
    pipeline = Pipeline.for_rig(folder / "rgb.yaml", Camera.from_fov(8, 8, 45), None, Blocky(), folder / "pose.yaml")
    for path in photographs:
        stamp_ms = int(path.name[:7])
        nearest = np.abs(zones["stamp_ms"] + 33.0 - stamp_ms).argmin()
        pipeline.process(read_colour(path), metres[nearest], stamp_ns=stamp_ms * 10**6)
        assert not (pipeline.misalignment and pipeline.misalignment.fault)


def test_a_skew_that_shows_only_in_motion_is_named():
    assert run(WAVED.pipeline(Blocky()), late_s=0.06)[0][-1] == "clock"
    assert not any(run(WAVED.pipeline(Blocky()), Film(WAVED.panels), late_s=0.06)[0])


def test_a_knock_is_noticed_within_five_seconds_and_the_uncertainty_says_so():
    pipeline = WAVED.pipeline(Blocky())
    run(pipeline, seconds=5)
    knocked, covered = Film(WAVED.panels, lambda t: panned(6 * math.sin(4 * t) + 4)), []
    for t in 5 + np.arange(25) / 5:
        rgb, truth = WAVED.look(t)
        result = pipeline.process(rgb, knocked.readings(t), stamp_ns=10**12 + round(t * 1e9))
        covered.append(np.mean(np.abs(result.depth - truth) <= 2.1 * result.uncertainty))
    assert pipeline.misalignment.fault == "pose"
    assert covered[0] < 0.93 < 0.99 < covered[-1]
    pipeline.settings = pipeline.settings.updated({"tof.pose": panned(4)})
    assert pipeline.misalignment is None


@pytest.mark.parametrize("scene", ["darkness", "a bare wall"])
def test_views_without_outlines_say_nothing(scene):
    film = WAVED if scene == "darkness" else Film(lambda t: (WALL,), WAVED.pose)
    pipeline, rng = film.pipeline(Blocky(), IDENTITY), np.random.default_rng(0)
    for t in np.arange(8) / 2:
        rgb = rng.integers(0, 12, (240, 320, 3), np.uint8) if scene == "darkness" else film.look(t)[0]
        pipeline.process(rgb, film.readings(t) * rng.normal(1, 0.01, (60, 80)), stamp_ns=10**12 + round(t * 1e9))
    assert pipeline.misalignment is None


@pytest.mark.parametrize(("wrong", "faults"), [(False, {""}), (True, {"pose"})])
def test_a_real_rig(shared_data, wrong, faults):
    folder = shared_data / "kinect_rig"
    pose = IDENTITY if wrong else load_settings([folder / "pose.yaml"]).tof.pose
    pipeline, found = Pipeline.for_rig(folder / "rgb.yaml", folder / "tof.yaml", pose, Blocky()), []
    for second, path in enumerate(sorted(folder.glob("*_tof.png"))[::3], 1):
        pipeline.process(
            read_colour(path.with_name(f"{path.name[:4]}_rgb.jpg")), read_depth(path), stamp_ns=second * 10**9
        )
        found.append(pipeline.misalignment)
    assert {each.fault for each in found[4:]} == faults
