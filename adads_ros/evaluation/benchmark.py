"""Scores a model, the baselines and any ablations on a data set's frames, under each protocol."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from adads_ros.datasets.colourisation import fill_by_colourisation
from adads_ros.datasets.frames import Entry, TruthFrame
from adads_ros.errors import AdadsError
from adads_ros.evaluation import baselines, metrics
from adads_ros.evaluation.ablations import Method
from adads_ros.evaluation.protocols import Protocol
from adads_ros.inference.upsampler import Upsampler
from adads_ros.maps.arrays import Array


class Trial(NamedTuple):
    """One frame under one protocol. `depths` and `scores` go by method."""

    protocol: Protocol
    frame: TruthFrame
    measured: Array
    depths: dict[str, Array]
    uncertainty: Array
    scores: dict[str, dict[str, float]]


def try_frame(
    entry: Entry, protocols: Sequence[Protocol], upsampler: Upsampler, others: Mapping[str, Method]
) -> list[Trial]:
    """There is no trial where the frame has no truth, or the protocol leaves it no input."""
    frame = entry.read()
    if np.isnan(frame.truth).all():
        return []
    trials = []
    for protocol, low in zip(protocols, _inputs(entry.name, frame, protocols), strict=True):
        if np.isnan(low).all():
            continue
        estimate = upsampler(frame.rgb, low)
        depths = {"bicubic": baselines.bicubic(frame.rgb, low), "classical": baselines.classical(frame.rgb, low)}
        for name, method in others.items():
            depths[name] = method(frame.rgb, low, frame.truth)
        scores = {"adads": metrics.scores(estimate.depth, frame.truth, estimate.uncertainty)}
        scores |= {name: metrics.scores(depth, frame.truth) for name, depth in depths.items()}
        trials.append(Trial(protocol, frame, low, {"adads": estimate.depth, **depths}, estimate.uncertainty, scores))
    return trials


def _inputs(name: str, frame: TruthFrame, protocols: Sequence[Protocol]) -> list[Array]:
    sources = {True: frame.tof}
    if not all(protocol.from_tof for protocol in protocols):
        holed = frame.truth if frame.fuller_truth is None else frame.fuller_truth
        sources[False] = fill_by_colourisation(holed, frame.rgb)
    inputs = []
    for protocol in protocols:
        if (source := sources[protocol.from_tof]) is None:
            raise AdadsError(f"`{protocol.name}` needs a recorded ToF frame, and {name} has none: try x8 or table2")
        inputs.append(protocol.make_input(source, frame.truth.shape, name))
    return inputs
