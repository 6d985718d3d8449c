"""Depth at the colour camera's rate, against films whose truth is exact."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from analytic import PLAIN, Blocky, Panel
from films import BOX, POST, WALL, Film, panned, slid
from rooms import xyz

from adads_ros import Camera
from adads_ros.errors import AdadsError
from adads_ros.pipeline.intake import Frame

RGB_RATE = {"output.rate": "rgb"}
FILMS = {
    "turning": Film(pose=lambda t: panned(25 * t)),
    "sideways": Film(pose=lambda t: panned(0, x=0.5 * t)),
    "driving": Film(pose=lambda t: panned(5 * t, z=t)),
    "a box crosses": Film(lambda t: (WALL, slid(BOX, x=-0.5 * t), POST)),
    "a box comes": Film(lambda t: (WALL, slid(BOX, z=-t), POST), lambda t: panned(10 * t)),
}


def carried(film, t=0.1, **changes):
    pipeline = film.pipeline(Blocky(), **RGB_RATE, **changes)
    return film.answer(pipeline, 0, measured_at=0), film.answer(pipeline, t), film.look(t)[1]


def inside(mask, px=5):
    return cv2.erode(mask.view(np.uint8), np.ones((2 * px + 1,) * 2, np.uint8)) > 0


@pytest.mark.parametrize("name", FILMS)
def test_depth_and_outlines_go_with_the_image(name):
    first, result, truth = carried(FILMS[name])
    known, error = np.isfinite(result.depth), np.abs(result.depth / truth - 1)
    assert known.mean() > 0.88
    assert np.mean(error[known] > 0.02) < 0.25 * np.mean(np.abs(first.depth / truth - 1) > 0.02) + 0.005
    assert np.nanquantile(error[truth < 1.4], 0.9) < 0.02
    assert np.nanquantile(error[truth > 2], 0.9) < 0.005
    assert np.mean(np.abs(result.depth - truth)[known] <= 2 * result.uncertainty[known]) > 0.98
    assert not ((result.depth > 2.1) & (result.depth < 2.6)).any(), "an outline is blurred"
    assert np.array_equal(known, np.isfinite(result.uncertainty))


@pytest.mark.parametrize("name", FILMS)
def test_the_clouds_contract_holds(name):
    film = FILMS[name]
    _, result, truth = carried(film)
    x, y, z = xyz(result.cloud).T
    columns, rows = (np.rint(axis).astype(int) for axis in film.colour.project(x / z, y / z))
    seen = (columns >= 0) & (columns < 320) & (rows >= 0) & (rows < 240)
    nearest = cv2.erode(truth, np.ones((9, 9), np.uint8))[rows[seen], columns[seen]]
    assert np.mean(z[seen] < 0.9 * nearest) < 0.002, "points hang before what is there"
    assert np.count_nonzero(z < 1.4) > 0.8 * np.count_nonzero(truth < 1.4) / 16
    if name in ("turning", "driving"):
        assert np.count_nonzero(~seen) > 100, "what has left the view is lost"
    assert np.nanmean(np.abs(result.filtered / truth - 1) > 0.1) < 0.01


@pytest.mark.parametrize(
    "panels",
    [
        lambda t: (WALL, BOX, slid(Panel(1.0, (60, 70, 190), x=(0.6, 1.5)), x=-2 * t)),
        lambda t: (WALL, BOX, *[Panel(1.0, (100, 110, 130), x=(0.2, 0.4), y=(-0.1, 0.2))] * (t > 0)),
        lambda t: (WALL, Panel(2.0, (60, 70, 190), x=(0.0, 0.15), y=(-0.2, 0.2)), slid(BOX, x=-1.2 * t)),
    ],
    ids=["enters", "appears", "is uncovered"],
)
def test_what_the_tof_has_not_seen_has_no_depth(panels):
    film = Film(panels)
    _, result, truth = carried(film)
    new = inside((truth == 1) | (truth == 2), 1)
    assert new.sum() > 500
    assert np.isfinite(result.depth[new]).mean() < 0.02


def test_uncertainty_grows_with_age_until_nothing_is_given():
    film = Film()
    pipeline = film.pipeline(Blocky(), **RGB_RATE)
    with pytest.raises(AdadsError, match="no ToF frame has been answered"):
        film.answer(pipeline, 0)
    results = [film.answer(pipeline, 0, measured_at=0), *(film.answer(pipeline, t) for t in (0.1, 0.3, 0.5))]
    assert (np.diff([np.nanmedian(result.uncertainty) for result in results]) > 0.005).all()
    np.testing.assert_allclose(results[-1].depth, results[0].depth, rtol=1e-4)
    with pytest.raises(AdadsError, match=r"older than output\.max_carry_s"):
        film.answer(pipeline, 0.51)


def test_in_the_dark_an_outline_may_be_anywhere_near():
    film, pipeline = FILMS["turning"], FILMS["turning"].pipeline(Blocky(), **RGB_RATE)
    night = np.random.default_rng(0).integers(2, 7, (2, 240, 320, 3), np.uint8)
    pipeline.process(night[0], film.readings(0), stamp_ns=10**9)
    result = pipeline.process(night[1], None, stamp_ns=11 * 10**8)
    assert np.mean(np.abs(result.depth - film.look(0.1)[1]) > 2 * result.uncertainty) < 0.005


def test_a_change_of_exposure_is_no_change_of_scene():
    film, pipeline = FILMS["turning"], FILMS["turning"].pipeline(Blocky(), **RGB_RATE)
    film.answer(pipeline, 0, measured_at=0)
    darker = (film.look(0.03)[0] * 0.75).astype(np.uint8)
    assert pipeline.process(darker, None, stamp_ns=10**12 + 3 * 10**7).valid_fraction > 0.95


def test_a_gap_beyond_range_stays_open_and_moves():
    film = Film(lambda t: (replace(WALL, distance=9.0), BOX, POST), lambda t: panned(20 * t))
    _, result, truth = carried(film, **{"tof.max_range_m": 5.0})
    assert result.beyond_range[:, :290][inside(truth > 5, 8)[:, :290]].mean() > 0.95
    assert not result.beyond_range[inside(truth < 5, 3)].any()


@pytest.mark.parametrize("change", [{"output.scale": 0.5}, {"tof.scale": 2.0}, None])
def test_an_answer_is_not_carried_past_a_change(change):
    film, pipeline = Film(), Film().pipeline(Blocky(), **RGB_RATE)
    film.answer(pipeline, 0, measured_at=0)
    if change:
        pipeline.settings = pipeline.settings.updated(change)
    else:
        pipeline.stream = pipeline.stream.restarted()
    with pytest.raises(AdadsError, match="no ToF frame has been answered"):
        film.answer(pipeline, 0.03)


def test_a_pair_whose_stamps_differ_is_brought_to_the_colour_frames_time():
    film, wrong = Film(pose=lambda t: panned(60 * t), cells=(160, 120)), {}
    for rate in ("tof", "rgb"):
        pipeline, earlier = film.pipeline(Blocky(), align=False, **{"output.rate": rate}), film.frame(PLAIN, -1 / 30)
        pipeline.stream.prepare(Frame(earlier.rgb, None, earlier.rgb_info))
        result = pipeline(film.frame(PLAIN, 0, tof_t=-0.016))
        assert (result.scene.colour.stamp_ns, result.scene.skew_s) == (10**12, pytest.approx(-0.016))
        np.testing.assert_array_equal(result.scene.view.rgb, film.look(0)[0])
        wrong[rate] = np.mean(np.abs(result.depth / film.look(0)[1] - 1) > 0.1)
    assert wrong["rgb"] < 0.3 * wrong["tof"]


@pytest.mark.parametrize("size", [(16, 12), (100, 7), (333, 517)])
def test_any_size_is_carried(size):
    _, result, truth = carried(Film(colour=Camera.from_fov(*size, 60), cells=(8, 4)), 0.03)
    assert np.nanmedian(np.abs(result.depth / truth - 1)) < 0.01
