"""Whether depth is z or distance along the ray. Read the wrong way, walls and floors are curved."""

from collections.abc import Iterable

import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array

_LEAST_CELLS, _MAX_CELLS_ACROSS = 12, 64
_FLAT, _CLEARLY = 0.02, 1.3  # the misfit of a patch that may be a plane, and how much worse a wrong reading must be
_LEAST_VOTES = 5


def looks_radial(ranges: Iterable[Array], camera: Camera) -> bool | None:
    """From frames as the sensor gave them. None unless four in five of their planes agree."""
    votes = [vote for frame in ranges for vote in _votes(frame, camera)]
    share = np.mean(votes) if len(votes) >= _LEAST_VOTES else 0.5
    return bool(share > 0.5) if abs(share - 0.5) >= 0.3 else None


def _votes(ranges: Array, camera: Camera) -> list[bool]:
    """For each patch that is a plane under one reading and clearly not under the other: is that the radial one?"""
    step, votes = max(camera.width // _MAX_CELLS_ACROSS, 1), []
    ranges, x, y, gain = (each[::step, ::step] for each in (ranges, *camera.rays, camera.z_per_range))
    height, width = ranges.shape
    for row, column in np.ndindex(5, 5):  # patches of a third of each side, overlapping by half
        patch = np.s_[
            row * height // 6 : (row + 2) * height // 6 + 1, column * width // 6 : (column + 2) * width // 6 + 1
        ]
        known = np.isfinite(ranges[patch] * gain[patch])
        if known.sum() < max(_LEAST_CELLS, 0.8 * known.size):
            continue
        plane = np.stack([x[patch][known], y[patch][known], np.ones(known.sum())], axis=1)
        as_z, as_radial = (_misfit(plane, 1 / z[patch][known]) for z in (ranges, ranges * gain))
        if min(as_z, as_radial) < _FLAT and max(as_z, as_radial) > _CLEARLY * min(as_z, as_radial):
            votes.append(as_radial < as_z)
    return votes


def _misfit(plane: Array, nearness: Array) -> float:
    return float(np.std(plane @ np.linalg.lstsq(plane, nearness, rcond=None)[0] / nearness))
