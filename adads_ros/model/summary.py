"""What a model is, without running it or fetching its prior."""

from pathlib import Path
from typing import Any

from torch import nn

from adads_ros.model.paper.architecture import TAU, PaperArchitecture
from adads_ros.model.weights import FORMAT_VERSION, Architecture, Weights, locate
from adads_ros.model.zones.architecture import ZonesArchitecture


def summarise(model: str | Path) -> dict[str, Any]:
    """`paper` stands for the untrained architecture, which has no file."""
    weights = Weights(PaperArchitecture(), {}) if model == "paper" else Weights.read(model)
    parts = {name: sum(p.numel() for p in part.parameters()) for name, part in _parts(weights.architecture).items()}
    sizes = weights.sizes()
    return {
        "model": weights.architecture.kind,
        "weights": None if model == "paper" else str(locate(model)),
        "format": FORMAT_VERSION,
        "trainable_parameters": sum(parts.values()),
        "parameters": parts,
        "prior": sizes["prior"] if "prior." in weights.architecture.published else "stored in the file",
        "tau": round(float(weights.tensors.get("tau", TAU)), 6),
        "variant": weights.variant,
        "architecture": sizes,
        "training": weights.training,
    }


def _parts(architecture: Architecture) -> dict[str, nn.Module]:
    if isinstance(architecture, PaperArchitecture | ZonesArchitecture):
        return architecture.trained_parts()
    return dict(architecture.build().named_children())
