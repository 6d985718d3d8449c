"""The colour image brought to the ToF's own cells, and the model's answer reprojected.

Resampling coarse depth would erase where an edge falls within a cell, so only dense images are resampled. Both ways
use one map, which stretches like a rubber sheet and never folds or tears. Near surfaces carry a rim of background with
them, so their outlines move whole, and return to exactly the pixels that they came from.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from adads_ros.geometry.camera import Window
from adads_ros.geometry.rig import Rig
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array, fill_holes, resize_nearest
from adads_ros.maps.edges import edges, is_step, steepness
from adads_ros.maps.resampling import smoothed

_RIM_PX = 8  # the least width of a near surface's rim, which is at least a cell too
_MAX_STRETCH = 0.9  # of the slope at which the sheet would fold
_TOLERANCE_PX = 2  # parallax that is too small to matter
_LEAST_STEP = 2.2  # times what a plane's own slope gives


@dataclass(frozen=True)
class Reprojection:
    """Depth from the guide, as the colour camera sees it."""

    depth: Array
    """z in the colour camera's frame."""
    on_guide: Array
    """What was reprojected: the ToF's z."""
    source: Array | None
    """The flat index of the guide's pixel that each value lies in. None if nothing has moved."""
    shadowed: Array
    """Where the ToF does not see that surface, so that its depth was taken from beside the shadow."""
    outside: Array
    """Beyond the ToF's view, where the other maps mean nothing, unless both images share a view."""
    rim: tuple[Array, Array] | None = None
    """Flat indices of the pixels that were carried with a nearer surface, and of those that show them on the guide."""

    def of(self, other: Array) -> Array:
        """Another map, moved likewise."""
        return other if self.source is None else other.take(self.source, mode="clip")


@dataclass(frozen=True)
class DepthGrid:
    """Readings as the colour camera would have made them, at the sensor's own density, for pictures and baselines."""

    depth: Array
    """z in the colour camera's frame, with NaN in holes and occlusion shadows."""
    window: Window
    """The part of the colour image whose field of view it has."""


class Registration:
    """One frame's map between the colour image and the guide."""

    def __init__(self, rig: Rig, cells: Array, displacement: Array | None = None) -> None:
        """`cells` is the ToF's z, with the guide's view. `displacement` is what `alignment` found."""
        self.rig, self.cells, self.displacement = rig, cells, displacement
        self.in_place = rig.in_place and displacement is None

    @classmethod
    def of(cls, rig: Rig, depth: Array) -> "Registration":
        """From the ToF's whole image, which may hold infinities, and need hold no reading."""
        cells = depth[rig.cells.slices]
        return cls(rig, np.where(np.isfinite(cells), cells, np.float32(np.nan)))

    def displaced(self, displacement: Array) -> "Registration":
        moved = Registration(self.rig, self.cells, displacement)
        moved._sheet = self._sheet
        return moved

    def to_guide(self, image: Array) -> Array:
        """An image of the colour camera's, as the ToF would see it. Whole pixels move, so no outline blurs."""
        return image if self.in_place else warp.sample(image, self._guide_sources, cv2.INTER_NEAREST)

    def to_colour(self, depth: Array) -> Reprojection:
        """Reproject the ToF's z at each pixel of the guide onto every pixel of the colour image."""
        if self.in_place:
            nowhere = np.zeros(depth.shape, bool)
            return Reprojection(depth, depth, None, nowhere, nowhere)
        return self._reproject(depth, None)

    def grid(self) -> DepthGrid:
        """The cells themselves, reprojected."""
        rig, window = self.rig, self.rig.window
        if self.in_place:
            return DepthGrid(self.cells, window)
        width, height = (max(round(n / max(px, 1)), 1) for n, px in zip(window.size, rig.colour_pitch_px, strict=True))
        centres = warp.rescaled(warp.pixels(width, height), (height, width), window.size[::-1])
        filled, size = fill_holes(self.cells)[0], (3 * self.cells.shape[1], 3 * self.cells.shape[0])
        blocks, at_edge = (resize_nearest(each, *size) for each in (filled, edges(filled)))
        enlarged = np.where(at_edge, blocks, cv2.resize(filled, size))
        seen = self._reproject(enlarged, centres + np.array([window.left, window.top], np.float32))
        measured = seen.of(resize_nearest(np.isfinite(self.cells), *size)) & ~(seen.shadowed | seen.outside)
        return DepthGrid(np.where(measured, seen.depth, np.float32(np.nan)), window)

    def _reproject(self, depth: Array, at: Array | None) -> Reprojection:
        """Read depth that has the guide's view for these coordinates in the colour image, or for all of its pixels."""
        rig, sheet = self.rig, self._sheet_on_colour

        def spread(at_nodes: Array) -> Array:
            return warp.to_pixels(at_nodes, *rig.colour.size) if at is None else warp.between_nodes(at_nodes, at)

        indices = rig.surely_seen if at is None else np.arange(depth.size, dtype=np.int32).reshape(depth.shape)

        def look_up(on_guide: Array) -> tuple[Array, Array, Array]:
            there = warp.rescaled(on_guide, rig.guide.shape, depth.shape)
            source = warp.take(indices, there, -1)
            beyond = source < 0
            if rig.in_place and beyond.any():  # `Upsampler` answers there too
                source = warp.sample(indices, there, cv2.INTER_NEAREST)
            source = source.astype(np.intp)
            return smoothed(depth.take(source, mode="clip"), depth, there).ravel(), source.ravel(), beyond.ravel()

        pixels = rig.colour.pixels if at is None else at
        shape, pixels = pixels.shape[:2], pixels.reshape(-1, 2)
        at_nodes = self._displaced(rig.colour.nodes if rig.in_place else rig.on_guide(rig.node_lines, sheet))
        z, source, outside = look_up(spread(at_nodes))
        shadowed, carried = np.zeros(z.shape, bool), None
        if rig.parallax_px_m:
            # Rims came with another surface's parallax. Now that their depth is known, look where they really are.
            slip = cv2.absdiff(1 / z.reshape(shape), spread(sheet)).ravel()
            rim = np.flatnonzero((slip > _TOLERANCE_PX / rig.parallax_px_m) & ~outside)
            carried = rim, source[rim]
            first, lines = z[rim], rig.sight_lines(*pixels.take(rim, axis=0).T)
            second, own, outside[rim] = look_up(self._displaced(rig.on_guide(lines, 1 / first)))
            settles = np.abs(1 / second - 1 / first) < slip[rim] / 4  # as on a steep floor, which hides nothing
            shadowed[rim] = hidden = is_step(first, second) & ~settles
            z[rim], source[rim] = np.where(hidden, first, second), np.where(hidden, source[rim], own)
        z, source, shadowed, outside = (each.reshape(shape) for each in (z, source, shadowed, outside))
        rig.to_colour_z(z, rig.z_gain if at is None else spread(rig.node_lines[4]))
        return Reprojection(z, depth, source, shadowed, outside if z.min() > 0 else outside | (z <= 0), carried)

    @cached_property
    def _guide_sources(self) -> Array:
        """For each pixel of the guide, its coordinates in the colour image."""
        rig = self.rig
        x, y = rig.guide.node_rays
        if self.displacement is not None:
            moved = rig.guide.nodes + self.displacement
            if rig.in_place:
                return warp.to_pixels(moved, *rig.guide.size)
            x, y = np.moveaxis(warp.between_nodes(np.dstack([x, y]), moved), -1, 0)
        at_nodes = warp.coordinates(*rig.colour.project(*rig.to_colour(x, y, self._sheet)[:2]))
        return warp.to_pixels(at_nodes, *rig.guide.size)

    @cached_property
    def _sheet(self) -> Array:
        """The nearness at which each of the guide's nodes is mapped."""
        rig, nodes = self.rig, self.rig.guide.nodes
        if not rig.parallax_px_m:
            return np.zeros(nodes.shape[:2], np.float32)
        near = _with_rims(self.cells, rig.guide.width / self.cells.shape[1])
        sheet = warp.sample(near, warp.rescaled(nodes, rig.guide.shape, near.shape))
        # Where the ToF sees behind a near surface, lift the sheet into a ramp, or it would show that surface twice.
        step, relief = warp.NODE_PX / rig.parallax_px_m, float(np.ptp(sheet))
        while step < relief:
            ahead = warp.between_nodes(sheet, nodes + np.float32(step) * rig.node_parallax)
            sheet, step = np.maximum(sheet, ahead - _MAX_STRETCH * step), 2 * step
        return sheet

    @cached_property
    def _sheet_on_colour(self) -> Array:
        """The nearness at which the ray of each of the colour image's nodes meets the sheet, by bisection."""
        far, towards = self.rig.node_tracks
        if self.displacement is not None:
            far = warp.before_displacement(far, self.displacement)

        def height(nearness: Array) -> Array:
            return warp.between_nodes(self._sheet, far + towards * cv2.merge([nearness] * 2)) - nearness

        low, span = np.full(far.shape[:2], self._sheet.min()), float(np.ptp(self._sheet))
        if not span:
            return low
        while span * self.rig.parallax_px_m > warp.NODE_PX:
            span /= 2
            low += np.float32(span) * (height(low + span) > 0)
        under, over = height(low), height(low + span)
        return low + span * np.clip(under / np.maximum(under - over, 1e-9), 0, 1)

    def _displaced(self, at: Array) -> Array:
        """A shift of a few pixels is too fine to say where the ToF's view ends, so it blanks no border."""
        if self.displacement is None:
            return at
        moved, last = warp.before_displacement(at, self.displacement), np.array(self.rig.guide.size, np.float32) - 1
        inside = np.clip(moved, np.minimum(at, warp.NODE_PX), np.maximum(at, last - warp.NODE_PX))
        return moved + np.clip(inside - moved, -warp.NODE_PX, warp.NODE_PX)


def _with_rims(cells: Array, pitch_px: float) -> Array:
    """Nearness without holes, in which near surfaces have grown a rim."""
    # Rounded up, or the ramp beyond the rim would begin on the near surface, and smear it over the guide.
    near, reach = np.fmax(1 / cells, 0), max(int(_RIM_PX / pitch_px + 0.9), 1)
    around = np.ones((2 * reach + 1,) * 2, np.uint8)
    own, grown = _thinned(near, pitch_px), _thinned(cv2.dilate(near, around), pitch_px)
    by_slope = reach * len(own) / len(near) * steepness(own, 5)
    return np.where(grown - own > _LEAST_STEP * by_slope, grown, own)  # a slope has no rim


def _thinned(values: Array, pitch_px: float) -> Array:
    """No denser than the nodes, and with each 0 given its nearest other value."""
    if pitch_px < warp.NODE_PX:
        values = resize_nearest(values, *(max(round(n * pitch_px / warp.NODE_PX), 1) for n in values.shape[::-1]))
    return np.fmax(fill_holes(np.where(values > 0, values, np.float32(np.nan)))[0], 0)
