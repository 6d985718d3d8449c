"""A frame before the model: decoded, rectified and registered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adads_ros.alignment.misalignment import Misalignment
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.registration import DepthGrid
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.captures import ColourCapture, DepthCapture
from adads_ros.settings import Settings


@dataclass(frozen=True)
class ColourScene:
    """A colour frame. One that is no `Scene` has no ToF frame of its own."""

    settings: Settings
    colour: ColourCapture
    view: ColourView


@dataclass(frozen=True)
class Scene(ColourScene):
    tof: DepthCapture
    tof_ns: int
    """When it measured, by the colour camera's clock."""
    pair: ImagePair
    """With `output.rate: rgb`, its colour image has been brought to the ToF's time."""
    pair_ns: int
    """The moment that the pair's colour image shows."""
    misalignment: Misalignment | None
    """What the frames so far say of the calibration."""

    @cached_property
    def grid(self) -> DepthGrid:
        return self.pair.registration.grid()

    @property
    def grid_rgb(self) -> Array:
        """The part of the colour image that has the view of `grid`."""
        return np.ascontiguousarray(self.view.rgb[self.grid.window.slices])

    @property
    def skew_s(self) -> float:
        return (self.tof_ns - self.colour.stamp_ns) / 1e9

    @cached_property
    def lack(self) -> str:
        """Why the model has no reading to work with, or ""."""
        depth = self.tof.depth
        if self.pair.has_readings:
            return ""
        if np.isfinite(depth).any():
            return "no valid depth lies within the colour camera's view: if that lasts, check the ToF's pose"
        if (depth == -np.inf).any():
            return (
                "no valid depth, as the ToF reads under tof.min_range_m: if that lasts, uncover it or check tof.scale"
            )
        if (depth == np.inf).any():
            return "no valid depth, as the ToF reads beyond tof.max_range_m: if that lasts, check it and tof.scale"
        also = "" if self.settings.tof.confidence == "none" else " that passes tof.confidence_threshold"
        return f"no valid depth, as the ToF has no return{also}: if that lasts, check the sensor"
