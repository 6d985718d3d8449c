"""Keeps the rim of the filtered depth from blinking. Noise moves an outline, and the doubt along it, by a pixel."""

from adads_ros.maps.arrays import Array, local_min
from adads_ros.trust.states import State, mark


def hold_back_new_rims(state: Array, sure: Array, was_sure: Array | None) -> Array:
    """A pixel that was doubted a frame ago stays so while it borders on doubt. Returns those that are still `sure`.

    It only ever withholds, and by one pixel at most, however the scene moves.
    """
    if was_sure is None or was_sure.shape != sure.shape:
        return sure
    steady = sure & (was_sure | local_min(sure.view("uint8")).view(bool))
    mark(state, sure ^ steady, State.GUESSED)
    return steady
