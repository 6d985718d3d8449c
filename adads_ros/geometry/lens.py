"""Lens distortion, between the rays (x/z, y/z) of a pinhole and where the lens bends them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array

_MAX_ANGLE_RAD = np.radians(85)
_RADIAL_TANGENTIAL = ("plumb_bob", "rational_polynomial", "brown_conrady", "radtan", "none", "")
_REALSENSE = ("inverse_brown_conrady", "modified_brown_conrady")
"""Whatever their names, librealsense takes rays to pixels by both. They are plumb_bob to a tenth of a pixel."""
_MAX_PRISM_OR_TILT = 0.2
_RIPPLE_SAMPLES = 100  # half the width of a ripple
_FOLD = 0.97  # the share of a ripple's height that a real fold falls under
_FISHEYE = ("equidistant", "fisheye")
PIXEL_TO_RAY = "_pixel_to_ray"
"""Ends the name of a model whose polynomial maps that way."""


@dataclass(frozen=True)
class Lens:
    """OpenCV's rational model (k1, k2, p1, p2, k3 to k6, and perhaps s1 to s4 and two tilts), or its fisheye model."""

    coefficients: tuple[float, ...] = (0.0,) * 8
    fisheye: bool = False
    pixel_to_ray: bool = False
    """The polynomial is of the pixel's place and gives the ray, as ifm's does. OpenCV's is the other way round."""

    @classmethod
    def named(cls, model: str, coefficients: Array) -> "Lens":
        """From CameraInfo's `distortion_model` and D. Orbbec says plumb_bob and sends all eight values."""
        whole_name = model.lower().replace(" ", "_")
        name = whole_name.removesuffix(PIXEL_TO_RAY)
        count = 4 if name in _FISHEYE else 8
        if name not in _RADIAL_TANGENTIAL + _REALSENSE + _FISHEYE and coefficients.any():
            raise AdadsError(f"the distortion model {model!r} is not plumb_bob, rational_polynomial or equidistant")
        if count == 8 and coefficients[8:14].any() and np.abs(coefficients[8:14]).max() < _MAX_PRISM_OR_TILT:
            count = 14
        if coefficients[count:].any():
            beyond = "" if count == 4 else ", and then six small ones for a prism and a tilt"
            raise AdadsError(
                f"{model} takes at most {count} distortion coefficients{beyond}, not these {len(coefficients)}"
            )
        return cls(tuple((coefficients.tolist() + [0.0] * count)[:count]), name in _FISHEYE, name != whole_name)

    @property
    def model(self) -> str:
        """The name that `named` reads back."""
        name = "equidistant" if self.fisheye else "rational_polynomial" if any(self.coefficients[5:]) else "plumb_bob"
        return name + PIXEL_TO_RAY * self.pixel_to_ray

    @property
    def is_pinhole(self) -> bool:
        return not self.fisheye and not any(self.coefficients)

    def mirrored(self, *, across: bool) -> "Lens":
        """The tangential, prism and tilt terms along that axis change their sign."""
        odd = () if self.fisheye else (3, 8, 9, 13) if across else (2, 10, 11, 12)
        return replace(self, coefficients=tuple(-c if at in odd else c for at, c in enumerate(self.coefficients)))

    def distort(self, x: Array, y: Array) -> tuple[Array, Array]:
        """NaN beyond the angle where the polynomial folds back into the image."""
        return self._solved(x, y) if self.pixel_to_ray else self._applied(x, y)

    def undistort(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The inverse of `distort`, and NaN where it has none."""
        return self._applied(x, y) if self.pixel_to_ray else self._solved(x, y)

    def _applied(self, x: Array, y: Array) -> tuple[Array, Array]:
        if self.is_pinhole:
            return x, y
        squared = x * x + y * y
        squared[squared > self._profile[0][-1] ** 2] = np.nan
        gain = self._radial_gain(squared)
        shift_x, shift_y = self._tangential_shift(x, y)
        return self._tilted(x * gain + shift_x, y * gain + shift_y, back=False)

    def _solved(self, bent_x: Array, bent_y: Array) -> tuple[Array, Array]:
        if self.is_pinhole:
            return bent_x, bent_y
        (radii, bent_radii), (bent_x, bent_y) = self._profile, self._tilted(bent_x, bent_y, back=True)
        shift_x: Array | float = 0.0
        shift_y: Array | float = 0.0
        for _ in range(20):  # the radial part is inverted by table, and the small tangential part by iteration
            x, y = bent_x - shift_x, bent_y - shift_y
            bent = np.maximum(np.sqrt(x * x + y * y), 1e-12)
            gain = np.interp(bent, bent_radii, radii, right=np.nan).astype(bent.dtype) / bent
            x, y, previous = x * gain, y * gain, (shift_x, shift_y)
            shift_x, shift_y = self._tangential_shift(x, y)
            unsettled = np.abs(shift_x - previous[0]) + np.abs(shift_y - previous[1]) > 1e-5
            if not np.any(unsettled):
                break
        return np.where(unsettled, np.nan, x), np.where(unsettled, np.nan, y)

    @cached_property
    def _profile(self) -> tuple[Array, Array]:
        """Radii before and after the polynomial, as far out as they rise together."""
        radii = np.tan(np.linspace(0, _MAX_ANGLE_RAD, 4096))
        with np.errstate(all="ignore"):
            bent = radii * self._radial_gain(radii**2)
            if not self.fisheye and any(self.coefficients[5:8]) and (np.diff(bent) <= 0).any():
                # A fit can have a pole and a zero that nearly cancel. That makes a ripple, and is no fold.
                windows = sliding_window_view(np.pad(bent, _RIPPLE_SAMPLES, "edge"), 2 * _RIPPLE_SAMPLES + 1)
                bent = np.median(windows, axis=1)
            highest = np.maximum.accumulate(bent)
            end = 1 + int(bent[: np.argmin(np.append(bent >= _FOLD * highest, False))].argmax())
        return radii[:end], highest[:end]

    def _tilted(self, x: Array, y: Array, *, back: bool) -> tuple[Array, Array]:
        """By a sensor that is not square to the lens."""
        if not any(tilts := self.coefficients[12:]):
            return x, y
        (cos_x, cos_y), (sin_x, sin_y) = np.cos(tilts), np.sin(tilts)
        matrix = np.array([[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]])
        x, y, z = (a * x + b * y + c for a, b, c in (np.linalg.inv(matrix) if back else matrix).tolist())
        return x / z, y / z

    def _radial_gain(self, squared: Array) -> Array:
        if self.fisheye:
            k1, k2, k3, k4 = self.coefficients
            radius = np.maximum(np.sqrt(squared), 1e-9)
            angle = radius if self.pixel_to_ray else np.arctan(radius)
            a2 = angle * angle
            bent = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
            return (np.tan(np.where(bent < _MAX_ANGLE_RAD, bent, np.nan)) if self.pixel_to_ray else bent) / radius
        k1, k2, _, _, k3, k4, k5, k6 = self.coefficients[:8]
        gain = 1 + squared * (k1 + squared * (k2 + squared * k3))
        return gain / (1 + squared * (k4 + squared * (k5 + squared * k6))) if k4 or k5 or k6 else gain

    def _tangential_shift(self, x: Array, y: Array) -> tuple[Array | float, Array | float]:
        (p1, p2), prism = self.coefficients[2:4], self.coefficients[8:12]
        if self.fisheye or not (p1 or p2 or any(prism)):
            return 0.0, 0.0
        squared, shared = x * x + y * y, 2 * p2 * x + 2 * p1 * y
        across, down = (p2 + prism[0] + prism[1] * squared, p1 + prism[2] + prism[3] * squared) if prism else (p2, p1)
        return x * shared + across * squared, y * shared + down * squared
