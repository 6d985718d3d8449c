"""A colour image and its depth as a frame, and what comes back for it."""

import time
from dataclasses import dataclass

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array
from adads_ros.pipeline import previews
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.messages import Messages
from adads_ros.pipeline.process import Pipeline, load_upsampler
from adads_ros.settings import Settings

FRAME_ID = "camera_optical_frame"


@dataclass(frozen=True)
class Still:
    rgb: Array
    depth: Array
    camera: Camera

    def frame(self, messages: Messages, stamp_ns: int = 0) -> Frame:
        """With a frame id for each camera, so that a pose between them is never assumed."""
        colour, tof = messages.header(stamp_ns, FRAME_ID), messages.header(stamp_ns, "tof_optical_frame")
        return Frame(
            messages.image(colour, self.rgb), messages.image(tof, self.depth), messages.camera_info(colour, self.camera)
        )


@dataclass(frozen=True)
class Answer:
    """The node's outputs as arrays."""

    rgb: Array
    measured: Array
    """The model's depth input."""
    overlay: Array
    depth: Array
    uncertainty: Array
    cloud: Array
    latency_s: float
    inference_s: float
    device: str


def run_in_process(still: Still, settings: Settings, repeats: int = 1) -> Answer:
    """The last of `repeats` runs, since the first also warms the model up."""
    pipeline = Pipeline(settings, load_upsampler(settings))
    for _ in range(repeats):
        started_s = time.perf_counter()
        result = pipeline(still.frame(Messages()))
        cloud = result.cloud
        latency_s = time.perf_counter() - started_s
    rgb, grid = result.scene.view.rgb, result.scene.grid
    timing = latency_s, result.inference_s, result.model.device
    return Answer(rgb, grid.depth, previews.overlay(rgb, grid), result.depth, result.uncertainty, cloud, *timing)
