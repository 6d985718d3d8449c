"""The one input of `sharpen`: a colour image, a ToF's image of the same moment, and the rig that took them."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.registration import Registration
from adads_ros.geometry.rig import Rig
from adads_ros.maps.arrays import Array, resize_nearest

_USUAL_VIEW_DEG = 60  # along the longer side


@dataclass(frozen=True)
class ImagePair:
    view: ColourView
    depth: Array
    """z in metres, in all of the ToF's cells. NaN is no return, +Inf too far and -Inf too near."""
    rig: Rig

    @classmethod
    def of_one_view(cls, rgb: Array, depth: Array) -> "ImagePair":
        """Arrays that share a field of view, and come without a calibration."""
        rig = _shared_view(rgb.shape[1::-1], depth.shape[::-1])
        return cls(ColourView(rgb, rig.colour), depth, rig)

    @cached_property
    def registration(self) -> Registration:
        """By the calibration alone, so that a bad one shows."""
        return Registration.of(self.rig, self.depth)

    @cached_property
    def guide(self) -> Array:
        """The colour image as the ToF would see it, by that registration."""
        return self.registration.to_guide(self.view.rgb)

    @cached_property
    def cells(self) -> Array:
        """Those that have the guide's view, and no more of them than it has pixels."""
        cells, guide = self.depth[self.rig.cells.slices], self.rig.guide
        size = min(cells.shape[1], guide.width), min(cells.shape[0], guide.height)
        return np.ascontiguousarray(cells) if size == cells.shape[::-1] else resize_nearest(cells, *size)

    @cached_property
    def has_readings(self) -> bool:
        return bool(np.isfinite(self.cells).any())


@lru_cache(2)
def _shared_view(pixels: tuple[int, int], cells: tuple[int, int]) -> Rig:
    focal = max(pixels) / math.radians(_USUAL_VIEW_DEG)
    colour = Camera(*pixels, focal, focal, (pixels[0] - 1) / 2, (pixels[1] - 1) / 2)
    return Rig(colour.resized(*cells), colour, np.eye(4))
