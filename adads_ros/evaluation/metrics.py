"""Errors of depth against the truth."""

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array


def depth_errors(depth: Array, truth: Array) -> dict[str, float]:
    """RMSE and MAE in metres, and the share within a factor of 1.05, where both have a value."""
    both = np.isfinite(depth) & np.isfinite(truth) & (truth > 0)
    if not both.any():
        raise AdadsError("no pixel has both depth and truth")
    depth, truth = depth[both].astype(np.float64), truth[both].astype(np.float64)
    return {
        "rmse_m": float(np.sqrt(np.mean((depth - truth) ** 2))),
        "mae_m": float(np.mean(np.abs(depth - truth))),
        "delta_1.05": float(np.mean((depth < 1.05 * truth) & (truth < 1.05 * depth))),
    }
