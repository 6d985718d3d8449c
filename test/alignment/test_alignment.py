"""A displacement is found where the outlines show one, and nowhere else."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from analytic import BOX, COLOUR, FLOOR, WALL, trace
from stills import rmse, sensed

from adads_ros import Camera, Pipeline, Settings, Upsampler
from adads_ros.alignment.displacement import find_alignment
from adads_ros.maps import warp

SIZE = 480, 360


def find_displacement(rgb, cells):
    return find_alignment(rgb, cells).displacement


def discs(seed=0):
    rng = np.random.default_rng(seed)
    rgb, depth = np.full((*SIZE[::-1], 3), 150, np.uint8), np.full(SIZE[::-1], 4, np.float32)
    for z in np.linspace(3.3, 1.2, 14):
        centre, radius = rng.integers(30, np.subtract(SIZE, 30)).tolist(), int(rng.integers(25, 60))
        cv2.circle(rgb, centre, radius, rng.integers(0, 256, 3).tolist(), -1)
        cv2.circle(depth, centre, radius, z, -1)
    return rgb, depth


def seen_with(depth, displacement):
    return warp.sample(depth, warp.pixels(*SIZE) + np.float32(displacement), cv2.INTER_NEAREST)


def at_pixels(found):
    return warp.to_pixels(found, *SIZE)[60:-60, 80:-80]


@pytest.mark.parametrize("shift", [(5, 0), (-3, 4), (7, -7)])
@pytest.mark.parametrize("ratio", [2, 8])
def test_a_shift_is_found_to_under_a_pixel(shift, ratio):
    rgb, depth = discs()
    found = find_displacement(rgb, sensed(seen_with(depth, shift), (360 // ratio, 480 // ratio), 0.005))
    assert np.linalg.norm(at_pixels(found) - shift, axis=2).mean() < 0.8


def test_a_displacement_may_vary_across_the_frame():
    rgb, depth = discs()
    x, y = np.moveaxis(warp.pixels(*SIZE) - np.divide(SIZE, 2), 2, 0)
    roll = np.dstack([4 - 0.02 * y, 0.02 * x])
    found = find_displacement(rgb, sensed(seen_with(depth, roll), (120, 160)))
    assert np.linalg.norm(at_pixels(found) - roll[60:-60, 80:-80], axis=2).mean() < 1.2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("look", ["right", "dark", "bare", "stripes", "shadows", "fattened", "far off"])
def test_nothing_moves_without_clear_evidence(look, seed):
    (rgb, depth), rng = discs(seed), np.random.default_rng(seed)
    if look == "dark":
        rgb = rng.normal(4, 2, rgb.shape).clip(0, 255).astype(np.uint8)
    elif look == "bare":
        rgb[:] = 150
    elif look == "stripes":
        rgb[:] = (60 + 130 * ((np.arange(SIZE[0]) + seed) // (4 + 3 * seed) % 2))[:, None]
    elif look == "shadows":
        rgb[seen_with(depth, (-6, -4)) < 0.97 * depth] //= 3
    elif look == "fattened":
        depth = cv2.erode(depth, np.ones((7, 7)))
    elif look == "far off":
        depth = seen_with(depth, (60, 45))
    assert find_displacement(rgb, sensed(depth, (45, 60), 0.005)) is None


def test_one_long_edge_with_a_shadow_beside_it_moves_nothing():
    rgb, depth = np.full((*SIZE[::-1], 3), 150, np.uint8), np.full(SIZE[::-1], 3, np.float32)
    rgb[:, :243], depth[:, :243], rgb[:, 243:249] = 135, 1, 110
    rgb[:, 249:] = 250
    assert find_displacement(rgb, sensed(depth, (45, 60))) is None


def test_the_answer_stays_with_the_colour_in_the_library_and_in_a_rig():
    (rgb, truth), camera = discs(), Camera.from_fov(*SIZE, 60)
    low = sensed(seen_with(truth, (-6, 5)), (45, 60), 0.003)
    aligned, plain = (Upsampler.load(backend="torch", align=align) for align in (True, False))
    assert rmse(aligned(rgb, low).depth, truth) < 0.6 * rmse(plain(rgb, low).depth, truth)
    on, off = (Pipeline.for_rig(camera, None, None, aligned, Settings(align=align)) for align in (True, False))
    assert rmse(on.process(rgb, low).depth, truth) < 0.6 * rmse(off.process(rgb, low).depth, truth)
    assert np.isfinite(on.process(rgb, sensed(seen_with(truth, (-3, 3)), (45, 60))).depth).all()


@pytest.mark.parametrize("cells", [(24, 32), (60, 80), (180, 240)])
@pytest.mark.parametrize("height_m", [0.15, 0.4, 1.0])
def test_a_floor_is_not_pulled_to_its_horizon(cells, height_m):
    depth, rgb = trace((WALL, BOX, replace(FLOOR, distance=height_m)), COLOUR)
    assert find_displacement(rgb, sensed(depth, cells, 0.003)) is None


def test_a_shift_that_is_likely_but_not_clear_moves_nothing_and_is_doubted():
    rgb, depth = np.full((*SIZE[::-1], 3), 150, np.uint8), np.full(SIZE[::-1], 3, np.float32)
    rgb[:, :240], depth[:, :240] = 40, 1
    sigma = np.full_like(depth, 0.01)
    right, moved = (find_alignment(rgb, sensed(seen_with(depth, (x, 0)), (45, 60))) for x in (0, -8))
    assert moved.displacement is None  # one edge cannot tell a shift from a shadow
    assert (moved.widened(sigma, depth)[:, 235:245] > 0.03 * depth[:, 235:245]).all()
    assert (moved.widened(sigma, depth)[:, :220] == 0.01).all()
    assert (right.widened(sigma, depth)[:, :238] == 0.01).all()


@pytest.mark.parametrize("lights", ["on", "off"])
def test_a_slope_that_may_be_displaced_is_doubted(lights):
    rgb, depth = discs()
    truth = depth * np.linspace(1, 2, SIZE[0], dtype=np.float32)
    rgb = rgb if lights == "on" else np.zeros_like(rgb)
    seen, sigma = seen_with(truth, (6, 0)), np.full_like(truth, 0.001)
    doubt = find_alignment(rgb, sensed(seen, (45, 60))).widened(sigma, seen)
    assert np.mean((np.abs(seen - truth) <= 2.2 * doubt)[depth == seen_with(depth, (6, 0))]) > 0.97
    assert (doubt <= 0.0101 * seen).all()


def test_outlines_that_agree_add_no_doubt():
    rgb, depth = discs()
    sigma = np.full_like(depth, 0.001)
    np.testing.assert_array_equal(find_alignment(rgb, sensed(depth, (45, 60))).widened(sigma, depth), sigma)
