"""What each output topic carries. Names are relative to the node: `depth/image` is `/adads/depth/image`."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from adads_ros.maps.arrays import Array, to_millimetres
from adads_ros.pipeline import previews
from adads_ros.pipeline.messages import CAMERA_INFO, FRAME_STATUS, IMAGE, POINT_CLOUD, Messages
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.scenes import Scene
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
    "free": POINT_CLOUD,
    "depth/preview": IMAGE,
    "uncertainty/preview": IMAGE,
}
_ACTED_ON = ("depth/filtered", "points")
STATUS_TOPIC = "status"
TOPICS = {**RESULT_TOPICS, **BRING_UP_TOPICS, STATUS_TOPIC: FRAME_STATUS}


class Outputs:
    """Builds the messages of the topics that are wanted, and does no work for the others."""

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._answered_ns = self._acted_on_ns = -1
        self._freed: object = None

    def of_scene(self, scene: Scene, wanted: Iterable[str] = BRING_UP_TOPICS) -> Iterator[tuple[str, Any]]:
        """(topic, message) for those of `BRING_UP_TOPICS` that are wanted."""
        header, image = self._header(scene), self._messages.image
        builders = {
            "tof/registered": lambda: image(header, scene.grid.depth),
            "overlay": lambda: image(header, previews.overlay(scene.view.rgb, scene.grid)),
        }
        return ((topic, builders[topic]()) for topic in wanted if topic in builders)

    def of_result(self, result: Result, wanted: Collection[str] = RESULT_TOPICS) -> Iterator[tuple[str, Any]]:
        """(topic, message) for those of `RESULT_TOPICS` that are wanted.

        Where carrying has lost obstacles, the topics that a robot acts on get the measured answer, once and in order.
        Free space is never carried.
        """
        yield from self._built(result, [topic for topic in wanted if topic not in (*_ACTED_ON, "free")])
        if "free" in wanted and not (result.carried_from and result.scene.tof is self._freed):
            self._freed = result.scene.tof
            yield from self._built(result.carried_from or result, ["free"])
        if acted_on := [topic for topic in wanted if topic in _ACTED_ON]:
            sure, stamp_ns = result.to_act_on, result.scene.colour.stamp_ns
            time_started_again, self._answered_ns = stamp_ns < self._answered_ns, stamp_ns
            if time_started_again or sure is result or sure.scene.colour.stamp_ns > self._acted_on_ns:
                self._acted_on_ns = sure.scene.colour.stamp_ns
                yield from self._built(sure, acted_on)

    def _built(self, result: Result, wanted: Iterable[str]) -> Iterator[tuple[str, Any]]:
        header, image, depth = self._header(result.scene), self._messages.image, result.depth
        builders = {
            "depth/camera_info": lambda: self._messages.camera_info(header, result.scene.view.camera),
            "depth/image": lambda: image(header, _encoded(depth, result)),
            "depth/filtered": lambda: image(header, _encoded(result.filtered, result)),
            "uncertainty/image": lambda: image(header, result.uncertainty),
            "rgb/image": lambda: image(header, result.scene.view.rgb),
            "points": lambda: self._messages.cloud(header, result.cloud),
            "free": lambda: self._messages.cloud(header, result.free),
            "depth/preview": lambda: image(header, previews.depth_preview(depth)),
            "uncertainty/preview": lambda: image(header, previews.uncertainty_preview(result.uncertainty, depth)),
        }
        return ((topic, builders[topic]()) for topic in wanted if topic in builders)

    def status(self, result: Result, *, latency_s: float, dropped_frames: int) -> Any:
        return self._messages.class_named(FRAME_STATUS)(
            header=self._header(result.scene),
            model=result.model.name,
            device=result.model.device,
            latency_s=float(latency_s),
            inference_s=result.inference_s,
            skew_s=result.scene.skew_s,
            timestep=int(result.estimate.timestep),
            mean_sigma=float(result.estimate.mean_sigma),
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
