"""What recipes share: reading one from files and `name:=value`, showing it, and the paper's optimiser."""

import math
from typing import Annotated, Literal

import torch
import yaml
from pydantic import BaseModel, ConfigDict, Field
from torch import nn
from torch.optim import Optimizer

from adads_ros.errors import AdadsError
from adads_ros.model.weights import Weights
from adads_ros.model.weights_file import Architecture

Side = Annotated[int, Field(ge=16, le=4096)]
Ratio = Annotated[float, Field(ge=1, le=256)]
TrainedVariant = Literal["full", "c", "e"]
"""Table 3's other rows train nothing of their own."""

WARM_UP, LEAST_RATE = 0.1, 0.1


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def starting_weights(name: str | None, architecture: Architecture) -> Weights | None:
    start = Weights.read(name) if name else None
    if start and start.architecture != architecture:
        raise AdadsError(f"{name} has another architecture than this recipe's")
    return start


def describe(recipe: BaseModel) -> str:
    """YAML that `--config` reads back, with each setting's description above it."""
    lines = []
    for name, value in recipe.model_dump(mode="json").items():
        if description := type(recipe).model_fields[name].description:
            lines.append(f"# {description}\n")
        nested = isinstance(value, dict | list)
        lines.append(yaml.safe_dump({name: value}, sort_keys=False, default_flow_style=None if nested else False))
    return "".join(lines)


def adamw(part: nn.Module, rate: float, weight_decay: float) -> list[Optimizer]:
    return [torch.optim.AdamW(part.parameters(), rate, weight_decay=weight_decay)]


def one_cycle(progress: float) -> float:
    """From a tenth of the peak up to it over the first 10% of steps, then back down. Both are half cosines."""
    from_peak = 1 - progress / WARM_UP if progress < WARM_UP else (progress - WARM_UP) / (1 - WARM_UP)
    return LEAST_RATE + (1 - LEAST_RATE) * (1 + math.cos(math.pi * from_peak)) / 2
