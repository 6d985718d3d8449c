"""What recipes share: reading one from files and `name:=value`, showing it, and the paper's optimiser."""

import difflib
import math
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import torch
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from torch import nn
from torch.optim import Optimizer

from adads_ros.errors import AdadsError
from adads_ros.settings import flatten
from adads_ros.settings_files import parse_assignment, read_yaml

R = TypeVar("R", bound=BaseModel)
Side = Annotated[int, Field(ge=16, le=4096)]
Ratio = Annotated[float, Field(ge=1, le=256)]
TrainedVariant = Literal["full", "c", "e"]
"""Table 3's other rows train nothing of their own."""

WARM_UP, LEAST_RATE = 0.1, 0.1


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def load_recipe(kind: type[R], files: Iterable[Path] = (), assignments: Iterable[str] = ()) -> R:
    """The defaults, then each YAML file, then each `name:=value`. Later ones win."""
    tree = kind().model_dump()
    known = dict(flatten(tree))
    changes = [change for file in files for change in flatten(read_yaml(file))]
    for name, value in [*changes, *map(parse_assignment, assignments)]:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else "--show lists them"
            raise AdadsError(f"this recipe has no setting {name!r}: {hint}")
        *groups, leaf = name.split(".")
        reduce(dict.__getitem__, groups, tree)[leaf] = value
    try:
        return kind.model_validate(tree)
    except ValidationError as error:
        raise AdadsError("; ".join(map(_explain, error.errors()))) from error


def describe(recipe: BaseModel) -> str:
    """YAML that `load_recipe` reads back, with each setting's description above it."""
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


def _explain(problem: Any) -> str:
    name = ".".join(part for part in problem["loc"] if isinstance(part, str))
    return f"{name} cannot be {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
