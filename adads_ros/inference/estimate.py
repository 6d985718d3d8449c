"""What a model is, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from adads_ros.maps.arrays import Array


@dataclass(frozen=True)
class DepthEstimate:
    """Dense float32 maps of the colour image's size, and how hard the frame was."""

    depth: NDArray[np.float32]
    """Metres along z."""
    uncertainty: NDArray[np.float32]
    """One standard deviation of `depth`, in metres."""
    timestep: int
    """The diffusion timestep chosen by Eq. 12, or 0 with the second stage off."""
    mean_sigma: float
    """The calibration stage's mean sigma (Eq. 11), in the prior's latent units."""
    support: NDArray[np.float32] | None = None
    """The chance that `depth` is within a tenth of the truth, from a model that says where its answer ends."""


class Model(ABC):
    """What `sharpen` runs."""

    name: str
    device: str
    backend: str
    align: bool
    """Whether its guide should be aligned first."""
    max_relative_uncertainty = 0.05
    """Of what a robot may act on, unless the settings say."""
    outlines_silence = False
    """Whether it knows which pixels are one thing, and so how far one goes on into a hole."""

    @abstractmethod
    def run(self, guide: Array, cells: Array) -> DepthEstimate:
        """The networks alone, on uint8 RGB and float32 metres of the same view, with NaN in holes."""

    def for_sensor(self, cells: tuple[int, ...]) -> "Model":
        """The model that answers a ToF of these rows and columns."""
        return self


AnyModel = Callable[[Array, Array], DepthEstimate]
"""An `Upsampler`, or a model of the user's own that is called like one."""


def as_model(model: AnyModel) -> Model:
    return model if isinstance(model, Model) else _UsersModel(model)


class _UsersModel(Model):
    def __init__(self, call: AnyModel) -> None:
        self._call, self.align = call, True
        self.name, self.device, self.backend = (str(getattr(call, key, "own")) for key in ("name", "device", "backend"))

    def run(self, guide: Array, cells: Array) -> DepthEstimate:
        estimate = self._call(guide, cells)
        depth, sigma = (np.ascontiguousarray(each, np.float32) for each in (estimate.depth, estimate.uncertainty))
        return replace(estimate, depth=depth, uncertainty=sigma)
