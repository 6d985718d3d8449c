"""States from a model that reads silence itself, and says where its answer ends."""

import numpy as np

from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.trust.filling import Filling
from adads_ros.trust.states import State, mark

_ANSWERED, _ACTED_ON = 0.4, 0.7  # chances that a depth is right


def states_by_support(support: Array, filling: Filling | None, fills: bool) -> Array:
    """`filling` is None where every cell has a reading. The model's word alone lets no robot act in one that has not.

    Nor does it fill a hole that shows a thing of its own: to the model, a black post is as likely a poster.
    """
    size = support.shape[::-1]
    state, unsupported = np.zeros(support.shape, np.uint8), support < _ANSWERED
    mark(state, support < _ACTED_ON, State.GUESSED)
    mark(state, unsupported, State.UNKNOWN)
    if filling:
        silent = resize_nearest(filling.holes, *size)
        left_open = unsupported | resize_nearest(filling.strange, *size) | resize_nearest(filling.by_too_near, *size)
        mark(state, resize_nearest(filling.black, *size), State.UNKNOWN)
        mark(state, silent, State.GUESSED)
        mark(state, silent & left_open if fills else silent, State.NO_RETURN)
    return state
