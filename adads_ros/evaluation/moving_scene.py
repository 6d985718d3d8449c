"""Textured slabs before a wall, seen by a camera that pans to and fro, for benchmarks."""

import math
from functools import cache

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.messages import Messages

RATIO, RATE_HZ, PERIOD_TICKS, TICKS_A_TOF_FRAME = 8, 30, 60, 3
_SWING = 0.06  # of the width


def moving_frame(
    messages: Messages, width: int, height: int, tick: int, tof_size: tuple[int, int] | None = None
) -> Frame:
    """A colour frame, and a registered ToF frame of the same moment, by default with an eighth of its width."""
    left = round(_SWING * width * (1 + math.sin(2 * math.pi * tick / PERIOD_TICKS)))
    rgb, depth = (np.ascontiguousarray(each[:, left : left + width]) for each in _panorama(width, height))
    tof = cv2.resize(depth, tof_size or (width // RATIO, height // RATIO), interpolation=cv2.INTER_AREA)
    header, camera = messages.header(10**9 + tick * 10**9 // RATE_HZ, "camera"), Camera.from_fov(width, height, 60)
    infos = (messages.camera_info(header, camera.resized(*each.shape[1::-1])) for each in (rgb, tof))
    return Frame(messages.image(header, rgb), messages.image(header, tof), *infos)


@cache
def _panorama(width: int, height: int) -> tuple[Array, Array]:
    rng, size = np.random.default_rng(0), (math.ceil(width * (1 + 2 * _SWING)), height)
    depth = cv2.resize(rng.integers(1, 4, (4, 5)).astype(np.float32), size, interpolation=cv2.INTER_NEAREST)
    texture = cv2.resize(rng.uniform(0, 50, (height // RATIO, size[0] // RATIO, 3)), size)
    return (60 * depth[..., None] + texture).astype(np.uint8), depth
