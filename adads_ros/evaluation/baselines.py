"""Upsampling without a model."""

import numpy as np
from PIL import Image

from adads_ros.sensor.arrays import Array, fill_holes


def bicubic(rgb: Array, depth: Array) -> Array:
    """Pillow's bicubic, as in the literature, after giving each NaN hole its nearest measurement."""
    filled, _ = fill_holes(depth)
    return np.array(Image.fromarray(filled).resize((rgb.shape[1], rgb.shape[0]), Image.BICUBIC))
