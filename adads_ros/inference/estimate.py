"""What the model answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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
