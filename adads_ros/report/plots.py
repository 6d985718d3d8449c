"""The geometry of line plots, for the page to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adads_ros.maps.arrays import Array
from adads_ros.report.measures import MEASURES, METHODS, Measure, figure_name
from adads_ros.report.report import FrameFigures

WIDTH, HEIGHT = 400, 150
_MAX_POINTS = 400
_MAX_DOTS = 40
_PLOTTED = (
    *("rmse_m", "proxy_rmse_m", "floating", "proxy_floating", "outline_agreement", "flicker_m"),
    *("sensor_agreement", "valid_fraction", "skew_s", "latency_s"),
)


@dataclass(frozen=True)
class Line:
    method: str
    points: list[tuple[float, float]]
    dotted: bool


@dataclass(frozen=True)
class Plot:
    """Coordinates run from 0 to `WIDTH` across, and from 0 to `HEIGHT` down."""

    measure: Measure
    x_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]


def plots(frames: Sequence[FrameFigures]) -> list[Plot]:
    return [_plot(frames, name) for name in _PLOTTED if sum(name in frame.figures for frame in frames) > 1]


def _plot(frames: Sequence[FrameFigures], name: str) -> Plot:
    measure = MEASURES[name]
    series = {}
    for method in METHODS:
        figure = figure_name(method, name)
        points = [
            (index + 1 if frame.time_s is None else frame.time_s, measure.scaled(frame.figures[figure]))
            for index, frame in enumerate(frames)
            if figure in frame.figures
        ]
        if points:
            series[method] = _thinned(np.array(points))
    everything = np.concatenate(list(series.values()))
    (left, low), (right, high) = everything.min(axis=0), everything.max(axis=0)
    if measure.better or low < high / 2:  # errors are compared by their ratio
        low = min(low, 0)
    xs, ys = _ticks(left, right, least_span=5 * (frames[0].time_s is None)), _ticks(low, high, least_span=0.5)

    def across(x: float) -> float:
        return round(float((x - xs[0]) / (xs[-1] - xs[0]) * WIDTH), 1)

    def down(y: float) -> float:
        return round(float((ys[-1] - y) / (ys[-1] - ys[0]) * HEIGHT), 1)

    return Plot(
        measure,
        "frame" if frames[0].time_s is None else "seconds into the recording",
        [(across(x), f"{x:g}") for x in xs],
        [(down(y), f"{y:g}") for y in ys],
        [
            Line(method, [(across(x), down(y)) for x, y in points], len(points) <= _MAX_DOTS)
            for method, points in series.items()
        ],
    )


def _thinned(points: Array) -> Array:
    """The lowest and the highest of each stretch, so that a long run keeps its spikes."""
    if len(points) <= _MAX_POINTS:
        return points
    stretches = np.array_split(points, _MAX_POINTS // 2)
    return np.concatenate([each[sorted([each[:, 1].argmin(), each[:, 1].argmax()])] for each in stretches])


def _ticks(low: float, high: float, *, least_span: float) -> list[float]:
    """Round numbers that enclose the range."""
    span = max(high - low, least_span, 0.01)
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 5)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if first == last:  # a constant: 0 is at the bottom, and 100% at the top
        first, last = (first - 1, last) if first > 0 else (first, last + 1)
    return [step * index for index in range(first, last + 1)]
