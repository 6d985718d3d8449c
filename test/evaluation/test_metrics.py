"""Metrics and baselines on cases whose answers are known."""

import cv2
import numpy as np
import pytest
from frame_folders import block_means, scene

from adads_ros.errors import AdadsError
from adads_ros.evaluation import baselines, metrics


def test_eq_16_counts_only_pixels_with_both_values():
    truth = np.array([[2, 2, 2, 2, np.nan, 0, np.inf, 2]])
    depth = np.array([[2.09, 1.91, 1.9, 2.3, 5, 5, 5, np.nan]])
    expected = {
        "rmse_m": (0.1162 / 4) ** 0.5,
        "mae_m": 0.145,
        "delta_1.05": 0.5,
        "floating": 0.5,
        "within_2_sigma": 0.75,
    }
    depth[0, 2] -= 1e-9  # clear of the threshold for floating
    assert metrics.scores(depth, truth, np.full(truth.shape, 0.06)) == pytest.approx(expected)
    with pytest.raises(AdadsError, match="no pixel"):
        metrics.scores(depth[:, 4:], truth[:, 4:])


def test_a_moved_edge_does_not_float_but_a_ramp_does():
    truth = np.repeat([[1.0, 3.0]], 10, axis=1)
    assert metrics.floating(np.repeat([[1.0, 3.0]], [12, 8], axis=1), truth) == 0
    assert metrics.floating(np.repeat([[1.0, 3.0]], [13, 7], axis=1), truth) == 1 / 20
    assert metrics.floating(np.repeat([[1.0, 2.0, 3.0]], [9, 2, 9], axis=1), truth) == 2 / 20


@pytest.mark.skipif(not hasattr(cv2, "ximgproc"), reason="OpenCV has no contrib modules")
def test_the_classical_filter_beats_bicubic_on_a_coloured_edge_and_both_fill_holes(monkeypatch):
    rgb, truth = scene(0, 96, 128)
    low = block_means(truth, 8)
    low[0, 0] = np.nan
    plain, guided = (method(rgb, low) for method in (baselines.bicubic, baselines.classical))
    assert np.isfinite([plain, guided]).all()
    assert metrics.depth_errors(guided, truth)["rmse_m"] < 0.7 * metrics.depth_errors(plain, truth)["rmse_m"]
    monkeypatch.delattr(cv2, "ximgproc")
    with pytest.raises(AdadsError, match="opencv-contrib"):
        baselines.classical(rgb, low)
