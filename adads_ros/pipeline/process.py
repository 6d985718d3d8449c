"""One frame's path, from its messages to depth and uncertainty."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.pipeline.geometry import CalibrationSource, tof_pose
from adads_ros.pipeline.intake import Frame
from adads_ros.sensor import coverage, images, readings
from adads_ros.sensor.arrays import Array
from adads_ros.sensor.calibration import Calibration
from adads_ros.sensor.camera import Camera, Window, z_per_range
from adads_ros.sensor.cloud import make_cloud
from adads_ros.sensor.rectification import ColourView, rectify
from adads_ros.sensor.registration import DepthGrid, register
from adads_ros.sensor.rig import rig_for
from adads_ros.settings import Settings

Model = Callable[[Array, Array], DepthEstimate]
"""An `Upsampler`, or anything that is called like one and has its `name`, `device` and `backend`."""


@dataclass(frozen=True)
class Scene:
    """What the model is shown: a rectified colour image, and the ToF's depth registered to it."""

    frame: Frame
    view: ColourView
    grid: DepthGrid

    @property
    def guide(self) -> Array:
        """The part of the colour image that has the grid's field of view."""
        return np.ascontiguousarray(self.view.rgb[self.grid.window.slices])


@dataclass(frozen=True)
class Result:
    """Maps of the size of `scene.view.rgb`, in metres, with NaN where there is no answer."""

    scene: Scene
    depth: Array
    uncertainty: Array
    timestep: int
    mean_sigma: float
    inference_s: float

    @property
    def valid_fraction(self) -> float:
        return np.count_nonzero(np.isfinite(self.depth)) / self.depth.size


class Pipeline:
    """Keeps nothing from one frame to the next. A frame that cannot be used raises `AdadsError`."""

    def __init__(self, settings: Settings, upsampler: Model) -> None:
        self.settings = settings
        self.upsampler: Any = upsampler
        self._rgb_source = CalibrationSource("rgb", settings.rgb)
        self._tof_source = CalibrationSource("tof", settings.tof)

    def __call__(self, frame: Frame) -> Result:
        return self.estimate(self.prepare(frame))

    def prepare(self, frame: Frame) -> Scene:
        """Decode, rectify and register."""
        rgb = images.decode_colour(frame.rgb)
        calibration = self._rgb_source.for_image(frame.rgb_info, rgb)
        view = rectify(rgb, calibration, self.settings.output.scale)

        depth, tof = self._measure(frame, calibration)
        depth = readings.to_sensor_size(depth, self.settings.tof.enlargement)
        height, width = depth.shape
        colour = view.camera
        pose = tof_pose(self.settings.tof, frame.transforms, frame.rgb.header.frame_id, frame.tof.header.frame_id)
        in_place = self.settings.tof.registered and calibration.raw == calibration.rectified
        if in_place and width <= colour.width and height <= colour.height:
            return Scene(frame, view, DepthGrid(depth, Window(0, 0, colour.width, colour.height)))
        return Scene(frame, view, register(depth, rig_for(tof.resized(width, height), colour, pose)))

    def estimate(self, scene: Scene) -> Result:
        """Run the model, and keep its answer only where a measurement supports it."""
        started = time.perf_counter()
        estimate = self.upsampler(scene.guide, scene.grid.depth)
        inference_s = time.perf_counter() - started

        grid, seen = scene.grid, scene.view.seen
        doubt = np.maximum(estimate.uncertainty, coverage.least_relative_uncertainty(grid) * estimate.depth)
        answered = (estimate.depth > 0) & np.isfinite(doubt) & coverage.answerable(grid, self.settings.output.fill_px)
        if seen is not None:
            answered &= seen[grid.window.slices]
        if not answered.any():
            raise AdadsError("the model gave no finite depth where the ToF measured")
        depth, uncertainty = (_placed(values, answered, scene) for values in (estimate.depth, doubt))
        return Result(scene, depth, uncertainty, estimate.timestep, estimate.mean_sigma, inference_s)

    def cloud(self, result: Result) -> Array:
        """Points of dtype `sensor.cloud.POINT`, in the colour camera's optical frame."""
        return make_cloud(result.depth, result.uncertainty, result.scene.view, result.scene.grid, self.settings.cloud)

    def _measure(self, frame: Frame, colour: Calibration) -> tuple[Array, Camera]:
        """z in metres, and the camera that measured it."""
        settings = self.settings.tof
        points = readings.decode_points(frame.tof) if hasattr(frame.tof, "fields") else None
        values = images.decode_depth(frame.tof) if points is None else points[..., 2]
        confidence = None if frame.confidence is None else images.decode_confidence(frame.confidence)
        depth = readings.to_metres(values, settings, confidence)
        if settings.registered:
            camera = colour.raw.resized(depth.shape[1], depth.shape[0])
        else:
            camera = self._tof_source.for_image(frame.tof_info, depth).raw
        if points is not None:
            readings.check_points(points, camera)
        elif settings.radial:
            depth *= z_per_range(camera)
        return depth, camera


def load_upsampler(settings: Settings) -> Model:
    """The model that the settings ask for. This imports torch, and takes some seconds."""
    from adads_ros.inference.upsampler import Upsampler

    return Upsampler.load(
        settings.model,
        device=settings.device,
        backend=settings.backend,
        threads=settings.threads,
        second_stage=settings.second_stage,
    )


def _placed(values: Array, answered: Array, scene: Scene) -> Array:
    whole = np.full(scene.view.rgb.shape[:2], np.nan, np.float32)
    np.copyto(whole[scene.grid.window.slices], values, where=answered)
    return whole
