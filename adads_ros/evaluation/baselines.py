"""Upsampling without a model."""

import cv2
import numpy as np
from PIL import Image

from adads_ros.datasets.kernels import BICUBIC
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, fill_holes

# Tuned for RMSE on Middlebury scenes at ratios of 4, 8 and 16, where one pair of values serves all three.
SMOOTHING, COLOUR_SIGMA = 1.5, 3.5


def bicubic(rgb: Array, depth: Array) -> Array:
    """Pillow's bicubic, as in the literature, after giving each NaN hole its nearest measurement."""
    filled, _ = fill_holes(depth)
    return np.array(Image.fromarray(filled).resize((rgb.shape[1], rgb.shape[0]), BICUBIC))


def classical(rgb: Array, depth: Array) -> Array:
    """Bicubic, then OpenCV's fast global smoother (Min et al. 2014), guided by colour over about one ToF cell."""
    if not hasattr(cv2, "ximgproc"):
        raise AdadsError("the classical filter needs OpenCV's contrib modules: install opencv-contrib-python-headless")
    smooth = bicubic(rgb, depth)
    strength = SMOOTHING * smooth.size / depth.size
    return cv2.ximgproc.fastGlobalSmootherFilter(np.ascontiguousarray(rgb), smooth, strength, COLOUR_SIGMA)
