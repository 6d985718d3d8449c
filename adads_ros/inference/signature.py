"""What every back end takes and gives, and the check that two of them agree."""

from typing import Protocol

import cv2
import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.inference.estimate import DepthEstimate

TOLERANCE = 1e-3  # a millimetre a metre, on 99% of pixels
INPUTS = ("rgb", "tof")
OUTPUTS = ("depth", "uncertainty", "timestep", "mean_sigma", "support")
KIND = "adads_kind"
"""The key of an exported graph's metadata that names its model."""
FREE_SIZES = {"rgb": {0: "height", 1: "width"}, "tof": {0: "tof_height", 1: "tof_width"}}

Sizes = tuple[tuple[int, int], tuple[int, int]]
"""The rows and columns of the image, and of the ToF."""


class Backend(Protocol):
    name: str
    device: str

    def __call__(self, rgb: np.ndarray, tof: np.ndarray) -> DepthEstimate: ...


def estimate_of(
    depth: np.ndarray,
    uncertainty: np.ndarray,
    timestep: np.ndarray,
    sigma: np.ndarray,
    support: np.ndarray | None = None,
) -> DepthEstimate:
    """From the `OUTPUTS`."""
    return DepthEstimate(depth, uncertainty, int(timestep[0]), float(sigma[0]), support)


def verify(backend: Backend, reference: Backend, sizes: Sizes | None = None) -> Backend:
    """Refuse a back end that disagrees with float32 on a disc before a slanted wall. This also warms it up."""
    sizes = sizes or ((96, 128), (12, 16))
    y, x = np.meshgrid(*(np.linspace(0, 1, count) for count in sizes[0]), indexing="ij")
    disc = np.hypot(y - 0.47, x - 0.45) < 0.28
    rgb = np.dstack([60 + 120 * disc, 40 + 128 * x, 200 - 96 * y - 50 * disc]).astype(np.uint8)
    tof = cv2.resize(np.where(disc, 1.2, 2 + 0.6 * x).astype(np.float32), sizes[1][::-1], interpolation=cv2.INTER_AREA)
    tof[2:3, 3:4] = 0
    ours, right = backend(rgb, tof), reference(rgb, tof)
    error = np.quantile(np.abs(ours.depth / right.depth - 1), 0.99)
    if not (error <= TOLERANCE and np.allclose(ours.uncertainty.mean(), right.uncertainty.mean(), 0.05, 0)):
        raise AdadsError(
            f"backend `{backend.name}` is refused: it differs from float32 by {1e3 * error:.2g} mm a metre"
        )
    return backend
