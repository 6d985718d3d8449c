"""Limits on figures, for a user's CI."""

import difflib
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from adads_ros.errors import AdadsError
from adads_ros.report.measures import FIGURES

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_FORM = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Check:
    requirement: str
    value: float | None
    passed: bool

    def __str__(self) -> str:
        found = "it was not measured in this run" if self.value is None else f"it is {self.value:.4g}"
        return f"{self.requirement} {'holds' if self.passed else 'fails'}: {found}"


@dataclass(frozen=True)
class Threshold:
    figure: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        if not (match := _FORM.fullmatch(text)):
            raise AdadsError(f"--require {text!r} is not of the form 'rmse_m<=0.05'; quote it for the shell")
        if match[1] not in FIGURES:
            guesses = difflib.get_close_matches(match[1], FIGURES, n=1)
            advice = f"did you mean {guesses[0]!r}?" if guesses else "docs/bags.md lists them"
            raise AdadsError(f"--require names the unknown figure {match[1]!r}: {advice}")
        return cls(match[1], match[2], float(match[3]))

    def check(self, figures: Mapping[str, float]) -> Check:
        """A figure that was not measured fails, so that losing the truth topic cannot turn a build green."""
        value = figures.get(self.figure)
        passed = value is not None and _COMPARISONS[self.comparison](value, self.limit)
        return Check(f"{self.figure}{self.comparison}{self.limit:g}", value, passed)
