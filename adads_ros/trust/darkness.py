"""What the colour image says of things that may be too dark for a ToF."""

import numpy as np

from adads_ros.maps.arrays import Array

_BLACK, _LEVELS = 0.4, (30, 80)  # a share of the usual brightness; and the grey levels of any noise, and of any black


def may_be_black(grey: Array, usual: Array | float) -> Array:
    """`usual` is the brightness of what is around it. In the dark anything may be."""
    return grey < np.clip(_BLACK * usual, *_LEVELS)
