"""A data set's evaluation, as one report for each protocol."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from adads_ros.datasets.frames import Entry
from adads_ros.datasets.layouts import LAYOUTS, open_dataset
from adads_ros.evaluation.ablations import Ablations
from adads_ros.evaluation.benchmark import try_frame
from adads_ros.evaluation.protocols import DEFAULTS, parse_protocols
from adads_ros.evaluation.published import quotations
from adads_ros.pipeline.process import load_upsampler
from adads_ros.report.collector import Collector
from adads_ros.report.pictures import Images
from adads_ros.report.report import Report
from adads_ros.settings import Settings

_MODEL_SETTINGS = ("model", "device", "backend", "threads", "second_stage", "align")


def evaluate_dataset(
    root: Path, settings: Settings, ablations: Ablations, *, layout: str | None, names: Sequence[str], limit: int | None
) -> list[Report]:
    """Without protocol `names`, a benchmark gets the paper's table for it, and a folder its own ToF frames or x8."""
    layout, everything = open_dataset(root, [layout] if layout else list(LAYOUTS))
    entries = _evenly(everything, limit or len(everything))
    protocols = parse_protocols(names or [DEFAULTS.get(layout, "tof" if any(e.has_tof for e in entries) else "x8")])
    upsampler = load_upsampler(settings)
    others = ablations.methods(settings.model, upsampler.device, settings.align)

    collectors = {protocol.name: Collector() for protocol in protocols}
    for entry in tqdm(entries, unit="frame", leave=False, disable=None):
        for trial in try_frame(entry, protocols, upsampler, others):
            depths = {name: depth for name, depth in trial.depths.items() if name not in others}
            images = Images(trial.frame.rgb, trial.measured, depths, trial.uncertainty, trial.frame.truth)
            collectors[trial.protocol.name].add(entry.name, trial.scores, images)

    facts = {"data": str(root), "layout": layout, "architecture": upsampler.kind, "model": settings.model}
    facts |= {"second_stage": str(settings.second_stage), "device": upsampler.device, "backend": upsampler.backend}
    notes = [*ablations.notes(), *_unused(settings)]
    if len(entries) < len(everything):
        notes.append(f"Only {len(entries)} of the {len(everything)} frames were used.")
    return [
        collector.report(
            f"{root.resolve().name}, {name}",
            basis="truth",
            facts={**facts, "protocol": name},
            notes=[*notes, *_skipped(len(entries) - len(collector.frames)), *quotations(layout, name)],
        )
        for name, collector in collectors.items()
    ]


def _evenly(entries: list[Entry], count: int) -> list[Entry]:
    return [entries[round(index)] for index in np.linspace(0, len(entries) - 1, min(count, len(entries)))]


def _unused(settings: Settings) -> list[str]:
    unused = ", ".join(name for name in settings.changes() if name not in _MODEL_SETTINGS)
    return [f"A data set is already registered and metric, so these settings did nothing: {unused}."] if unused else []


def _skipped(count: int) -> list[str]:
    return [f"Frames left out for having no truth or no input: {count}."] if count else []
