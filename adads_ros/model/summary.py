"""What a model is, without running it or fetching its prior."""

from collections import Counter
from pathlib import Path
from typing import Any

from adads_ros.model.paper.architecture import TAU, PaperArchitecture
from adads_ros.model.weights_file import WeightsFile, locate, sizes_of

_FITTED = "tau", "min_alpha", "uncertainty.coverage"  # stored, and not trained


def summarise(model: str | Path) -> dict[str, Any]:
    """`paper` stands for the untrained architecture, which has no file."""
    if model == "paper":
        weights, networks = WeightsFile(PaperArchitecture(), {}, {}), PaperArchitecture().trained_parts()
        parts = Counter({name: sum(each.numel() for each in part.parameters()) for name, part in networks.items()})
    else:
        weights, parts = WeightsFile.read(model), Counter()
        for name in sorted(weights.arrays.keys() - set(_FITTED)):
            parts[name.partition(".")[0]] += weights.arrays[name].size
    sizes = sizes_of(weights.architecture)
    return {
        "model": weights.architecture.kind,
        "weights": None if model == "paper" else str(locate(model)),
        "format": weights.format,
        "trainable_parameters": parts.total(),
        "parameters": dict(parts),
        "prior": sizes["prior"] if "prior." in weights.architecture.published else "stored in the file",
        "tau": round(float(weights.arrays.get("tau", TAU)), 6),
        "variant": weights.variant,
        "architecture": sizes,
        "training": weights.training,
    }
