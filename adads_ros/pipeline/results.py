"""What a `Pipeline` makes of a frame. All that only some outputs need is worked out when it is first asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.registration import DepthGrid, Registration
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.captures import ColourCapture, DepthCapture
from adads_ros.pipeline.evidence import CarriedEvidence, Evidence
from adads_ros.pipeline.intake import Frame
from adads_ros.settings import CloudSettings, Settings
from adads_ros.trust import states
from adads_ros.trust.cloud import every, make_cloud
from adads_ros.trust.states import State


@dataclass(frozen=True)
class ColourScene:
    """A colour frame that has no ToF frame of its own."""

    settings: Settings
    colour: ColourCapture
    view: ColourView


@dataclass(frozen=True)
class Scene:
    """A frame before the model: its captures, the rectified colour image, and the map between that and the ToF."""

    settings: Settings
    colour: ColourCapture
    tof: DepthCapture
    view: ColourView
    registration: Registration
    """By the calibration alone, so that a bad one shows."""
    frame: Frame | None = None
    """The messages, if it came as messages."""
    taken: ColourScene | None = None
    """The colour frame as it was taken, if `view` has been brought to the ToF's time."""

    @cached_property
    def grid(self) -> DepthGrid:
        return self.registration.grid()

    @cached_property
    def tof_view(self) -> Array:
        """The colour image as the ToF would see it: the model's guide, before alignment."""
        return self.registration.to_guide(self.view.rgb)

    @cached_property
    def lack(self) -> str:
        """Why the model has no reading to work with, or ""."""
        depth = self.tof.depth
        if np.isfinite(self.registration.cells).any():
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

    @property
    def guide(self) -> Array:
        """The part of the colour image that guides `grid`."""
        return np.ascontiguousarray(self.view.rgb[self.grid.window.slices])

    @property
    def tof_ns(self) -> int:
        """When the ToF measured, by the colour camera's clock."""
        return self.tof.stamp_ns + round(self.settings.sync.offset_s * 1e9)

    @property
    def view_ns(self) -> int:
        """The moment that `view` shows."""
        return self.tof_ns if self.taken else self.colour.stamp_ns

    @property
    def skew_s(self) -> float:
        return (self.tof_ns - self.colour.stamp_ns) / 1e9


@dataclass(frozen=True)
class Result:
    """Maps of the size of `scene.view.rgb`, in metres, with NaN where there is no answer."""

    scene: Scene
    depth: Array
    uncertainty: Array
    timestep: int
    mean_sigma: float
    inference_s: float
    evidence: Evidence | CarriedEvidence

    @property
    def state(self) -> Array:
        """uint8: each pixel's `State`."""
        return self.evidence.state

    @property
    def beyond_range(self) -> Array:
        """True where there is no depth because the ToF says that it is too far."""
        return self.state == np.uint8(State.TOO_FAR)

    @property
    def valid_fraction(self) -> float:
        return np.count_nonzero(np.isfinite(self.depth)) / self.depth.size

    @cached_property
    def filtered(self) -> Array:
        """`depth` without the pixels that the cloud would leave out."""
        return self._trusted(every(1, self.scene.view.camera.shape), self.scene.settings.cloud)

    @cached_property
    def cloud(self) -> Array:
        """Points with the fields x, y, z, r, g and b, in the colour camera's optical frame."""
        return self.points(self.scene.settings.cloud)

    def points(self, settings: CloudSettings) -> Array:
        """The cloud under other settings."""
        view = self.scene.view
        trusted = self._trusted(every(settings.stride, view.camera.shape), settings)
        pitch_px = min(self.scene.registration.rig.pitch_px)
        return make_cloud(trusted, settings.stride, view, self.evidence.readings, pitch_px)

    def _trusted(self, pixels: tuple[slice, ...], settings: CloudSettings) -> Array:
        """The readings share the sensor's own bias, so that does not count against an estimate."""
        depth, limit = (
            self.depth[pixels],
            math.hypot(settings.max_relative_uncertainty, self.scene.settings.tof.accuracy),
        )
        certain = self.uncertainty[pixels] <= limit * depth
        vouched = self.evidence.vouches(self.scene.view.camera.indices[pixels])
        return np.where(states.may_be_acted_on(self.state[pixels]) & certain & vouched, depth, np.float32(np.nan))
