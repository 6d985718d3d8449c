"""What follows from two calibrations and the pose between them, whatever the scene."""

from functools import cached_property

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera, Window
from adads_ros.maps import warp
from adads_ros.maps.arrays import MAX_PIXELS, MAX_SIDE_PX, Array

_USUAL_NEARNESS = (0.0, 1.25, 2.5)
"""Per metre. Sizes are chosen for everything from infinity to 0.4 m."""
_PROBES = 48  # rays across the ToF's view, with which its overlap with the colour camera's is measured
_MIN_Z = 1e-3


class Rig:
    """A ToF camera beside a rectified colour camera, and the sizes at which the model sees their frames.

    Nearness is 1 / z in the ToF's frame. Parallax is linear in it.
    """

    def __init__(self, tof: Camera, colour: Camera, pose: Array, before: "Rig | None" = None) -> None:
        """`pose` takes points from the ToF's optical frame into the colour camera's.

        `before` is the same cameras before a joint moved. Its sizes are kept, since a new one stalls the model.
        """
        self.tof, self.colour, self.pose = tof, colour, pose
        self._rotation: list[list[float]] = pose[:3, :3].tolist()
        self._colour_origin: list[float] = np.linalg.inv(pose)[:3, 3].tolist()
        self._probes: tuple[Array, Array] = before._probes if before else _probes(tof)
        pitch_px, cells, self.window = self._overlap()
        """The window is the part of the colour image that the ToF covers."""
        self.pitch_px: tuple[float, float] = before.pitch_px if before else pitch_px
        """Colour pixels from one cell to the next, along the ToF's rows and down its columns."""
        if before:
            cells = before.cells if before.cells.holds(cells) else Window(0, 0, tof.width, tof.height)
        self.cells: Window = cells
        """The part of the ToF's image that the model reads."""
        self.guide: Camera = before.guide if before and cells == before.cells else self._guide_camera()
        """The ToF's view of those cells, with the colour camera's density of pixels."""
        self.in_place = np.allclose(pose, np.eye(4), 0, 1e-6) and self.guide.matches(colour)
        """Whether the colour image is its own guide."""

    def to_colour(self, x: Array, y: Array, nearness: Array | float) -> tuple[Array, Array, Array]:
        """The colour camera's x / z and y / z of points on the ToF's rays (x, y, 1), and their z over the ToF's."""
        ox, oy, oz = self._colour_origin
        x, y, z = x - ox * nearness, y - oy * nearness, 1 - oz * nearness
        x, y, z = (a * x + b * y + c * z for a, b, c in self._rotation)
        z[z < _MIN_Z] = np.nan
        return x / z, y / z, z

    def sight_lines(self, columns: Array, rows: Array) -> Array:
        """[5, ...]: how the ToF sees the colour camera's rays through these pixels. See `on_guide`."""
        x, y = self.colour.unproject(columns, rows)
        x, y, z = (a * x + b * y + c for a, b, c in zip(*self._rotation, strict=True))
        z[z < _MIN_Z] = np.nan
        x, y, (ox, oy, oz) = x / z, y / z, self._colour_origin
        return np.stack([x, y, ox - oz * x, oy - oz * y, 1 / z])

    def on_guide(self, lines: Array, nearness: Array | float) -> Array:
        """The guide's coordinates of the points of this nearness on `sight_lines`."""
        return warp.coordinates(*self.guide.project(lines[0] + nearness * lines[2], lines[1] + nearness * lines[3]))

    def to_colour_z(self, z: Array, gain: Array) -> None:
        """Turn the ToF's z into the colour camera's, in place. `gain` is the last row of `sight_lines`."""
        z -= self._colour_origin[2]
        z *= gain

    def tof_z(self, colour_z: Array) -> Array:
        """The other way, for a whole map of the colour image."""
        return colour_z / self.z_gain + np.float32(self._colour_origin[2])

    @cached_property
    def node_lines(self) -> Array:
        """The `sight_lines` of the colour image's nodes."""
        return self.sight_lines(*np.moveaxis(self.colour.nodes, -1, 0))

    @cached_property
    def surely_seen(self) -> Array:
        """`guide.indices`, with -1 along the border if parallax makes that uncertain. OpenCV reads floats faster."""
        indices = self.guide.indices.astype(np.float32)
        return np.pad(indices[1:-1, 1:-1], 1, constant_values=-1) if self.parallax_px_m else indices

    @cached_property
    def z_gain(self) -> Array:
        """For `to_colour_z`, at every colour pixel."""
        return np.ascontiguousarray(warp.to_pixels(self.node_lines[4], *self.colour.size))

    @cached_property
    def node_tracks(self) -> tuple[Array, Array]:
        """Those rays as straight tracks on the guide: where infinity is, and the move for each unit of nearness."""
        far, near = (self.on_guide(self.node_lines, nearness) for nearness in (0.0, 1.0))
        return far, near - far

    @cached_property
    def node_parallax(self) -> Array:
        """[..., 2] at the guide's nodes: how a point moves there as it comes nearer along a colour camera's ray."""
        (x, y), (ox, oy, oz), small = self.guide.node_rays, self._colour_origin, 0.01
        moved = warp.coordinates(*self.guide.project(x + small * (ox - oz * x), y + small * (oy - oz * y)))
        return (moved - self.guide.nodes) / small

    @property
    def middle_parallax(self) -> Array | None:
        """That of the guide's middle. None for two cameras in one place."""
        rows, columns = self.guide.nodes.shape[:2]
        return self.node_parallax[rows // 2, columns // 2] if self.parallax_px_m else None

    @property
    def colour_pitch_px(self) -> tuple[float, float]:
        """The pitch along the colour image's rows, and down its columns."""
        return self.pitch_px if abs(self._rotation[0][0]) > abs(self._rotation[0][1]) else self.pitch_px[::-1]

    @cached_property
    def parallax_px_m(self) -> float:
        """About how many pixels a point moves between the two views, for each unit of nearness."""
        ox, oy, oz = self._colour_origin
        return float(np.hypot(ox, oy) * self.colour.fx + abs(oz) * self.colour.width / 2)

    def _overlap(self) -> tuple[tuple[float, float], Window, Window]:
        """The pitch, the cells that the colour camera can see, and the colour pixels that the ToF can."""
        tof, colour = self.tof, self.colour
        seen = np.array([colour.project(*self.to_colour(*self._probes, near)[:2]) for near in _USUAL_NEARNESS])
        down, across = np.hypot(*np.gradient(seen[0], axis=1)), np.hypot(*np.gradient(seen[0], axis=2))
        margins_px = colour.margin_px(seen[:, 0], seen[:, 1])
        shared = (margins_px[0] > 0) & np.isfinite(across + down)
        if not shared.any():
            raise AdadsError(
                "the two cameras' views do not overlap: tof.pose or TF must join optical frames, z forward"
            )
        across_px, down_px = float(np.median(across[shared])), float(np.median(down[shared]))
        visible = margins_px > -max(across_px, down_px)
        probes = np.argwhere(visible.any(0))[:, ::-1] * (tof.width, tof.height) / _PROBES
        pixels = np.round(np.moveaxis(seen, 1, -1)[visible] + 0.5)
        pitch_px = across_px * _PROBES / tof.width, down_px * _PROBES / tof.height
        return pitch_px, _around(probes, 1, tof), _around(pixels, 0, colour)

    def _guide_camera(self) -> Camera:
        size = np.multiply((self.cells.width, self.cells.height), self.pitch_px)
        size = size * min(1, MAX_SIDE_PX / size.max(), (MAX_PIXELS / (size + 1).prod()) ** 0.5)
        return self.tof.cropped(self.cells).resized(*np.maximum(np.round(size), 2).astype(int).tolist())


def rig_for(tof: Camera, colour: Camera, pose: Array, before: Rig | None) -> Rig:
    """The rig `before`, for as long as it holds."""
    if min(tof.size) < 2:
        raise AdadsError(f"the depth is {tof.width}x{tof.height}: it needs at least two rows and two columns")
    if before is None or (before.tof, before.colour) != (tof, colour):
        return Rig(tof, colour, pose)
    return before if np.array_equal(before.pose, pose) else Rig(before.tof, before.colour, pose, before)


def _probes(tof: Camera) -> tuple[Array, Array]:
    """Rays from one outer edge of the image to the other."""
    return tof.unproject(*np.meshgrid(*(np.linspace(-0.5, n - 0.5, _PROBES + 1) for n in (tof.width, tof.height))))


def _around(corners: Array, margin: int, camera: Camera) -> Window:
    """The whole pixels that hold these points [N, 2], which count from the image's outer corner."""
    size = camera.width, camera.height
    low = np.clip(np.floor(corners.min(0)) - margin, 0, np.subtract(size, 1)).astype(int)
    high = np.clip(np.ceil(corners.max(0)) + margin, low + 1, size).astype(int)
    return Window(*low.tolist(), *(high - low).tolist())
