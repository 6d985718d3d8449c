"""Frames as pictures inside a page, all on the same colour scales."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline import previews
from adads_ros.report.measures import METHODS, OURS

_WIDTH_PX = 480


class Images(NamedTuple):
    """A frame's, all with one field of view. They stay in metres until the scales are known."""

    rgb: Array
    measured: Array
    depths: Mapping[str, Array]
    """By method."""
    uncertainty: Array
    truth: Array | None

    def shrunk(self) -> "Images":
        scale = min(1, _WIDTH_PX / max(self.rgb.shape[:2]))
        size = [max(1, round(side * scale)) for side in self.rgb.shape[1::-1]]

        def small(metres: Array) -> Array:
            picked = resize_nearest(metres, *size)
            return np.where(picked > 0, picked, np.float32(np.nan))

        return Images(
            cv2.resize(self.rgb, size, interpolation=cv2.INTER_AREA),
            small(self.measured),
            {method: small(depth) for method, depth in self.depths.items()},
            small(self.uncertainty),
            None if self.truth is None else small(self.truth),
        )


class Example(NamedTuple):
    name: str
    figures: Mapping[str, float]
    images: Images


class Picture(NamedTuple):
    caption: str
    uri: str


class Legend(NamedTuple):
    caption: str
    uri: str
    ticks: tuple[str, ...]
    """Evenly spaced, from one end to the other."""


class Scales:
    """One scale for depth and one for error and uncertainty, fitted to all the examples together."""

    def __init__(self, examples: Sequence[Example]) -> None:
        measured = np.concatenate([example.images.measured.ravel() for example in examples])
        self._range_m = previews.depth_range_m(measured)
        sigmas = np.concatenate([example.images.uncertainty.ravel() for example in examples])
        usual_m = np.quantile(sigmas[sigmas > 0], 0.9) if (sigmas > 0).any() else 0
        self._full_error_m = float(f"{max(0.1 * np.sqrt(np.prod(self._range_m)), usual_m):.1g}")

    def pictures(self, example: Images) -> list[Picture]:
        """Depth first and error after, so that with truth each method's error is beneath its depth."""
        depths = {METHODS.get(method, method): depth for method, depth in example.depths.items()}
        shown = {"Colour": example.rgb, "Sensor": self._depth(example.measured)}
        shown |= {label: self._depth(depth) for label, depth in depths.items()}
        if example.truth is not None:
            shown["Truth"] = self._depth(example.truth)
        shown[f"{METHODS[OURS]} uncertainty"] = self._error(example.uncertainty)
        if example.truth is not None:
            shown |= {f"{label} error": self._error(np.abs(depth - example.truth)) for label, depth in depths.items()}
        return [Picture(caption, data_uri(pixels)) for caption, pixels in shown.items()]

    def legends(self) -> list[Legend]:
        depths = np.geomspace(*self._range_m, 257)
        errors = np.linspace(0, 1, 257) ** 2 * self._full_error_m
        return [
            Legend("Depth", data_uri(self._depth(depths[None])), tuple(f"{z:.2f} m" for z in depths[::128])),
            Legend(
                "Error and uncertainty",
                data_uri(self._error(errors[None])),
                tuple(f"{error * 1000:.0f} mm" for error in errors[::128]),
            ),
        ]

    def _depth(self, depth: Array) -> Array:
        return previews.depth_preview(depth, self._range_m)

    def _error(self, error: Array) -> Array:
        return previews.colourise(np.sqrt(error / self._full_error_m), cv2.COLORMAP_VIRIDIS)


def data_uri(rgb: Array) -> str:
    """A JPEG with its colour at full resolution, which thin lines and edges in a colour map need."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
