"""The name and meaning of every figure. Pages, JSON and thresholds all go by these names."""

from dataclasses import dataclass, replace
from typing import Literal

OURS = "adads"
METHODS = {OURS: "AdaDS", "bicubic": "Bicubic", "classical": "Classical filter", "sensor": "Raw sensor"}
PROXY = "proxy_"
_SCALES = {"mm": 1000, "ms": 1000, "%": 100}


@dataclass(frozen=True)
class Measure:
    label: str
    unit: str
    """As shown to people. The figure itself is in metres, seconds or a share of 1."""
    meaning: str
    better: Literal["lower", "higher", ""] = ""

    def scaled(self, value: float) -> float:
        return value * _SCALES.get(self.unit, 1)

    def text(self, value: float) -> str:
        shown = self.scaled(value)
        digits = 0 if isinstance(value, int) or abs(shown) >= 200 else 1 if abs(shown) >= 10 else 2
        return f"{shown:.{digits}f} {self.unit}".strip()


ACCURACY = {
    "rmse_m": Measure("RMSE", "mm", "Root mean square error, which large errors at edges dominate.", "lower"),
    "mae_m": Measure("MAE", "mm", "Mean absolute error.", "lower"),
    "delta_1.05": Measure("δ1.05", "%", "Pixels within a factor of 1.05 of the reference.", "higher"),
    "floating": Measure("Points in mid-air", "%", "Pixels over 5% from every reference depth near them.", "lower"),
    "within_2_sigma": Measure("Errors within 2σ", "%", "About 95% if the uncertainty is right."),  # noqa: RUF001
}
PROXY_ACCURACY = {PROXY + name: replace(each, label=f"{each.label}, proxy") for name, each in ACCURACY.items()}
APPEARANCE = {
    "outline_agreement": Measure(
        "Outlines on the colour's", "%", "How much of each depth step lies on a colour edge.", "higher"
    ),
    "mid_air": Measure("Points between surfaces", "%", "Pixels with a step to each side, within a ToF pixel.", "lower"),
    "roughness_m": Measure(
        "Noise on flat surfaces", "mm", "How far depth is from the plane through its neighbours.", "lower"
    ),
}
STEADINESS = {
    "flicker_m": Measure(
        "Flicker",
        "mm",
        "How far depth is from the mean of the frames before and after, away from edges. Jerky motion adds to it.",
        "lower",
    ),
    "sensor_agreement": Measure("Agreement with the sensor", "%", "ToF readings within 5% of the output there."),
    "sensor_mae_m": Measure("Distance from the sensor", "mm", "Mean over its readings. Removing noise raises it."),
}
RUN = {
    "frames": Measure("Frames", "", "Frames that were evaluated."),
    "misalignment_px": Measure("Misalignment", "px", "From the sensor's outlines to the colour's, before aligning."),
    "rmse_ratio": Measure("RMSE against bicubic", "", "Ours divided by bicubic's."),
    "mae_ratio": Measure("MAE against bicubic", "", "Ours divided by bicubic's."),
    "valid_fraction": Measure("Answered", "%", "Pixels of the colour image that have depth."),
    "paired_fraction": Measure("Paired", "%", "ToF frames that found a colour frame."),
    "skew_s": Measure("Pairing skew", "ms", "Mean time between a pair's stamps."),
    "max_skew_s": Measure("Largest skew", "ms", "The most time between a pair's stamps."),
    "latency_s": Measure("Latency", "ms", "Median time from a pair to its depth on this machine, without transport."),
    "latency_p95_s": Measure("Latency, 95th percentile", "ms", "One frame in twenty takes longer."),
}
COMPARED = {**ACCURACY, **APPEARANCE, **PROXY_ACCURACY, **STEADINESS}
"""Measured for each method."""
MEASURES = {**COMPARED, **RUN}


def figure_name(method: str, measure: str) -> str:
    """`rmse_m` is ours, and `bicubic.rmse_m` a baseline's."""
    return measure if method == OURS else f"{method}.{measure}"


FIGURES = [*(figure_name(method, measure) for measure in COMPARED for method in METHODS), *RUN]
