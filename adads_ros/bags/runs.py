"""Where a recorder's clock started again, as simulated time does when the simulator is reset.

Time also goes back in a bag that was written one topic after another, or a little out of order. That is still one run.
"""

from collections.abc import Collection

import numpy as np

from adads_ros.maps.arrays import Array

_GAP_PERIODS = 1.5  # a frame that was only written late has left a gap of two
_MOST_STEPS_BACK = 1 / 3  # frames in no order at all go back at half of their steps


def run_numbers(topics: Array, times_ns: Array, cameras: Collection[int]) -> Array:
    """The run of each message, from 0. They are given as written, and only the topics of `cameras` can show a reset."""
    places = {camera: np.flatnonzero(topics == camera) for camera in cameras}
    restarts = {camera: _restarts(times_ns[at]) for camera, at in places.items()}
    witness = max(cameras, key=lambda camera: (len(restarts[camera]), len(places[camera])), default=None)
    if witness is None or not (resets := restarts[witness]):
        return np.zeros(len(topics), int)
    between = [(places[witness][reset - 1], places[witness][reset]) for reset in resets]
    firsts = [before + 1 + np.diff(times_ns[before : after + 1]).argmin() for before, after in between]
    runs = np.searchsorted(firsts, np.arange(len(topics)), side="right")
    for topic in np.unique(topics):  # one that saw every reset knows best, wherever it was written
        at = np.flatnonzero(topics == topic)
        own = restarts[topic] if topic in restarts else _steps_back(times_ns[at])
        if len(own) == len(resets):
            runs[at] = np.searchsorted(own, np.arange(len(at)), side="right")
    return runs


def _steps_back(times_ns: Array) -> list[int]:
    return (np.flatnonzero(np.diff(times_ns) < 0) + 1).tolist()


def _restarts(times_ns: Array) -> list[int]:
    """Which of one camera's frames begin a later run."""
    backs, steps_ns = _steps_back(times_ns), np.diff(times_ns)
    if not backs or len(backs) > _MOST_STEPS_BACK * len(steps_ns) or not (steps_ns > 0).any():
        return []
    gap_ns = _GAP_PERIODS * np.median(steps_ns[steps_ns > 0])
    run, *stretches = np.split(times_ns, backs)
    restarts = []
    for first, stretch in zip(backs, stretches, strict=True):
        within = stretch[(stretch >= run[0]) & (stretch <= run[-1])]
        holes_ns = run[np.searchsorted(run, within)] - run[np.searchsorted(run, within, side="right") - 1]
        if (holes_ns <= gap_ns).any() or run[0] - stretch[0] > gap_ns:
            restarts.append(first)
            run = stretch
        else:
            run = np.sort(np.concatenate([run, stretch]))
    return restarts
