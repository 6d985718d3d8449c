"""Upsampling without a model."""

import cv2
import numpy as np
from PIL import Image

from adads_ros.datasets.kernels import BICUBIC
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.transforms import moved
from adads_ros.maps.arrays import Array, fill_holes

# Tuned for RMSE on Middlebury scenes at ratios of 4, 8 and 16, where one pair of values serves all three.
SMOOTHING, COLOUR_SIGMA = 1.5, 3.5


def registered(depth: Array, tof: Camera, colour: Camera, pose: Array) -> Array:
    """As depth_image_proc does it: each cell goes to the nearest pixel of `colour`, where the nearest one wins."""
    x, y = tof.rays
    x, y, z = moved(np.stack([x * depth, y * depth, depth])[:, depth > 0], pose)
    columns, rows = np.rint(colour.project(x / z, y / z)).astype(int)
    seen = (z > 0) & (columns >= 0) & (columns < colour.width) & (rows >= 0) & (rows < colour.height)
    nearest = np.full(colour.shape, np.nan, np.float32)
    np.fmin.at(nearest, (rows[seen], columns[seen]), z[seen].astype(np.float32))
    return nearest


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
