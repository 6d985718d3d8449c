"""What is published of an answer. It all follows from each pixel's state, and is worked out when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from adads_ros.inference.sharpening import Answer
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.scenes import Scene
from adads_ros.trust import states
from adads_ros.trust.cloud import make_cloud
from adads_ros.trust.free_space import RAY_END, free_rays
from adads_ros.trust.states import State

_SIGMA_OF_A_GUESS = 0.08  # of the depth


@dataclass(frozen=True)
class Result(Answer):
    """Maps of the size of `scene.view.rgb`, in metres, with NaN where there is no answer."""

    scene: Scene
    carried_from: "Result | None" = None

    @cached_property
    def depth(self) -> Array:
        return _only(states.has_depth(self.state), self.estimate.depth)

    @cached_property
    def uncertainty(self) -> Array:
        """The estimate's, and the sensor's own bias. A guess is doubted, however sure of it the model is."""
        least = self.estimate.depth * (np.float32(_SIGMA_OF_A_GUESS) * ~states.may_be_acted_on(self.state))
        return cv2.magnitude(
            np.maximum(self.estimate.uncertainty, least), self.depth * np.float32(self.scene.settings.tof.accuracy)
        )

    @cached_property
    def filtered(self) -> Array:
        """Nothing is invented: the depth that a robot may act on."""
        return _only(self.sure() & self.evidence.vouched, self.estimate.depth)

    @cached_property
    def cloud(self) -> Array:
        """Points with the fields x, y, z, r, g and b. Nothing measured is lost: readings stand in for estimates."""
        stride, pitch_px = self.scene.settings.cloud.stride, min(self.scene.pair.rig.pitch_px)
        return make_cloud(self.filtered, stride, self.scene.view, self.evidence.readings, pitch_px)

    def sure(self) -> Array:
        """Which pixels are measured or filled, and certain enough."""
        return states.may_be_acted_on(self.state) & self._certain

    @cached_property
    def _certain(self) -> Array:
        """The readings share the sensor's bias, so that is left out."""
        limit = self.scene.settings.cloud.max_relative_uncertainty
        limit = self.model.max_relative_uncertainty if limit < 0 else limit
        return self.estimate.uncertainty <= limit * self.estimate.depth

    @cached_property
    def points(self) -> Array:
        """[height, width, 3]: x, y and z of each pixel of `filtered`."""
        x, y = self.scene.view.camera.rays
        return np.dstack([x * self.filtered, y * self.filtered, self.filtered])

    @cached_property
    def free(self) -> Array:
        """The far ends of rays that are known to be empty, with the fields x, y and z. Carrying keeps none."""
        scene = self.scene
        if self.carried_from and self.carried_from.scene.colour.stamp_ns != scene.colour.stamp_ns:
            return np.empty(0, RAY_END)
        return free_rays(scene.pair, scene.tof.silent, scene.settings.tof)

    @property
    def to_act_on(self) -> "Result":
        """This one, unless carrying has lost obstacles from its cloud: then the one that was measured."""
        return self.carried_from if self.carried_from and self.evidence.loses_obstacles else self

    @property
    def beyond_range(self) -> Array:
        return self.state == np.uint8(State.TOO_FAR)

    @property
    def valid_fraction(self) -> float:
        return np.count_nonzero(states.has_depth(self.state)) / self.state.size


def _only(where: Array, depth: Array) -> Array:
    return cv2.copyTo(depth, where.view(np.uint8), np.full(depth.shape, np.nan, np.float32))
