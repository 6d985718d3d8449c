"""Gauss-Newton, for a few unknowns of like size. SciPy's would add over a quarter to the install."""

from collections.abc import Callable

import numpy as np

from adads_ros.maps.arrays import Array

_TRIES, _SETTLED = 10, 0.01  # the second is a gain in the sum of squares


def least_squares(misfits: Callable[[Array], Array], jacobian: Callable[[Array], Array], count: int) -> Array:
    """From 0. A step that fits worse is halved."""
    best = np.zeros(count)
    left, step = misfits(best), None
    for _ in range(_TRIES):
        if step is None:
            slopes = jacobian(best)
            step = -np.linalg.solve(slopes.T @ slopes, slopes.T @ left)
        tried = misfits(best + step)
        gain = left @ left - tried @ tried
        best, left, step = (best + step, tried, None) if gain > 0 else (best, left, step / 2)
        if abs(gain) < _SETTLED:
            break
    return best
