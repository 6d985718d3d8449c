"""The Middlebury 2014 motorcycle (Scharstein et al.), which scikit-image ships with its true disparity."""

import cv2
import numpy as np

from adads_ros.demo.stills import Still
from adads_ros.errors import needs_extra
from adads_ros.geometry.camera import Camera, Window
from adads_ros.maps.arrays import Array, fill_holes, to_millimetres

CREDIT = "Middlebury 2014 stereo data (Scharstein et al.), through scikit-image"
_CAMERA = Camera(741, 500, 994.978, 994.978, 311.193, 254.877)
_BASELINE_M, _DISPARITY_OFFSET_PX = 0.193001, 31.086
_CROP = Window(64, 10, 640, 480)
_TOF_SIZE, _TOF_NOISE = (80, 60), 0.005


def motorcycle() -> tuple[Still, Array]:
    """The photograph with depth as an 80x60 ToF would give it, and the true depth, with NaN where it is unknown."""
    with needs_extra("demo"):
        from skimage.data import stereo_motorcycle

    rgb, _, disparity = stereo_motorcycle()
    truth = _CAMERA.fx * _BASELINE_M / (disparity[_CROP.slices] + _DISPARITY_OFFSET_PX)
    truth = np.where(truth > 0, truth, np.nan).astype(np.float32)
    coarse = cv2.resize(fill_holes(truth)[0], _TOF_SIZE, interpolation=cv2.INTER_AREA)
    noisy = coarse * np.random.default_rng(0).normal(1, _TOF_NOISE, coarse.shape)
    return Still(np.ascontiguousarray(rgb[_CROP.slices]), to_millimetres(noisy), _CAMERA.cropped(_CROP)), truth
