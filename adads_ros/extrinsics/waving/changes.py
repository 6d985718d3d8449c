"""Where each camera of a still rig sees something other than its background."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adads_ros.maps.arrays import Array

_NEARER = 0.8  # than the background
_FLICKER_FRAMES, _BACKGROUND_QUANTILE = 5, 0.85
_SAMPLES = 40  # frames, for a median
_DARK = 12  # grey levels, under which a ratio is mostly noise
_TINTED, _LIGHTER, _DARKER = 0.1, 0.15, 0.3  # in log brightness. A shadow darkens, and does not tint
_NOISES, _OFTEN = 3, 0.2
_STILL, _STILL_SHARE = 0.01, 0.3


@dataclass(frozen=True)
class Zones:
    """[frames, rows, columns]. A reading that has failed is neither near nor empty."""

    depth: Array
    near: Array
    empty: Array
    background: Array
    """[rows, columns]. Infinite where the room returns nothing."""

    @classmethod
    def of(cls, depth: Array) -> "Zones":
        """A wall at the end of the range returns now and then, so a short silence does not count as a background."""
        ranges = np.where(depth > 0, depth, np.inf)
        steady = np.sort(sliding_window_view(ranges, min(_FLICKER_FRAMES, len(ranges)), axis=0).min(-1), axis=0)
        background = steady[int(_BACKGROUND_QUANTILE * (len(steady) - 1))]
        near = ranges < _NEARER * background
        failed = (np.isnan(depth) & np.isfinite(background)) | (depth < 0)
        return cls(ranges, near, ~near & ~failed, background)


def stands_still(frames: Array) -> bool:
    """Whether a good share of most frames is the background, down to its faintest shading."""
    some = np.array([cv2.blur(frame, (3, 3)) for frame in _sampled(frames)])
    shades = np.log(_evened(some, np.ones(some.shape[:3], bool)).mean(3) + _DARK)
    ratios = np.abs(shades - np.median(shades, axis=0))
    return bool(np.median(np.quantile(ratios, _STILL_SHARE, axis=(1, 2))) < _STILL)


def changed_pixels(frames: Array, empty: Array | None = None) -> Array:
    """[frames, rows, columns], of 0 and 1.

    `empty` says where the ToF sees its background. With it, someone who stands in one place for most of the time is
    not taken for the room, and a pixel may have a second background, such as a person whom the ToF misses.
    """
    some = _sampled(frames)
    known = np.ones(some.shape[:3], bool) if empty is None else _sampled(empty)
    evened = _evened(some, known)
    backgrounds = [_median_where(evened, known[..., None])]
    strays = np.array([_excess(frame, backgrounds[0]) for frame in evened])
    if empty is not None:
        others = known & (strays > 0)
        second = _median_where(evened, others[..., None])
        backgrounds.append(np.where((others.sum(0) > _OFTEN * known.sum(0))[..., None], second, backgrounds[0]))
    noise = _NOISES * _median_where(np.abs(np.log((evened + _DARK) / (backgrounds[0] + _DARK))).max(3), known)
    masks = []
    for index, frame in enumerate(frames):
        gains = np.diag(_gains(frame, backgrounds[0], None if empty is None else empty[index]))
        excess = np.min([_excess(frame, np.minimum(cv2.transform(each, gains), 255)) for each in backgrounds], axis=0)
        masks.append(cv2.medianBlur((excess > np.minimum(noise, _LIGHTER)).view(np.uint8), 3))
    return np.array(masks)


def _sampled(frames: Array) -> Array:
    return frames[:: -(-len(frames) // _SAMPLES)]


def _evened(frames: Array, empty: Array) -> Array:
    """At one exposure."""
    rough = np.median(frames, axis=0).astype(np.float32)
    return np.array([frame / _gains(frame, rough, shown) for frame, shown in zip(frames, empty, strict=True)])


def _median_where(values: Array, chosen: Array) -> Array:
    """Over the frames, and over all of them where none is chosen."""
    chosen = chosen | ~chosen.any(0)
    ordered = np.sort(np.where(chosen, values, np.float32(np.inf)), axis=0)
    return np.take_along_axis(ordered, chosen.sum(0, keepdims=True) // 2, axis=0)[0]


def _gains(frame: Array, background: Array, empty: Array | None) -> Array:
    """The exposure and the white balance, for each channel."""
    ratios = (frame[::4, ::4] + np.float32(1)) / (background[::4, ::4] + 1)
    use_all = empty is None or not empty[::4, ::4].any()
    return np.median(ratios.reshape(-1, 3) if use_all else ratios[empty[::4, ::4]], axis=0)  # type: ignore[index]


def _excess(frame: Array, background: Array) -> Array:
    """By how much each pixel differs more than light alone would make it."""
    red, green, blue = cv2.split(np.log((frame + np.float32(_DARK)) / (background + _DARK)))
    most, least = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    return np.maximum(most - least - _TINTED, np.maximum(most - _LIGHTER, -least - _DARKER))
