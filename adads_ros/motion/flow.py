"""Where each part of a colour image was in another frame, and whether that explains what it shows."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, local_max, local_min
from adads_ros.motion.texture import firmness, landmarks

_PIXELS, _LEAST_SIDE = 128 * 96, 32  # of a thumbnail
_PATCH, _PATCH_STRIDE, _ITERATIONS = 8, 4, 6
_CLEARLY = 4  # grey levels by which one motion must fit better than another
_NOISE, _OF_CONTRAST = 11.0, 0.4  # a tolerance in grey levels, and as a share of the local contrast
_LEAST_NOISE, _OVER_USUAL = 4.0, 4.0  # clean images are held to less: this, and so many times their usual difference
_LEAST_TEXTURE = 0.005  # a share of the pixels
_APART = 1.5  # pixels between two motions that are not the same
_MEAN = np.full((1, 3), 1 / 3)
_OPPONENTS = np.array([[0.299, 0.587, 0.114], [1, -1, 0], [0, -1, 1]])


class Thumbnail:
    """An image at the one size at which motion is measured. All maps of motion have its pixels."""

    def __init__(self, rgb: Array) -> None:
        scale = (_PIXELS / (rgb.shape[0] * rgb.shape[1])) ** 0.5
        self.size = width, height = tuple(max(round(side * scale), _LEAST_SIDE) for side in rgb.shape[1::-1])
        self.rgb = cv2.resize(cv2.resize(rgb, (2 * width, 2 * height)), self.size, interpolation=cv2.INTER_AREA)
        self.grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def coordinates(self) -> Array:
        return warp.pixels(*self.size)

    @cached_property
    def contrast(self) -> Array:
        """[..., 3]: of brightness, and of two differences of colour."""
        opponents = _opponents(self.rgb)
        return local_max(opponents) - local_min(opponents)

    @cached_property
    def is_blank(self) -> bool:
        """Darkness or a bare wall, which shows no motion."""
        return bool(np.mean(self.contrast[..., 0] > _NOISE) < _LEAST_TEXTURE)

    def indices_at(self, at: Array) -> Array:
        """The nearest pixels as flat indices, and -1 outside."""
        indices = np.arange(self.grey.size, dtype=np.int32).reshape(self.grey.shape)
        return warp.nearest_pixels(indices, *cv2.split(at))


@dataclass(frozen=True)
class Flow:
    """Maps of one thumbnail."""

    moves: Array
    """[..., 2]: from each pixel to where it is in the other."""
    sources: Array
    """That pixel as a flat index."""
    explained: Array
    """False for what the other frame does not show: it has entered the view, been uncovered or changed."""
    misfit: Array
    """How far the colours differ, as a share of what is tolerated."""


def rough_moves(image: Thumbnail, other: Thumbnail) -> Array:
    """They are blurred across the outlines of things that move."""
    if image.is_blank or other.is_blank:
        return np.zeros_like(other.coordinates)
    search = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    search.setGradientDescentIterations(_ITERATIONS)
    search.setPatchSize(_PATCH)
    search.setPatchStride(_PATCH_STRIDE)
    return search.calc(image.grey, other.grey, None)  # type: ignore[call-overload]


class Match:
    """What two thumbnails say by themselves. `moves` mean something only as far as `firmness` says."""

    def __init__(self, image: Thumbnail, other: Thumbnail) -> None:
        self._image, self._other, self.moves = image, other, rough_moves(image, other)
        moved = warp.sample(other.grey, at := other.coordinates + self.moves)
        self.firmness = firmness(image.grey, moved, self.moves)
        self.landmarks = landmarks(image.grey, _PATCH_STRIDE)
        self._exposed = cv2.convertScaleAbs(other.rgb, alpha=_exposure(image.grey, moved, self.firmness))
        self._errors, self.sources = self._errors_of(self.moves), other.indices_at(at)

    def flow(self, expected: Array) -> Flow:
        """Where the image leaves a motion open, it is the `expected` one. That is NaN where there is none."""
        other, (xx, _, yy) = self._other, self.firmness
        expected = np.where(np.isfinite(expected), expected, self.moves)
        errors = self._errors_of(expected)
        taken = ((cv2.subtract(errors, self._errors) <= 1) & (xx + yy < 1)).view(np.uint8)
        moves, errors = cv2.copyTo(expected, taken, self.moves.copy()), cv2.copyTo(errors, taken, self._errors.copy())
        at = other.coordinates + moves
        sources, misfit = other.indices_at(at), self._misfit(at)
        strange = (misfit > 1) | _outbid(moves, sources, errors)
        unexplained = cv2.morphologyEx(strange.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        return Flow(moves, sources, unexplained == 0, misfit)

    def _errors_of(self, moves: Array) -> Array:
        differences = cv2.absdiff(self._image.rgb, warp.sample(self._exposed, self._other.coordinates + moves))
        return cv2.blur(cv2.transform(differences, _MEAN), (3, 3))

    def _misfit(self, at: Array) -> Array:
        """Of brightness or of colour, whichever is worse. A pattern in the one excuses nothing in the other."""
        changes = _opponents(cv2.subtract(self._image.rgb, warp.sample(self._exposed, at), dtype=cv2.CV_32F))
        changes[..., 0] = np.abs(changes[..., 0])  # colour is noisier, and keeps its sign so that the noise cancels
        errors = np.abs(cv2.blur(changes, (3, 3)))
        usual = np.median(errors[::5, ::5].reshape(-1, 3), axis=0)
        noise = np.minimum(_LEAST_NOISE + _OVER_USUAL * usual, _NOISE * np.linalg.norm(_OPPONENTS, axis=1).clip(1))
        contrast = cv2.min(self._image.contrast, warp.sample(self._other.contrast, at, cv2.INTER_NEAREST))
        contrast = cv2.max(contrast, cv2.blur(contrast, (3, 3)))  # as far as the errors were spread
        return np.maximum.reduce(cv2.split(errors / cv2.transform(contrast, np.c_[_OF_CONTRAST * np.eye(3), noise])))


def _opponents(rgb: Array) -> Array:
    return cv2.transform(rgb.astype(np.float32, copy=False), _OPPONENTS)


def _exposure(grey: Array, other: Array, firmness: Array) -> float:
    """Judged only where both show one pattern. Elsewhere a change of brightness may be another thing."""
    same = np.flatnonzero(firmness[0] + firmness[2] > 0.5)[::3]
    if not same.size:
        return 1.0
    now, then = (cv2.blur(each, (5, 5)).take(same) + np.float32(1) for each in (grey, other))
    return float(np.median(now / then))


def _outbid(moves: Array, sources: Array, errors: Array) -> Array:
    """Of pixels that claim one source by different motions, all but the best fit have been uncovered."""
    worst_first = np.argsort(~errors.ravel(), kind="stable")
    owners = np.zeros(errors.size, np.intp)
    owners[sources.take(worst_first)] = worst_first
    vectors, rivals = moves.view(np.complex64)[..., 0], owners.take(sources)
    worse = cv2.subtract(errors, errors.take(rivals)) > _CLEARLY
    return worse & (np.abs(vectors.take(rivals) - vectors) > _APART) & (sources >= 0)
