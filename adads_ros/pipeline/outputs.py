"""What each output topic carries. Names are relative to the node: `depth/image` is `/adads/depth/image`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from adads_ros.maps.arrays import Array, to_millimetres
from adads_ros.pipeline import previews
from adads_ros.pipeline.messages import CAMERA_INFO, FRAME_STATUS, IMAGE, POINT_CLOUD, Messages
from adads_ros.pipeline.process import Pipeline, Result, Scene
from adads_ros.trust.states import State

BRING_UP_TOPICS = {"tof/registered": IMAGE, "overlay": IMAGE}
"""Topics, with their types, that do not wait for the model."""
RESULT_TOPICS = {
    "depth/camera_info": CAMERA_INFO,
    "depth/image": IMAGE,
    "depth/filtered": IMAGE,
    "uncertainty/image": IMAGE,
    "rgb/image": IMAGE,
    "points": POINT_CLOUD,
    "depth/preview": IMAGE,
    "uncertainty/preview": IMAGE,
}
STATUS_TOPIC = "status"
TOPICS = {**RESULT_TOPICS, **BRING_UP_TOPICS, STATUS_TOPIC: FRAME_STATUS}


class Outputs:
    """Builds the messages of the topics that are wanted, and does no work for the others."""

    def __init__(self, pipeline: Pipeline, messages: Messages) -> None:
        self._pipeline, self._messages = pipeline, messages

    def of_scene(self, scene: Scene, wanted: Iterable[str] = BRING_UP_TOPICS) -> Iterator[tuple[str, Any]]:
        """(topic, message) for those of `BRING_UP_TOPICS` that are wanted."""
        header, image = self._header(scene), self._messages.image
        builders = {
            "tof/registered": lambda: image(header, scene.grid.depth),
            "overlay": lambda: image(header, previews.overlay(scene.view.rgb, scene.grid)),
        }
        return ((topic, builders[topic]()) for topic in wanted if topic in builders)

    def of_result(self, result: Result, wanted: Iterable[str] = RESULT_TOPICS) -> Iterator[tuple[str, Any]]:
        """(topic, message) for those of `RESULT_TOPICS` that are wanted."""
        header, image, depth = self._header(result.scene), self._messages.image, result.depth
        builders = {
            "depth/camera_info": lambda: self._messages.camera_info(header, result.scene.view.camera),
            "depth/image": lambda: image(header, _encoded(depth, result)),
            "depth/filtered": lambda: image(header, _encoded(result.filtered, result)),
            "uncertainty/image": lambda: image(header, result.uncertainty),
            "rgb/image": lambda: image(header, result.scene.view.rgb),
            "points": lambda: self._messages.cloud(header, self._pipeline.cloud(result)),
            "depth/preview": lambda: image(header, previews.depth_preview(depth)),
            "uncertainty/preview": lambda: image(header, previews.uncertainty_preview(result.uncertainty, depth)),
        }
        return ((topic, builders[topic]()) for topic in wanted if topic in builders)

    def status(self, result: Result, *, latency_s: float, dropped_frames: int) -> Any:
        return self._messages.class_named(FRAME_STATUS)(
            header=self._header(result.scene),
            model=str(self._pipeline.model.name),
            device=str(self._pipeline.model.device),
            latency_s=float(latency_s),
            inference_s=result.inference_s,
            skew_s=result.scene.skew_s,
            timestep=int(result.timestep),
            mean_sigma=float(result.mean_sigma),
            valid_fraction=float(result.valid_fraction),
            dropped_frames=dropped_frames,
        )

    def _header(self, scene: Scene) -> Any:
        return self._messages.header(scene.colour.stamp_ns, scene.colour.frame_id)


def _encoded(depth: Array, result: Result) -> Array:
    output = result.scene.settings.output
    if output.encoding == "16UC1":
        return to_millimetres(depth)
    if output.infinite_beyond_range:
        depth = depth.copy()
        depth[result.beyond_range], depth[result.state == np.uint8(State.TOO_NEAR)] = np.inf, -np.inf
    return depth
