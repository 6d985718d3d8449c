"""Table 3's rows and Figure 8's sweep of tau, as methods to score beside the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from adads_ros.errors import AdadsError
from adads_ros.evaluation.monocular import Monocular
from adads_ros.inference.backends import TorchBackend
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.upsampler import Upsampler
from adads_ros.model.adads import AdaDS
from adads_ros.model.paper.architecture import BackboneSizes
from adads_ros.model.variants import as_variant
from adads_ros.model.weights import Weights
from adads_ros.sensor.arrays import Array

Method = Callable[[Array, Array, Array], Array]
"""Colour, the coarse input and the truth to depth. Only row (a) looks at the truth."""

ROWS = {
    "a": "(a) monocular",
    "b": "(b) first stage",
    "c": "(c) regression",
    "d": "(d) c + prior",
    "e": "(e) random t",
    "f": "(f) Gaussian",
}


@dataclass(frozen=True)
class Ablations:
    rows: Sequence[str] = ()
    taus: Sequence[float] = ()
    regression: str = ""
    """Weights trained as variant c, for rows (c) and (d)."""
    depth_anything: str = ""

    def methods(self, model: str, device: str) -> dict[str, Method]:
        if not all(0 < tau < float("inf") for tau in self.taus):
            raise AdadsError("--tau must be above 0")
        methods: dict[str, Method] = {}
        if "a" in self.rows:
            monocular = Monocular(self.depth_anything, device, BackboneSizes())
            methods[ROWS["a"]] = lambda rgb, low, truth: monocular(rgb, truth)
        if rows := {"c", "d"} & set(self.rows):
            network = _network(self.regression or model, regression=True)
            methods |= {ROWS[row]: _method(as_variant(network, row), device) for row in rows}
        if (rows := {"b", "e", "f"} & set(self.rows)) or self.taus:
            network = _network(model, regression=False)
            methods |= {ROWS[row]: _method(as_variant(network, row), device) for row in rows - {"b"}}
            methods |= {ROWS[row]: _method(network, device, second_stage=False) for row in rows & {"b"}}
            methods |= {_tau_name(tau): _method(as_variant(network, "full", tau), device) for tau in self.taus}
        return dict(sorted(methods.items()))

    def notes(self) -> list[str]:
        notes = ["Row (a) is aligned with the truth, which no other method sees."] if "a" in self.rows else []
        if unfitted := [ROWS[row] for row in "def" if row in self.rows]:
            notes.append(f"Changed at inference only, without retraining: {', '.join(unfitted)}.")
        if self.taus:
            notes.append("The sweep of tau is without retraining. The paper's Figure 8 trains a model for each value.")
        return notes


def _tau_name(tau: float) -> str:
    return f"tau {tau:g}, not retrained"


def _network(model: str, regression: bool) -> AdaDS:
    weights = Weights.read(model)
    if regression and weights.variant != "c":
        raise AdadsError(
            f"rows c and d need --regression WEIGHTS from `adads train -p variant:=c`, and {model} is not such a file"
        )
    if not regression and weights.variant == "c":
        raise AdadsError(f"{model} was trained as variant c, which has no noise sampler: give it as --regression")
    return weights.build()


def _method(network: AdaDS, device: str, second_stage: bool = True) -> Method:
    backend = TorchBackend(FrameGraph(network, second_stage), torch.device(device))
    upsampler = Upsampler("ablation", backend, network.max_ratio)
    return lambda rgb, low, truth: upsampler(rgb, low).depth
