"""What is known of each pixel. All that is published follows from this."""

from enum import IntEnum

import numpy as np

from adads_ros.maps.arrays import Array


class State(IntEnum):
    """Where several apply to a pixel, the last one holds."""

    MEASURED = 0
    """The ToF has a reading there."""
    FILLED = 1
    """In a dropout: a hole too small to be a thing."""
    GUESSED = 2
    """It has a depth, but the model doubts it, or something that gave no reading may be there."""
    OCCLUSION_SHADOW = 3
    """Hidden from the ToF by something nearer. It has the background's depth."""
    UNKNOWN = 4
    """It has changed since the ToF measured, the model cannot place it, or a thing that is too near may hide it."""
    NO_RETURN = 5
    TOO_FAR = 6
    TOO_NEAR = 7
    OUTSIDE_VIEW = 8
    """Of the ToF, or of the colour camera before its image was rectified."""


def has_depth(state: Array) -> Array:
    return state <= np.uint8(State.OCCLUSION_SHADOW)


def may_be_acted_on(state: Array) -> Array:
    """No setting admits the others to the filtered depth or the cloud."""
    return state <= np.uint8(State.FILLED)


def mark(state: Array, where: Array, new: State) -> None:
    """Give these pixels a state, unless they have one that outranks it."""
    np.maximum(state, where.view(np.uint8) * np.uint8(new), out=state)


def of_readings(depth: Array) -> Array:
    """What each cell says by itself."""
    state = np.zeros(depth.shape, np.uint8)
    mark(state, np.isnan(depth), State.NO_RETURN)
    mark(state, depth == np.inf, State.TOO_FAR)
    mark(state, depth == -np.inf, State.TOO_NEAR)
    return state
