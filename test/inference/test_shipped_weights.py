"""What the shipped model promises of its answers."""

import cv2
import numpy as np
import pytest
from stills import disc, rmse, sensed

from adads_ros.datasets.degradations import blur, downsample
from adads_ros.demo.motorcycle import motorcycle
from adads_ros.evaluation.baselines import bicubic
from adads_ros.maps.arrays import fill_holes

pytest.importorskip("skimage", reason="the demo extra is not installed")


@pytest.fixture(scope="module")
def photograph():
    still, truth = motorcycle()
    return still.rgb, truth


def paint(name):
    if name == "photograph":
        return cv2.resize(motorcycle()[0].rgb, (320, 240), interpolation=cv2.INTER_AREA)
    squares = (np.indices((240, 320)) // 21).sum(0) % 2
    return np.dstack([255 * squares] * 3).astype(np.uint8)


@pytest.mark.parametrize("name", ["chequerboard", "photograph"])
@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("slant", [0, 0.8])
@pytest.mark.parametrize("distance_m", [0.15, 2, 30])
def test_a_painted_wall_stays_flat(reference, distance_m, slant, noise, name):
    y, x = np.mgrid[-0.4:0.4:240j, -0.5:0.5:320j]
    truth = (distance_m / (1 + slant * (x + 0.3 * y))).astype(np.float32)
    depth = reference(paint(name), sensed(truth, (30, 40), noise)).depth
    assert np.mean(np.abs(depth / truth - 1) < 0.015) >= 0.99


@pytest.mark.parametrize("ratio", [4, 8, 16])
def test_a_real_scene_is_much_better_than_bicubic_and_knows_its_error(reference, photograph, ratio):
    rgb, truth = photograph
    low = sensed(fill_holes(truth)[0], (480 // ratio, 640 // ratio), noise=0.005)
    estimate = reference(rgb, low)
    assert rmse(estimate.depth, truth) < 0.8 * rmse(bicubic(rgb, low), truth)
    covered = (np.abs(estimate.depth - truth) <= 2 * estimate.uncertainty)[np.isfinite(truth)]
    assert 0.88 < covered.mean() < 0.99


def test_an_edge_lands_on_the_colour_edge(reference):
    rgb, truth = disc()
    wrong_side = (reference(rgb, sensed(truth, (15, 20))).depth < 1.5) != (truth < 1.5)
    outline = cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0.5
    assert wrong_side.sum() < 0.3 * outline.sum()


def test_a_still_scene_flickers_at_most_half_as_much_as_bicubic(reference, photograph):
    rgb, truth = photograph[0], fill_holes(photograph[1])[0]
    away_from_edges = cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, np.ones((17, 17))) < 0.05 * truth
    lows = [sensed(truth, (60, 80), noise=0.01, seed=seed) for seed in range(6)]
    ours = np.std([reference(rgb, low).depth for low in lows], 0)
    plain = np.std([bicubic(rgb, low) for low in lows], 0)
    assert ours[away_from_edges].mean() <= 0.5 * plain[away_from_edges].mean()


def test_the_timestep_rises_with_the_ratio_and_the_uncertainty_with_noise(reference, photograph):
    rgb, truth = photograph[0], fill_holes(photograph[1])[0]

    def answer(ratio, noise):
        return reference(rgb, sensed(truth, (480 // ratio, 640 // ratio), noise))

    clean, noisy, noisier = (answer(8, noise) for noise in (0, 0.01, 0.04))
    assert answer(4, 0).timestep < clean.timestep < answer(16, 0).timestep
    assert clean.timestep < noisy.timestep
    assert clean.uncertainty.mean() < noisy.uncertainty.mean() < noisier.uncertainty.mean()


def test_a_filled_hole_is_less_certain_than_a_measurement(reference):
    rgb, truth = disc()
    low = sensed(truth, (30, 40), noise=0.005)
    holed = low.copy()
    holed[10:18, 27:35] = 0
    inside = np.s_[80:144, 216:280]
    assert reference(rgb, holed).uncertainty[inside].mean() > 1.5 * reference(rgb, low).uncertainty[inside].mean()


def test_a_blurred_sensor_is_told_from_a_sharp_one(reference, photograph):
    rgb, truth = photograph[0], fill_holes(photograph[1])[0]
    sharp = downsample(truth, (30, 40))
    for low in (sharp, blur(sharp)):
        read_again = downsample(reference(rgb, low).depth, (30, 40))
        assert rmse(read_again, sharp) < 0.6 * rmse(blur(sharp), sharp)


def test_relief_that_only_a_clean_sensor_shows_survives(reference):
    folds = np.tile(2 + 0.01 * np.sin(np.arange(320) / 4), (240, 1)).astype(np.float32)
    depth = reference(np.full((240, 320, 3), 128, np.uint8), downsample(folds, (60, 80))).depth
    assert rmse(depth, folds) < 0.4 * folds.std()


def test_a_patch_of_false_returns_is_no_surface(reference):
    rng, wall = np.random.default_rng(0), np.full((240, 320), 3, np.float32)
    low = sensed(wall, (60, 80), noise=0.005)
    low[20:24, 30:34] = np.where(rng.random((4, 4)) < 0.8, rng.uniform(1, 2, (4, 4)), 3)
    estimate = reference(np.full((240, 320, 3), 128, np.uint8), low)
    believed = (estimate.depth < 2.7) & (estimate.support > 0.7)
    assert believed.sum() < 0.05 * 16**2


def test_a_black_thing_that_returned_nothing_is_doubted_and_a_dropout_is_not(reference):
    rgb, low = np.full((240, 320, 3), 160, np.uint8), sensed(np.full((240, 320), 3, np.float32), (30, 40), noise=0.005)
    rgb[:, 80:120], low[:, 10:15], low[15, 30] = 10, 0, 0
    estimate = reference(rgb, low)
    post, dropout = np.s_[:, 88:112], np.s_[120:128, 240:248]
    assert estimate.support[post].mean() < 0.9 < 0.99 < estimate.support[dropout].min()
    assert estimate.uncertainty[post].mean() > 5 * estimate.uncertainty[dropout].max()
