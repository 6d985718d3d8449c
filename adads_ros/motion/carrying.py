"""Depth carried from the frame that it was made for to another, along the colour image's motion."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.transforms import moved
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, local_min, resize_nearest
from adads_ros.maps.edges import STEP
from adads_ros.maps.spread import depth_range
from adads_ros.motion.camera_motion import depth_slopes
from adads_ros.motion.flow import Thumbnail, rough_moves
from adads_ros.motion.following import Followed, Sighting, find_pace, follow

_SIGMA_PER_S = 0.08  # of the depth
_SIGMA_OF_CHANGE, _SIGMA_OF_STEP = 0.3, 0.2  # shares of the change, and of a step where the colours fit poorly
_SIGMA_OF_REACH = 0.6  # of the step to a surface that may have moved here unseen
_LEAST_SKEW_PX = 0.7
_HIGH_STEP, _FAST_PX = 0.1, 2.1  # an outline that has moved so far is blurred, and could be anywhere
_RIM = np.ones((5, 5), np.uint8)  # around what is new, where it may be too faint or too thin to show
_GAPS = np.ones((13, 13), np.uint8)  # within what is new, where its pattern matches the old one by chance


class Origin:
    """Depth to be carried, and its uncertainty. Both are NaN where there is no answer."""

    def __init__(
        self, view: ColourView, depth: Array, uncertainty: Array, too_far: Array, time_s: float, last: "Origin | None"
    ) -> None:
        self.camera, self.depth, self.uncertainty = view.camera, depth, uncertainty
        image = Thumbnail(view.rgb)
        small, sigma = (resize_nearest(each, *image.size) for each in (depth, uncertainty))
        self.sighting = Sighting(image, view.camera.resized(*image.size), small, sigma, time_s)
        self.background = np.where(resize_nearest(too_far, *image.size), np.float32(np.inf), self.sighting.depth)
        self.pace = find_pace(last.sighting if last else None, self.sighting)


@dataclass(frozen=True)
class Carried:
    origin: Origin
    followed: Followed
    at: Array
    """For each pixel, its coordinates in the origin."""
    depth: Array
    uncertainty: Array
    unsure: Array
    """Where the motion alone leaves the depth too uncertain to act on."""
    nearer: Array
    """On the thumbnail: the deviation by which unseen motion may have brought its ray's end nearer, as a share."""

    @cached_property
    def beside_new(self) -> Array:
        """The pixels that show something which the origin does not, and a rim around them."""
        return _enlarged(self._beside_new.view(np.uint8), self.origin.camera).view(bool)

    def move(self, points: Array) -> tuple[Array, Array]:
        """[3, N] in the origin's frame, without those that something now hides. Also which of them are uncertain.

        Each goes with the image where that is followed, or else stands still.
        """
        camera, followed = self.origin.sighting.camera, self.followed
        columns, rows = camera.project_points(points)
        now = warp.nearest_pixels(self._successors, columns, rows)
        across, down = followed.flow.moves.reshape(-1, 2).take(now, axis=0).T
        z = points[2] * followed.gain.take(now)
        with_image = np.stack([*camera.unproject(columns - across, rows - down), np.ones_like(z)]) * z
        is_followed = (now >= 0) & (z > 0)
        points = np.where(is_followed, with_image, moved(points, followed.motion.pose))

        # Where the image shows something new, only a point before the old surface can be that thing.
        z, pixels = points[2], warp.nearest_pixels(camera.indices, *camera.project_points(points))
        surface = self.origin.background.take(followed.flow.sources) * np.nan_to_num(followed.gain, nan=1)
        before_it = z * STEP**2 < local_min(np.fmax(surface, 0)).take(pixels)
        on_it = is_followed | (z < STEP * surface.take(pixels))
        kept = (pixels < 0) | np.where(self._beside_new.take(pixels), before_it, on_it)

        points, pixels = points[:, kept], pixels[kept]
        z = np.maximum(np.abs(points[2]), 1e-3)
        sigma = followed.motion.deviation(depth_slopes(points[0] / z, points[1] / z, z), z)
        return points, np.fmax(sigma, np.where(pixels >= 0, self.nearer.take(pixels), 0)) > STEP - 1

    @cached_property
    def _beside_new(self) -> Array:
        """A known thing's own outline seldom fits exactly, so a thin misfit on its side of that is nothing new."""
        flow = self.followed.flow
        new = (~flow.explained | (flow.sources < 0)).view(np.uint8)
        behind = cv2.dilate(np.fmin(self.origin.background, np.inf), _RIM, iterations=2)
        outlines = (behind > (1 + _HIGH_STEP) * self.origin.background).take(flow.sources) & (flow.sources >= 0)
        around = cv2.dilate(cv2.max(cv2.morphologyEx(new & ~outlines, cv2.MORPH_CLOSE, _GAPS), new), _RIM)
        return np.where(outlines, cv2.morphologyEx(new, cv2.MORPH_OPEN, _RIM), around).view(bool)

    @cached_property
    def _successors(self) -> Array:
        """For each of the origin's thumbnail pixels, the flat index of one that shows it now, or -1."""
        flow = self.followed.flow
        pixels = np.flatnonzero(flow.explained & (flow.sources >= 0))
        successors = np.full(flow.sources.shape, -1, np.int32)
        successors.put(flow.sources.take(pixels), pixels)
        return successors


def carry(origin: Origin, rgb: Array, age_s: float) -> Carried:
    """To another image of the same camera."""
    camera, followed = origin.camera, follow(origin.sighting, origin.pace, Thumbnail(rgb), age_s)
    flow, (nearest, farthest) = followed.flow, depth_range(followed.depth, 1, 1)
    step = np.clip(farthest / nearest - 1, 0, 2)
    smeared = (step > _HIGH_STEP) & (np.abs(flow.moves.view(np.complex64)[..., 0]) > _FAST_PX)
    gain = np.where(flow.explained & ~smeared & (followed.gain > 0), followed.gain, np.float32(np.nan))
    share = _SIGMA_PER_S * age_s + _SIGMA_OF_CHANGE * np.abs(gain - 1)
    share += _SIGMA_OF_STEP * step * np.minimum(flow.misfit, 1)

    nearest, farthest = depth_range(followed.depth, *followed.reach)
    nearer = np.fmax(followed.sigma, _SIGMA_OF_REACH * (1 - 1 / np.fmax(followed.depth / nearest, 1)))
    either = np.fmax(nearer, _SIGMA_OF_REACH * np.minimum(farthest / followed.depth - 1, 2))
    at, added = _to_pixels(flow.moves, camera), _enlarged(np.hypot(share, either), camera)
    depth, uncertainty = (warp.take(each, at, np.nan) for each in (origin.depth, origin.uncertainty))
    depth *= _enlarged(gain, camera)
    unsure = added > STEP - 1
    added *= depth
    return Carried(origin, followed, at, depth, cv2.magnitude(uncertainty, added, uncertainty), unsure, nearer)


def between_frames(view: ColourView, other: Array, share: float) -> Array:
    """The image that `share` of the way to another of the same camera."""
    moves = rough_moves(Thumbnail(view.rgb), Thumbnail(other)) * np.float32(-share)
    if np.quantile(np.abs(moves[::4, ::4]), 0.99) * view.camera.width / moves.shape[1] < _LEAST_SKEW_PX:
        return view.rgb
    return warp.sample(view.rgb, _to_pixels(moves, view.camera), cv2.INTER_NEAREST)


def _to_pixels(moves: Array, camera: Camera) -> Array:
    scale = np.diag(np.divide(camera.size, moves.shape[1::-1]))
    at = cv2.resize(cv2.transform(moves, scale), camera.size)
    return cv2.add(at, camera.pixels, dst=at)


def _enlarged(small: Array, camera: Camera) -> Array:
    return cv2.resize(small, camera.size, interpolation=cv2.INTER_NEAREST_EXACT)
