"""A ToF whose image is a mirror image, with the calibration of that image."""

import numpy as np
import pytest

from adads_ros import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.pipeline.captures import DepthDecoder
from adads_ros.settings import TofSettings

D = [-0.1, 0.02, 0.01, -0.02, 0, 0, 0, 0, 0.01, 0.002, -0.01, 0.003, 0.02, -0.03]
CAMERA = Camera.from_matrix(40, 30, [36, 0, 21, 0, 37, 13, 0, 0, 1], D)


def points(flip):
    given, depth = Intrinsics.of(CAMERA), np.linspace(1, 1.3, 1200, dtype=np.float32).reshape(30, 40)
    capture = DepthDecoder(TofSettings(flip=flip, radial=True), print, given).from_array(depth, given, None, 0)
    return np.dstack([*capture.camera.rays, np.ones(CAMERA.shape)]) * capture.depth[..., None]


@pytest.mark.parametrize(("flip", "axis", "signs"), [("horizontal", 1, (-1, 1, 1)), ("vertical", 0, (1, -1, 1))])
def test_every_reading_lands_at_its_mirror_image(flip, axis, signs):
    assert points(flip) == pytest.approx(np.flip(points("none"), axis) * signs, abs=1e-4)
