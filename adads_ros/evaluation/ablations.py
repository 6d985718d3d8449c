"""Table 3's rows and Figure 8's sweep of tau, as methods to score beside the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adads_ros.errors import AdadsError, needs_extra
from adads_ros.maps.arrays import Array

Method = Callable[[Array, Array, Array], Array]
"""Colour, the coarse input and the truth to depth. Only row (a) looks at the truth."""

ROWS = {
    "a": "(a) monocular",
    "b": "(b) first stage",
    "c": "(c) regression",
    "d": "(d) c + prior",
    "e": "(e) random t",
    "f": "(f) Gaussian",
    "g": "(g) no sampler",
}


@dataclass(frozen=True)
class Ablations:
    rows: Sequence[str] = ()
    taus: Sequence[float] = ()
    regression: str = ""
    """Weights trained as variant c, for rows (c) and (d)."""
    depth_anything: str = ""

    def methods(self, model: str, device: str, align: bool = True) -> dict[str, Method]:
        if not all(0 < tau < float("inf") for tau in self.taus):
            raise AdadsError("--tau must be above 0")
        if not (self.rows or self.taus):
            return {}
        with needs_extra("paper" if "a" in self.rows else "torch"):
            from adads_ros.evaluation.ablated_models import ablated_models

        return ablated_models(self, model, device, align)

    def notes(self) -> list[str]:
        notes = ["Row (a) is aligned with the truth, which no other method sees."] if "a" in self.rows else []
        if unfitted := [ROWS[row] for row in "defg" if row in self.rows]:
            notes.append(f"Changed at inference only, without retraining: {', '.join(unfitted)}.")
        if self.taus:
            notes.append("The sweep of tau is without retraining. The paper's Figure 8 trains a model for each value.")
        return notes
