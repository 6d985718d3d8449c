"""How much of the ToF's view something has been waved over, so that a person knows when to stop."""

from dataclasses import dataclass

import numpy as np

from adads_ros.extrinsics.waving.changes import Zones
from adads_ros.maps.arrays import Array, resize_nearest

_SHOWN_ACROSS = 8
_LEAST_CROSSINGS, _LEAST_SHARE, _LEAST_RATIO, _LEAST_S = 4, 0.85, 1.6, 10
_BLOCKED_M = 0.6  # a background this near leaves no room for a book


def shown_zones(depth: Array) -> Array:
    return resize_nearest(depth, *(min(side, _SHOWN_ACROSS) for side in depth.shape[::-1]))


@dataclass(frozen=True)
class Coverage:
    crossings: Array
    """How often an edge has passed each zone. Infinite for one that is blocked."""
    nearest_m: float
    farthest_m: float
    seconds: float
    """In which something moved."""

    @classmethod
    def of(cls, times_s: Array, depths: Array) -> "Coverage":
        """Only what stays for two frames counts, since zones flicker."""
        zones = Zones.of(depths)
        near, empty = (each[1:] & each[:-1] for each in (zones.near, zones.empty))
        crossed = (near[2:] & empty[:-2]) | (empty[2:] & near[:-2])
        crossings = np.where(zones.background < _BLOCKED_M, np.inf, crossed.sum(0))
        if not (moving := crossed.any((1, 2))).any():
            return cls(crossings, np.nan, np.nan, 0)
        nearest = np.where(zones.near, zones.depth, np.inf).min((1, 2))
        near_m, far_m = np.quantile(nearest[np.isfinite(nearest)], (0.1, 0.9))
        return cls(crossings, near_m, far_m, len(np.unique(times_s[2:-1][moving] // 0.5)) / 2)

    @property
    def is_enough(self) -> bool:
        return not self._wanted

    @property
    def lines(self) -> list[str]:
        """Always as many, so that they can be drawn over."""
        marks = np.where(self.crossings >= _LEAST_CROSSINGS, "##", np.where(self.crossings > 0, "++", ".."))
        distances = f"{self.nearest_m:.2f} to {self.farthest_m:.2f} m" if self.seconds else "none yet"
        return [
            *(" ".join(row) for row in marks),
            f"zones: {self._share:.0%} covered (##)   distances: {distances}   moving: {self.seconds:.0f} s",
            self._wanted or "That is enough.",
        ]

    @property
    def _share(self) -> float:
        return float(np.mean(self.crossings >= _LEAST_CROSSINGS))

    @property
    def _wanted(self) -> str:
        if self._share < _LEAST_SHARE:
            return "Keep the rig still, and move a book over the zones that are not covered."
        if not self.farthest_m >= _LEAST_RATIO * self.nearest_m:
            return "Now move it both nearer and farther, from 0.4 to 1.2 m."
        return "Keep moving it." if self.seconds < _LEAST_S else ""
