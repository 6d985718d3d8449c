"""Whether it helped, in words. A wrong calibration comes before all else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from adads_ros.alignment.misalignment import Misalignment
from adads_ros.model.zones.sizes import MAX_ZONES
from adads_ros.report.measures import MEASURES, figure_name

_CLEARLY, _VISIBLY = 0.03, 0.1  # the least gain in an error, and in a figure that needs no truth
_SHORT = {
    "outline_agreement": "outlines",
    "mid_air": "points in mid-air",
    "roughness_m": "noise",
    "flicker_m": "flicker",
}
_LEAST = {"mm": 0.2, "%": 0.02}  # differences, as shown, that are too small to count


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["helped", "mixed", "did_not_help", "unknown"]
    headline: str
    reason: str


@dataclass(frozen=True)
class RigCheck:
    state: Literal["calibrated", "not_calibrated", "unknown"]
    message: str

    @classmethod
    def of(cls, misalignment: Misalignment | None) -> "RigCheck":
        if misalignment is None:
            return cls(
                "unknown",
                "The calibration could not be checked: both cameras must show clear outlines, "
                f"and the ToF needs over {MAX_ZONES} cells a side.",
            )
        if misalignment.fault:
            return cls("not_calibrated", f"The rig is not calibrated: {misalignment.advice}.")
        if misalignment.blind_spot:
            return cls("unknown", f"The calibration could not be confirmed: {misalignment.blind_spot}.")
        return cls("calibrated", f"The rig is calibrated: its outlines agree within {misalignment.pixels:.1f} pixels.")


def judge(basis: str, figures: Mapping[str, float], rig: RigCheck | None) -> Verdict:
    verdict = _against_truth(figures) if basis == "truth" else _against_the_sensor(figures, rig)
    if rig and rig.state == "not_calibrated" and not (basis == "truth" and verdict.outcome == "did_not_help"):
        return Verdict("unknown", "No verdict: calibrate the rig first.", "Its depth belongs to other pixels.")
    return verdict


def _against_truth(figures: Mapping[str, float]) -> Verdict:
    """We have helped only if neither baseline, which costs next to nothing, does as well."""
    errors = ("rmse_m", "mae_m")
    shown = [name for name in (*errors, "floating") if name in figures]
    reason = " ".join(f"{MEASURES[name].label}: {_comparison(figures, name)}." for name in shown)
    rivals = {"bicubic": "bicubic", "classical": "the classical filter"}
    wins = {
        (error, method): figures[error] < (1 - _CLEARLY) * figures[figure_name(method, error)]
        for error in errors
        for method in rivals
    }
    if all(wins.values()):
        return Verdict("helped", "AdaDS helped: it is more accurate than bicubic and the classical filter.", reason)
    if not any(wins[error, "bicubic"] for error in errors):
        return Verdict("did_not_help", "AdaDS did not help: it is not clearly more accurate than bicubic.", reason)
    better, others = (
        _listed(
            [
                f"{MEASURES[error].label} against {rivals[method]}"
                for (error, method), won in wins.items()
                if won == side
            ]
        )
        for side in (True, False)
    )
    return Verdict("mixed", f"AdaDS clearly improved {better}, but not {others}.", reason)


def _against_the_sensor(figures: Mapping[str, float], rig: RigCheck | None) -> Verdict:
    names = [name for name in _SHORT if name in figures and f"sensor.{name}" in figures]
    gains, sentences = {}, []
    for name in names:
        measure, ours, raw = MEASURES[name], figures[name], figures[f"sensor.{name}"]
        counts = abs(ours - raw) > _VISIBLY * max(ours, raw) and measure.scaled(abs(ours - raw)) > _LEAST[measure.unit]
        gains[_SHORT[name]] = counts * (1 if (ours > raw) == (measure.better == "higher") else -1)
        sentences.append(f"{measure.label}: {measure.text(ours)}, against {measure.text(raw)} for the raw sensor.")
    if "proxy_rmse_m" in figures:
        sentences.append(
            f"As a proxy for accuracy, with the depth made coarser, RMSE is {_comparison(figures, 'proxy_rmse_m')}."
        )
    else:
        sentences.append("The depth is too coarse for a proxy of its accuracy.")
    reason = " ".join(sentences)
    if not (rig and rig.state == "calibrated" and gains):
        return Verdict("unknown", "No verdict: there is no truth, and the calibration is not confirmed.", reason)
    better, worse = (_listed([label for label, gain in gains.items() if gain == side]) for side in (1, -1))
    if better and not worse:
        return Verdict("helped", f"AdaDS improved {better}. Without truth, its accuracy is not measured.", reason)
    if better:
        return Verdict("mixed", f"AdaDS improved {better}, and worsened {worse}.", reason)
    return Verdict("did_not_help", "AdaDS did not visibly improve on the raw sensor.", reason)


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _comparison(figures: Mapping[str, float], measure: str) -> str:
    ours, bicubic, classical = (
        MEASURES[measure].text(figures[name]) for name in (measure, f"bicubic.{measure}", f"classical.{measure}")
    )
    return f"{ours}, against {bicubic} for bicubic and {classical} for the classical filter"
