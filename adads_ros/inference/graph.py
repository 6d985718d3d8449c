"""The model between a camera's arrays, as every back end runs it, and its export to ONNX."""

import inspect
import io
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from adads_ros.errors import needs_extra
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.model.adads import AdaDS

INPUTS = ("rgb", "tof")
OUTPUTS = ("depth", "uncertainty", "timestep", "mean_sigma", "support")
"""Only a model that says where its answer ends has the last."""
FREE_SIZES = {"rgb": {0: "height", 1: "width"}, "tof": {0: "tof_height", 1: "tof_width"}}

Sizes = tuple[tuple[int, int], tuple[int, int]]
"""The rows and columns of the image, and of the ToF."""


class FrameGraph(nn.Module):
    """uint8 RGB [H, W, 3] and float32 metres [h, w] (0 for no measurement) to `OUTPUTS`."""

    def __init__(self, model: AdaDS, second_stage: bool) -> None:
        super().__init__()
        self.model, self.second_stage = model, second_stage

    def forward(self, rgb: Tensor, tof: Tensor) -> tuple[Tensor, ...]:
        image = (rgb.float() * (1 / 255)).permute(2, 0, 1)[None].contiguous()  # TensorRT can only cast uint8
        depth, uncertainty, timestep, mean_sigma, support = self.model(image, tof[None, None], self.second_stage)
        outputs = depth.flatten(0, 2), uncertainty.flatten(0, 2), timestep, mean_sigma
        return outputs if support is None else (*outputs, support.flatten(0, 2))


def estimate_of(
    depth: np.ndarray,
    uncertainty: np.ndarray,
    timestep: np.ndarray,
    sigma: np.ndarray,
    support: np.ndarray | None = None,
) -> DepthEstimate:
    """From the `OUTPUTS`."""
    return DepthEstimate(depth, uncertainty, int(timestep[0]), float(sigma[0]), support)


def to_onnx(graph: FrameGraph, sizes: Sizes | None = None) -> bytes:
    """Export for one pair of sizes, or for all."""
    with needs_extra("onnx"):
        import onnx  # noqa: F401  (the exporter imports it too late to say what is missing)

    pixels, cells = sizes or ((50, 70), (9, 11))
    example = torch.zeros(*pixels, 3, dtype=torch.uint8), torch.ones(cells)
    file = io.BytesIO()
    # The tracing exporter takes seconds where torch.export takes a minute. A Jetson's older torch has no other.
    tracing: dict[str, Any] = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph.eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=INPUTS,
            output_names=OUTPUTS if graph.model.support else OUTPUTS[:-1],
            dynamic_axes=None if sizes else FREE_SIZES,
            opset_version=17,
            **tracing,
        )
    return file.getvalue()
