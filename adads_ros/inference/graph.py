"""The model between a camera's arrays, as every back end runs it, and its export to ONNX."""

import inspect
import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from adads_ros.inference.signature import FREE_SIZES, INPUTS, OUTPUTS, Sizes
from adads_ros.model.adads import AdaDS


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


def to_onnx(graph: FrameGraph, sizes: Sizes | None = None, fold: bool = True) -> bytes:
    """Export for one pair of sizes, or for all. Unless they `fold` into constants, the tensors keep their names."""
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
            output_names=OUTPUTS,
            dynamic_axes=None if sizes else FREE_SIZES,
            do_constant_folding=fold,
            opset_version=17,
            **tracing,
        )
    return file.getvalue()
