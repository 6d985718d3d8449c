"""Scenes of flat panels, ray-traced for any camera. Lenses go through OpenCV, so the truth owes nothing to our code."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.lens import Lens
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.maps.arrays import fill_holes, resize_nearest
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.messages import Messages

PLAIN = Messages()
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
COLOUR = Camera.from_fov(320, 240, 65)
BARREL = Lens((-0.2, 0.05, 0.002, -0.001, 0.0, 0.0, 0.0, 0.0))


@dataclass(frozen=True)
class Panel:
    """The part of the plane `normal . p = distance` within these limits, in the colour camera's frame."""

    distance: float
    colour: tuple = (170, 170, 160)
    x: tuple = (-math.inf, math.inf)
    y: tuple = (-math.inf, math.inf)
    normal: tuple = (0.0, 0.0, 1.0)


WALL = Panel(3.0)
BOX = Panel(1.2, (200, 40, 30), x=(-0.25, 0.15), y=(-0.2, 0.15))
FLOOR = Panel(0.6, (60, 90, 140), normal=(0.0, 1.0, 0.0))


def rolled(degrees, x=0.0, y=0.0, z=0.0):
    half = math.radians(degrees) / 2
    return (x, y, z, 0.0, 0.0, math.sin(half), math.cos(half))


def rotation_of(pose):
    axis = np.array(pose[3:6])
    length = np.linalg.norm(axis)
    return cv2.Rodrigues(axis * (2 * math.atan2(length, pose[6]) / length if length else 0))[0]


def opencv_project(camera, points):
    arguments = (np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.lens.coefficients))
    project = cv2.fisheye.projectPoints if camera.lens.fisheye else cv2.projectPoints
    return project(np.array(points, np.float64).reshape(-1, 1, 3), *arguments)[0].reshape(*points.shape[:-1], 2)


def rays_of(camera):
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height))).reshape(-1, 1, 2).astype(float)
    arguments = (pixels, camera.matrix, np.array(camera.lens.coefficients))
    xy = (cv2.fisheye.undistortPoints if camera.lens.fisheye else cv2.undistortPoints)(*arguments)
    return np.dstack([xy.reshape(camera.height, camera.width, 2), np.ones((camera.height, camera.width))])


def trace(panels, camera, pose=IDENTITY):
    """z in that camera, and colour."""
    origin, rays = np.array(pose[:3]), rays_of(camera) @ rotation_of(pose).T
    depth, rgb = np.full(rays.shape[:2], np.inf), np.zeros(rays.shape, np.uint8)
    for panel in panels:
        with np.errstate(all="ignore"):
            z = (panel.distance - origin @ panel.normal) / (rays @ panel.normal)
            x, y = origin[0] + rays[..., 0] * z, origin[1] + rays[..., 1] * z
        hit = (z > 0) & (z < depth) & (x > panel.x[0]) & (x < panel.x[1]) & (y > panel.y[0]) & (y < panel.y[1])
        depth[hit], rgb[hit] = z[hit], panel.colour
    return depth.astype(np.float32), rgb


@dataclass(frozen=True)
class Setup:
    """Two cameras looking at panels."""

    panels: tuple = (WALL, BOX)
    tof: Camera = field(default_factory=lambda: Camera.from_fov(40, 30, 65))
    pose: tuple = IDENTITY
    colour: Camera = COLOUR
    radial: bool = False
    mixed: bool = False
    """Whether a ToF pixel averages what it covers, weighted by the light that returns."""

    def truth(self):
        return trace(self.panels, replace(self.colour, lens=Lens()))[0]

    def rgb(self):
        return trace(self.panels, self.colour)[1]

    def readings(self):
        size = self.tof.width, self.tof.height
        fine = self.tof.resized(*(side * (5 if self.mixed else 1) for side in size))
        z = trace(self.panels, fine, self.pose)[0]
        z = cv2.resize(1 / z, size, interpolation=cv2.INTER_AREA) / cv2.resize(
            z**-2, size, interpolation=cv2.INTER_AREA
        )
        return (z * np.linalg.norm(rays_of(self.tof), axis=-1) if self.radial else z).astype(np.float32)

    def in_view(self):
        """Which pixels of the rectified colour image show a point inside the ToF's field of view."""
        points = rays_of(replace(self.colour, lens=Lens())) * self.truth()[..., None]
        pixels = opencv_project(self.tof, (points - self.pose[:3]) @ rotation_of(self.pose))
        return ((pixels >= -0.5) & (pixels <= (self.tof.width - 0.5, self.tof.height - 0.5))).all(axis=-1)

    def frame(self, messages=PLAIN, stamp_ns=10**9, *, rgb=None, readings=None):
        colour, tof = messages.header(stamp_ns, "colour"), messages.header(stamp_ns, "tof")
        return Frame(
            messages.image(colour, self.rgb() if rgb is None else rgb),
            messages.image(tof, self.readings() if readings is None else readings),
            messages.camera_info(messages.header(0, "colour"), self.colour),
            messages.camera_info(messages.header(0, "tof"), self.tof),
        )

    def parameters(self):
        return {"tof.pose": list(self.pose), "tof.radial": self.radial}


AWKWARD = Setup(
    tof=replace(Camera.from_fov(80, 60, 48), lens=BARREL),
    pose=rolled(25, x=0.06, y=-0.02, z=0.01),
    colour=Camera.from_fov(640, 480, 65),
    radial=True,
)
"""Rolled, shifted, distorted and radial, with a narrower view than the colour camera's."""


class Blocky:
    """Stands in for the model where a test is about something else: each cell becomes a block."""

    name, device, backend = "blocky", "cpu", "numpy"

    def __call__(self, rgb, depth):
        blocks = resize_nearest(fill_holes(depth)[0], rgb.shape[1], rgb.shape[0])
        return DepthEstimate(blocks, blocks * np.float32(0.005), 7, 0.25)


def assert_matches_scene(depth, setup, edge_px=2):
    """The figures that registration is held to."""
    truth, in_view = setup.truth(), setup.in_view()
    error = np.abs(depth / truth - 1)
    assert np.mean(error[in_view] < 0.03) >= 0.9
    assert np.mean(error[in_view] > 0.1) < 0.015
    assert not np.isfinite(depth[~in_view]).any()
    if edge_px:
        assert np.percentile(edge_offsets_px(depth, truth), 95) <= edge_px


def edge_offsets_px(depth, truth):
    """From each pixel of the estimate's outline of the near object to the true outline."""
    middle = (truth.min() + truth.max()) / 2
    ours, true = (cv2.morphologyEx((z < middle).view(np.uint8), cv2.MORPH_GRADIENT, None) for z in (depth, truth))
    return cv2.distanceTransform(1 - true, cv2.DIST_L2, 5)[ours > 0]
