"""Table 3's rows and Figure 8's sweep of tau, as methods to score beside the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from adads_ros.errors import AdadsError
from adads_ros.evaluation.monocular import Monocular
from adads_ros.inference.backends import TorchBackend
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.upsampler import Upsampler
from adads_ros.maps.arrays import Array
from adads_ros.model.adads import AdaDS
from adads_ros.model.paper.sizes import BackboneSizes
from adads_ros.model.variants import as_variant
from adads_ros.model.weights import Weights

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
        methods: dict[str, Method] = {}
        if "a" in self.rows:
            monocular = Monocular(self.depth_anything, device, BackboneSizes())
            methods[ROWS["a"]] = lambda rgb, low, truth: monocular(rgb, truth)
        if rows := {"c", "d"} & set(self.rows):
            weights = _weights(self.regression or model, regression=True)
            network, method = weights.build(), partial(_method, weights, device, align)
            methods |= {ROWS[row]: method(as_variant(network, row)) for row in rows}
        if (rows := {"b", "e", "f", "g"} & set(self.rows)) or self.taus:
            weights = _weights(model, regression=False)
            network, method = weights.build(), partial(_method, weights, device, align)
            methods |= {ROWS[row]: method(as_variant(network, row)) for row in rows - {"b"}}
            methods |= {ROWS[row]: method(network, second_stage=False) for row in rows & {"b"}}
            methods |= {_tau_name(tau): method(as_variant(network, "full", tau)) for tau in self.taus}
        return dict(sorted(methods.items()))

    def notes(self) -> list[str]:
        notes = ["Row (a) is aligned with the truth, which no other method sees."] if "a" in self.rows else []
        if unfitted := [ROWS[row] for row in "defg" if row in self.rows]:
            notes.append(f"Changed at inference only, without retraining: {', '.join(unfitted)}.")
        if self.taus:
            notes.append("The sweep of tau is without retraining. The paper's Figure 8 trains a model for each value.")
        return notes


def _tau_name(tau: float) -> str:
    return f"tau {tau:g}, not retrained"


def _weights(model: str, regression: bool) -> Weights:
    weights = Weights.read(model)
    if regression and weights.variant != "c":
        raise AdadsError(
            f"rows c and d need --regression WEIGHTS from `adads train -p variant:=c`, and {model} is not such a file"
        )
    if not regression and weights.variant == "c":
        raise AdadsError(f"{model} was trained as variant c, which has no noise sampler: give it as --regression")
    return weights


def _method(weights: Weights, device: str, align: bool, network: AdaDS, second_stage: bool = True) -> Method:
    backend = TorchBackend(FrameGraph(network, second_stage), torch.device(device))
    upsampler = Upsampler("ablation", backend, network, weights.architecture, align)
    return lambda rgb, low, truth: upsampler(rgb, low).depth
