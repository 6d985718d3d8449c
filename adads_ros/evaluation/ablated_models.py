"""The model with a part changed or left out, in torch."""

import zlib
from functools import partial

import torch

from adads_ros.errors import AdadsError
from adads_ros.evaluation.ablations import ROWS, Ablations, Method
from adads_ros.evaluation.monocular import Monocular
from adads_ros.inference.graph import FrameGraph
from adads_ros.inference.torch_backend import TorchBackend
from adads_ros.inference.upsampler import Upsampler
from adads_ros.maps.arrays import Array
from adads_ros.model.adads import AdaDS
from adads_ros.model.paper.sizes import BackboneSizes
from adads_ros.model.variants import as_variant
from adads_ros.model.weights import Weights


def ablated_models(wanted: Ablations, model: str, device: str, align: bool) -> dict[str, Method]:
    methods: dict[str, Method] = {}
    if "a" in wanted.rows:
        monocular = Monocular(wanted.depth_anything, device, BackboneSizes())
        methods[ROWS["a"]] = lambda rgb, low, truth: monocular(rgb, truth)
    if rows := {"c", "d"} & set(wanted.rows):
        weights = _weights(wanted.regression or model, regression=True)
        network, method = weights.build(), partial(_method, weights, device, align)
        methods |= {ROWS[row]: method(as_variant(network, row)) for row in rows}
    if (rows := {"b", "e", "f", "g"} & set(wanted.rows)) or wanted.taus:
        weights = _weights(model, regression=False)
        network, method = weights.build(), partial(_method, weights, device, align)
        methods |= {ROWS[row]: method(as_variant(network, row)) for row in rows - {"b"}}
        methods |= {ROWS[row]: method(network, second_stage=False) for row in rows & {"b"}}
        methods |= {_tau_name(tau): method(as_variant(network, "full", tau)) for tau in wanted.taus}
    return dict(sorted(methods.items()))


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
    upsampler = Upsampler("ablation", backend, weights.architecture, align)

    def method(rgb: Array, low: Array, truth: Array) -> Array:
        torch.manual_seed(zlib.crc32(low.tobytes()))  # some variants draw at random
        return upsampler(rgb, low).depth

    return method
