"""States from a model that reads silence itself, and says where its answer ends."""

import numpy as np

from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.trust.states import State, mark

_ANSWERED, _ACTED_ON = 0.5, 0.8  # chances that a depth is right


def states_by_support(support: Array, cells: Array, fills: bool) -> Array:
    """The model's word alone lets no robot act where the ToF had no return."""
    silent = resize_nearest(~(cells > 0), *support.shape[::-1])
    state, unsupported = np.zeros(support.shape, np.uint8), support < _ANSWERED
    mark(state, silent | (support < _ACTED_ON), State.GUESSED)
    mark(state, unsupported, State.UNKNOWN)
    mark(state, silent & unsupported if fills else silent, State.NO_RETURN)
    return state
