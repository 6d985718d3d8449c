"""Carried depth where the image shows little: it is followed, doubted or withheld."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from analytic import PLAIN, Blocky, Panel
from films import START_NS, Film, panned, slid
from rooms import xyz

from adads_ros import Camera, State
from adads_ros.motion.flow import Thumbnail
from adads_ros.motion.texture import firmness
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.outputs import Outputs
from adads_ros.stamps import stamp_ns

SMALL = Camera.from_fov(160, 120, 60)
GREY, RED = (140, 150, 160), (200, 60, 40)
WALL = Panel(0.6, GREY)
OBLIQUE = Panel(0.7, GREY, normal=(0.6, 0.0, 0.8))


def plain(panels, pose=lambda t: panned(0), **more):
    return Film(panels, pose, SMALL, (40, 30), **{"grain": 0.0, "noise": 2.0, **more})


def carried(film, t, history=(-0.1, 0.0)):
    pipeline = film.pipeline(Blocky(), **{"output.rate": "rgb"})
    for each in history:
        film.answer(pipeline, each, measured_at=each)
    return film.answer(pipeline, t), film.look(t)[1]


def in_view(cloud):
    """The depths and the pixels of its points."""
    x, y, z = xyz(cloud).T
    columns, rows = (np.rint(axis).astype(int) for axis in SMALL.project(x / z, y / z))
    seen = SMALL.margin_px(columns, rows) > 0
    return z[seen], (rows[seen], columns[seen])


def driving(before, after):
    return lambda t: panned(0, z=t * (after if t > 0 else before))


def ahead(z):
    return lambda t: (replace(WALL, distance=z),)


MOVES = {
    "driving": plain(ahead(0.6), driving(1, 1)),
    "driving at a far wall": plain(ahead(2.0), driving(1, 1)),
    "driving fast": plain(ahead(1.5), driving(3, 3)),
    "starting": plain(ahead(0.6), driving(0, 1)),
    "stopping": plain(ahead(0.6), driving(1, 0)),
    "backing": plain(ahead(0.6), driving(-1, -1)),
    "reversing": plain(ahead(1.0), driving(-1, 1)),
    "in much noise": plain(ahead(0.6), driving(0, 1), noise=10.0),
    "in the dark": plain(lambda t: (replace(WALL, colour=(3, 3, 3)),), driving(1, 1)),
    "turning": plain(lambda t: (OBLIQUE,), lambda t: panned(90 * t)),
    "starting to turn": plain(lambda t: (OBLIQUE,), lambda t: panned(-70 * max(t, 0))),
    "sideways": plain(lambda t: (OBLIQUE,), lambda t: panned(0, x=t)),
    "towards one straight edge": plain(lambda t: (WALL, Panel(0.599, RED, x=(0.05, 9))), driving(0, 1)),
    "with the robot in view": plain(
        lambda t: (WALL, Panel(0.25 + max(t, 0), RED, x=(-0.06, 0.06), y=(0.04, 0.09))), driving(0, 1)
    ),
    "a card comes": plain(lambda t: (replace(WALL, distance=1.2), Panel(0.7 - t, RED, x=(-0.1, 0.1), y=(-0.1, 0.1)))),
    "an unseen card comes": plain(
        lambda t: (replace(WALL, distance=1.5), Panel(0.8 - 2 * t, GREY, x=(-0.2, 0.2), y=(-0.2, 0.2)))
    ),
    "past an unseen post": plain(
        lambda t: (replace(WALL, distance=3.0), Panel(1.5, GREY, x=(-0.2, 0.2))), lambda t: panned(60 * t)
    ),
}


@pytest.mark.parametrize("t", [1 / 30, 2 / 30])
@pytest.mark.parametrize("name", MOVES)
def test_motion_that_the_image_hides_is_within_two_deviations(name, t):
    result, truth = carried(MOVES[name], t)
    assert result.valid_fraction > 0.8
    assert np.mean(np.abs(result.depth - truth) > 2 * result.uncertainty) < 0.02
    z, pixels = in_view(result.cloud)
    assert np.count_nonzero(np.abs(z - truth[pixels]) > 2 * result.uncertainty[pixels]) <= 0.03 * z.size
    assert not (z > 1.1 * cv2.dilate(truth, np.ones((3, 3), np.uint8))[pixels]).any()


@pytest.mark.parametrize("history", [(0.0,), (-0.1, 0.0), (-0.12, -0.06, -0.04, -0.02, 0.0)])
def test_a_near_wall_is_not_left_in_the_cloud_where_it_was(history):
    result, truth = carried(MOVES["driving"], 2 / 30, history)
    assert (np.abs(result.depth - truth) < 2 * result.uncertainty).all()
    assert not len(result.cloud) and np.isnan(result.filtered).all()


@pytest.mark.parametrize(
    "film",
    [
        plain(ahead(2.0)),
        plain(ahead(0.6), driving(1, 1), grain=3.0),
        plain(lambda t: (WALL, Panel(0.599, RED, x=(-0.15, 0.1), y=(-0.1, 0.12))), driving(1, 1)),
    ],
    ids=["still", "patterned", "with a poster"],
)
def test_a_wall_that_can_be_placed_stays_in_the_cloud(film):
    result, truth = carried(film, 2 / 30)
    assert np.mean(np.abs(result.filtered / truth - 1) < 0.05) > 0.8


@pytest.mark.parametrize("pattern", ["speckle", "banding"])
def test_a_cameras_own_pattern_is_no_sign_of_standing_still(pattern):
    film, speckle = plain(ahead(0.6), driving(0, 1), noise=0.0), np.random.default_rng(0).normal(0, 4, (120, 160, 1))
    vignette = -2 * np.floor(20 * np.square(SMALL.rays).sum(0))[..., None]
    rgb = ({"speckle": speckle, "banding": vignette}[pattern] + GREY).astype(np.uint8)
    pipeline = film.pipeline(Blocky(), **{"output.rate": "rgb"})
    for t in (-0.1, 0.0, 0.06):
        result = pipeline.process(rgb, film.readings(t) if t <= 0 else None, stamp_ns=10**9 + round(t * 1e9))
    assert (np.abs(result.depth - 0.54) < 2 * result.uncertainty).all()


@pytest.mark.parametrize("degrees", [20, 35])
def test_the_stairs_of_a_slanted_edge_show_no_motion_along_it(degrees):
    along = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    grey = np.where(SMALL.rays[0] * along[1] > SMALL.rays[1] * along[0], 200, 40).astype(np.uint8)
    image = Thumbnail(np.dstack([grey] * 3))
    xx, xy, yy = firmness(image.grey, image.grey, np.zeros_like(image.coordinates))[:, 8:-8, 8:-8]
    assert (xx + yy).max() > 0.9
    assert np.max((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)) < 0.05


def test_a_change_of_exposure_before_a_poster_loses_nothing():
    film = plain(lambda t: (replace(WALL, distance=2.0), Panel(1.99, RED, x=(-0.5, 0.3), y=(-0.3, 0.4))))
    pipeline = film.pipeline(Blocky(), **{"output.rate": "rgb"})
    film.answer(pipeline, 0, measured_at=0)
    darker = (film.look(0.03)[0] * 0.8).astype(np.uint8)
    assert np.isfinite(pipeline.process(darker, None, stamp_ns=START_NS + 3 * 10**7).filtered).mean() > 0.95


def entering(colour, wall=2.5, edge=0.6, **more):
    return plain(lambda t: (Panel(wall, GREY), slid(Panel(1.0, colour, x=(edge, 9)), x=-3 * max(t, 0))), **more)


ENTRIES = {
    "red": entering(RED),
    "bluer": entering((140, 150, 240)),
    "a little redder": entering((155, 150, 160)),
    "a little greener": entering((140, 162, 160)),
    "as bright": entering((170, 135, 158)),
    "a little darker": entering((128, 138, 148)),
    "brighter, in a pattern": entering((175, 185, 195), grain=1.0),
    "bluer, in a pattern": entering((140, 150, 190), grain=1.0),
    "between two cells": entering(RED, edge=0.57),
    "thin": plain(lambda t: (Panel(2.5, GREY), *[Panel(1.0, (140, 150, 220), x=(0.1, 0.12))] * (t > 0))),
    "over most of the view": plain(lambda t: (Panel(2.5, GREY), *[Panel(1.0, (168, 180, 192), x=(-0.4, 9))] * (t > 0))),
    "over all of it": plain(lambda t: (Panel(2.5, GREY), *[Panel(1.0, (168, 180, 192))] * (t > 0))),
}


@pytest.mark.parametrize("t", [1 / 30, 2 / 30])
@pytest.mark.parametrize("name", ENTRIES)
def test_nothing_stays_behind_what_has_entered(name, t):
    result, truth = carried(ENTRIES[name], t)
    new = truth < 2
    assert new.sum() > 200
    assert not (result.filtered[new] > 1.2).any()
    assert np.mean(result.depth[new] > 1.2) < 0.1
    z, pixels = in_view(result.cloud)
    assert not (z[new[pixels]] > 1.2).any()
    assert np.isfinite(result.filtered[~new]).sum() >= 0.7 * (~new).sum()
    assert np.array_equal(np.isfinite(result.depth), result.state <= State.OCCLUSION_SHADOW)


@pytest.mark.parametrize("colour", [RED, (140, 150, 240)])
def test_open_space_is_not_kept_where_something_has_entered(colour):
    result, truth = carried(entering(colour, wall=70.0), 2 / 30)
    assert (result.state[truth < 2] == State.UNKNOWN).all()
    assert np.mean(result.state[truth > 2] == State.TOO_FAR) > 0.9
    assert not len(result.cloud)


def test_the_time_between_a_pairs_stamps_is_doubted_too():
    film = MOVES["driving"]
    pipeline, earlier = film.pipeline(Blocky(), **{"output.rate": "rgb"}), film.frame(PLAIN, -1 / 30)
    pipeline.stream.prepare(Frame(earlier.rgb, None, earlier.rgb_info))
    result = pipeline(film.frame(PLAIN, 0, tof_t=-0.03))
    assert (np.abs(result.depth - 0.6) < 2 * result.uncertainty).all()


@pytest.mark.parametrize("grain", [0.0, 3.0])
def test_a_live_stream_falls_back_on_measured_clouds_where_it_cannot_follow(grain):
    film = plain(lambda t: (replace(WALL, distance=8.0), Panel(0.6, GREY, x=(0.1, 0.2))), driving(1, 1), grain=grain)
    pipeline, outputs, ticks = film.pipeline(Blocky(), **{"output.rate": "rgb"}), Outputs(PLAIN), []
    for tick in range(2, 8):
        if tick % 3 == 2:  # the model is two frames late
            film.answer(pipeline, (tick - 2) / 30, measured_at=(tick - 2) / 30)
        result = film.answer(pipeline, tick / 30)
        for _, cloud in outputs.of_result(result, ["points"]):
            ticks.append(round((stamp_ns(cloud) - START_NS) * 30e-9))
            assert np.count_nonzero(xyz(result.to_act_on.cloud)[:, 2] < 1) > 50
            assert cloud.width == len(result.to_act_on.cloud)
    assert ticks == ([2, 3, 4, 5, 6, 7] if grain else [0, 3])
