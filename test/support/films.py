"""Textured panels filmed by a rig that moves, with their exact truth."""

import math
from dataclasses import dataclass, field, replace
from functools import cache

import cv2
import numpy as np
from analytic import IDENTITY, Panel, rotation_of

from adads_ros import Camera, Pipeline, Settings

WALL = Panel(3.0, (150, 160, 170))
BOX = Panel(1.2, (200, 60, 40), x=(-0.3, 0.1), y=(-0.25, 0.2))
POST = Panel(1.8, (40, 170, 70), x=(0.4, 0.6), y=(-0.6, 0.7))
START_NS = 10**12


@cache
def _grain():
    noise = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    grain = cv2.GaussianBlur(noise, (0, 0), 2) + 2 * cv2.GaussianBlur(noise, (0, 0), 6)
    return 14 * grain / grain.std()


def panned(degrees, x=0.0, z=0.0):
    half = math.radians(degrees) / 2
    return (x, 0.0, z, 0.0, math.sin(half), 0.0, math.cos(half))


def slid(panel, x=0.0, z=0.0):
    return replace(panel, distance=panel.distance + z, x=(panel.x[0] + x, panel.x[1] + x))


@dataclass(frozen=True)
class Film:
    """`panels` and `pose` are functions of the time in seconds. The ToF is in the colour camera's place."""

    panels: object = lambda t: (WALL, BOX, POST)
    pose: object = lambda t: IDENTITY
    colour: Camera = field(default_factory=lambda: Camera.from_fov(320, 240, 60))
    cells: tuple = (80, 60)
    grain: float = 1.0
    """The strength of the panels' pattern."""
    noise: float = 0.0
    """In grey levels, and new in each frame."""

    @property
    def tof(self):
        return self.colour.resized(*self.cells)

    def look(self, t):
        """Colour and z."""
        pose = self.pose(t)
        rays = cv2.transform(np.dstack([*self.colour.rays, np.ones(self.colour.shape, np.float32)]), rotation_of(pose))
        depth, rgb = np.full(self.colour.shape, np.inf, np.float32), np.zeros(rays.shape, np.float32)
        for panel in self.panels(t):
            z = np.float32((panel.distance - np.dot(pose[:3], panel.normal)) / np.einsum("...i,i", rays, panel.normal))
            x, y = pose[0] + rays[..., 0] * z, pose[1] + rays[..., 1] * z
            hit = (z > 0) & (z < depth) & (x > panel.x[0]) & (x < panel.x[1]) & (y > panel.y[0]) & (y < panel.y[1])
            left, scale = (panel.x[0], 200) if panel.x[0] > -math.inf else (0, 90)
            grain = cv2.remap(_grain(), (x - left) * scale, y * scale, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            depth[hit], rgb[hit] = z[hit], self.grain * grain[hit, None] + panel.colour
        if self.noise:
            rgb += np.random.default_rng(START_NS + round(t * 1e9)).normal(0, self.noise, rgb.shape)
        return rgb.clip(0, 255).astype(np.uint8), depth

    def readings(self, t):
        return cv2.resize(self.look(t)[1], self.cells, interpolation=cv2.INTER_NEAREST_EXACT)

    def pipeline(self, model, pose=IDENTITY, **changes):
        return Pipeline.for_rig(self.colour, self.tof, pose, model, Settings().updated(changes))

    def answer(self, pipeline, t, *, measured_at=None):
        readings = None if measured_at is None else self.readings(measured_at)
        return pipeline.process(self.look(t)[0], readings, stamp_ns=START_NS + round(t * 1e9))

    def frame(self, messages, t, tof_t=None):
        from adads_ros.pipeline.intake import Frame

        tof_t = t if tof_t is None else tof_t
        colour, tof = (messages.header(START_NS + round(each * 1e9), "camera") for each in (t, tof_t))
        images = messages.image(colour, self.look(t)[0]), messages.image(tof, self.readings(tof_t))
        return Frame(*images, messages.camera_info(colour, self.colour), messages.camera_info(tof, self.tof))
