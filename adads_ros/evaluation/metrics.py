"""Errors of depth against the truth. A pixel counts only where both have a value."""

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array

FLOATING_SHARE = 0.05
FLOATING_REACH_PX = 2


def scores(depth: Array, truth: Array, sigma: Array | None = None) -> dict[str, float]:
    """Every metric, by the name that tables and JSON give it."""
    figures = {**depth_errors(depth, truth), "floating": floating(depth, truth)}
    return figures if sigma is None else {**figures, "within_2_sigma": within_two_sigma(depth, sigma, truth)}


def depth_errors(depth: Array, truth: Array) -> dict[str, float]:
    """Eq. 16: RMSE and MAE in metres, and the share within a factor of 1.05."""
    both = _comparable(depth, truth)
    depth, truth = depth[both].astype(np.float64), truth[both].astype(np.float64)
    return {
        "rmse_m": float(np.sqrt(np.mean((depth - truth) ** 2))),
        "mae_m": float(np.mean(np.abs(depth - truth))),
        "delta_1.05": float(np.mean((depth < 1.05 * truth) & (truth < 1.05 * depth))),
    }


def floating(depth: Array, truth: Array) -> float:
    """The share of points in mid-air: more than 5% from every true depth within two pixels."""
    both = _comparable(depth, truth)
    padded = np.pad(np.where(np.isfinite(truth), truth, np.nan), FLOATING_REACH_PX, constant_values=np.nan)
    supported = np.zeros(truth.shape, bool)
    for y, x in np.ndindex(2 * FLOATING_REACH_PX + 1, 2 * FLOATING_REACH_PX + 1):
        near = padded[y : y + truth.shape[0], x : x + truth.shape[1]]
        supported |= np.abs(depth - near) < FLOATING_SHARE * near
    return float(np.mean(~supported[both]))


def within_two_sigma(depth: Array, sigma: Array, truth: Array) -> float:
    """The share of errors that twice the uncertainty covers. About 0.95 is honest."""
    both = _comparable(depth, truth)
    return float(np.mean(np.abs(depth[both] - truth[both]) <= 2 * sigma[both]))


def _comparable(depth: Array, truth: Array) -> Array:
    both = np.isfinite(depth) & np.isfinite(truth) & (truth > 0)
    if not both.any():
        raise AdadsError("no pixel has both depth and truth")
    return both
