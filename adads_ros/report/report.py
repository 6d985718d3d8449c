"""What an evaluation found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from adads_ros.report.measures import COMPARED, MEASURES, figure_name
from adads_ros.report.pictures import Example
from adads_ros.sensor.arrays import Array

Basis = Literal["truth", "proxy", "none"]
"""What accuracy was judged against: real truth, the sensor's own depth before it was degraded, or nothing."""

_CLEARLY = 0.03


@dataclass(frozen=True)
class FrameFigures:
    name: str
    time_s: float | None
    """From the start of a recording. None in a data set."""
    figures: Mapping[str, float]


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["helped", "mixed", "did_not_help", "unknown"]
    headline: str
    reason: str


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
    overlay: tuple[str, Array] | None
    """A frame's name, and its measured depth edges drawn on its colour image."""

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
        if self.basis == "truth":
            return _against_truth(self.figures)
        headline = "No accuracy verdict: there is no truth to compare with."
        if self.basis == "none":
            return Verdict("unknown", headline, "The depth is too coarse for a proxy. Judge by the pictures below.")
        return Verdict(
            "unknown",
            headline,
            "As a proxy, the sensor's depth was made coarser, upsampled again and scored against the original, noise "
            f"and all. There, RMSE is {_comparison(self.figures, 'proxy_rmse_m')}.",
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "basis": self.basis,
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


def _against_truth(figures: Mapping[str, float]) -> Verdict:
    """We have helped only if neither baseline, which costs next to nothing, does as well."""
    errors = ("rmse_m", "mae_m")
    reason = " ".join(f"{MEASURES[error].label} is {_comparison(figures, error)}." for error in errors)
    wins = {
        method: [figures[error] < (1 - _CLEARLY) * figures[figure_name(method, error)] for error in errors]
        for method in ("bicubic", "classical")
    }
    if all(wins["bicubic"] + wins["classical"]):
        return Verdict("helped", "AdaDS helped: it is more accurate than bicubic and the classical filter.", reason)
    if all(wins["bicubic"]):
        return Verdict("mixed", "AdaDS beat bicubic, but did not clearly beat the classical filter.", reason)
    if any(wins["bicubic"]):
        return Verdict("mixed", "AdaDS clearly beat bicubic on only one of the two errors.", reason)
    return Verdict("did_not_help", "AdaDS did not help: it is not clearly more accurate than bicubic.", reason)


def _comparison(figures: Mapping[str, float], measure: str) -> str:
    ours, bicubic, classical = (
        MEASURES[measure].text(figures[name]) for name in (measure, f"bicubic.{measure}", f"classical.{measure}")
    )
    return f"{ours}, against {bicubic} for bicubic and {classical} for the classical filter"
