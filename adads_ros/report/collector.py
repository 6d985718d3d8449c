"""Gathers a report frame by frame, keeping every frame's figures and only a few frames' pictures."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.report.measures import figure_name
from adads_ros.report.pictures import Example, Images
from adads_ros.report.report import Basis, FrameFigures, Report, summarise

_SHOWN = 2
_RANKINGS = ("rmse_m", "proxy_rmse_m", "sensor_mae_m")


class Collector:
    def __init__(self) -> None:
        self.frames: list[FrameFigures] = []
        self._methods: dict[str, None] = {}
        self._ranked_by = ""
        self._extremes: list[Example] = []

    def add(
        self, name: str, scores: Mapping[str, Mapping[str, float]], images: Images | None, time_s: float | None = None
    ) -> None:
        """`scores` go by method: `adads`, `bicubic`, `classical` and any others."""
        figures = {
            figure_name(method, measure): float(value)
            for method, measures in scores.items()
            for measure, value in measures.items()
            if math.isfinite(value)
        }
        self._methods |= dict.fromkeys(scores)
        self.frames.append(FrameFigures(name, time_s, figures))
        self._ranked_by = self._ranked_by or next((measure for measure in _RANKINGS if measure in figures), "")
        if images and self._ranked_by in figures:
            example = Example(name, figures, images.shrunk())
            self._extremes = sorted([*self._extremes, example], key=lambda each: each.figures[self._ranked_by])
            del self._extremes[_SHOWN:-_SHOWN]

    def withhold(self, measures: Collection[str]) -> None:
        """Drop these figures of every method, and the pictures if they were ranked by one."""
        names = {figure_name(method, measure) for method in self._methods for measure in measures}
        self.frames = [
            replace(frame, figures={name: value for name, value in frame.figures.items() if name not in names})
            for frame in self.frames
        ]
        self._extremes = [] if self._ranked_by in names else self._extremes

    def report(self, title: str, basis: Basis, facts: Mapping[str, Any], notes: Sequence[str], **run: float) -> Report:
        """`run` are the figures of the whole run, which no frame has."""
        if not self.frames:
            raise AdadsError("no frame was evaluated")
        half, figures = len(self._extremes) // 2, summarise(self.frames) | run
        best, worst = self._extremes[:half], self._extremes[half:][::-1]
        return Report(title, basis, [*self._methods], figures, facts, notes, self.frames, self._ranked_by, best, worst)
