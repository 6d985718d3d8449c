"""What an evaluation found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from adads_ros.maps.arrays import Array
from adads_ros.report.closeups import Closeups
from adads_ros.report.measures import COMPARED, figure_name
from adads_ros.report.pictures import Example
from adads_ros.report.verdicts import RigCheck, Verdict, judge

Basis = Literal["truth", "proxy", "none"]
"""What accuracy was judged against: real truth, the sensor's own depth before it was degraded, or nothing."""


@dataclass(frozen=True)
class FrameFigures:
    name: str
    time_s: float | None
    """From the start of a recording. None in a data set."""
    figures: Mapping[str, float]


@dataclass(frozen=True)
class Report:
    title: str
    basis: Basis
    methods: Sequence[str]
    figures: Mapping[str, float]
    facts: Mapping[str, Any]
    notes: Sequence[str]
    frames: Sequence[FrameFigures]
    ranked_by: str
    best: Sequence[Example]
    worst: Sequence[Example]
    overlay: tuple[str, Array] | None = None
    """A frame's name, and its measured depth edges drawn on its colour image."""
    rig: RigCheck | None = None
    """None for a data set, which is registered already."""
    closeups: Closeups | None = None

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """The compared figures, by method and then by measure."""
        names = {method: {each: figure_name(method, each) for each in COMPARED} for method in self.methods}
        return {
            method: {measure: self.figures[name] for measure, name in named.items() if name in self.figures}
            for method, named in names.items()
        }

    @property
    def verdict(self) -> Verdict:
        return judge(self.basis, self.figures, self.rig)

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "basis": self.basis,
            "calibration": vars(self.rig) if self.rig else None,
            "verdict": vars(self.verdict),
            "figures": dict(self.figures),
            "facts": dict(self.facts),
            "notes": list(self.notes),
            "frames": [{"name": frame.name, "time_s": frame.time_s, **frame.figures} for frame in self.frames],
        }


def summarise(frames: Sequence[FrameFigures]) -> dict[str, float]:
    """Each figure's mean over the frames that have it, as in the literature. Times have their own statistics."""
    series = defaultdict(list)
    for frame in frames:
        for name, value in frame.figures.items():
            series[name].append(value)
    figures = {"frames": len(frames), **{name: float(np.mean(values)) for name, values in series.items()}}
    if skews := np.abs(series["skew_s"]).tolist():
        figures.update(skew_s=float(np.mean(skews)), max_skew_s=max(skews))
    if latencies := series["latency_s"]:
        figures.update(latency_s=float(np.median(latencies)), latency_p95_s=float(np.percentile(latencies, 95)))
    for error in ("rmse", "mae"):
        if figures.get(f"bicubic.{error}_m"):
            figures[f"{error}_ratio"] = figures[f"{error}_m"] / figures[f"bicubic.{error}_m"]
    return figures
