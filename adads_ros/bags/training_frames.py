"""A recording with a better depth camera, as frames to fine-tune on."""

import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.bags.truth import Truth
from adads_ros.datasets.frames import Entry, TruthFrame
from adads_ros.errors import AdadsError
from adads_ros.evaluation.metrics import scores
from adads_ros.inference.estimate import AnyModel, as_model
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.scenes import Scene
from adads_ros.training.fed_frames import as_fed

MAX_FRAMES = 1000


class Split(NamedTuple):
    """In the order of time, because neighbours in a recording are nearly the same picture."""

    training: list[Entry]
    validation: list[Entry]
    """They choose the best weights, and scale the uncertainty."""
    test: list[Entry]


def extract(source: FrameSource, pipeline: Pipeline, truth: Truth, folder: Path) -> Split:
    """Store each pair that has truth in `folder`, as the node would give it to the model."""
    entries: list[Entry] = []
    with source.progress_bar() as progress:
        every = max(math.ceil((progress.total or 0) / MAX_FRAMES), 1)
        for index, (frame, message) in enumerate(truth.frames()):
            progress.update()
            if index % every:
                continue
            with source.rejecting():
                scene = pipeline.stream_for(frame).prepare(frame)
                assert isinstance(scene, Scene)
                if scene.lack:
                    raise AdadsError(scene.lack)
                align = scene.settings.align and as_model(pipeline.upsampler).align
                fed = as_fed(scene.pair, truth.depth(message, frame.transforms, scene), align)
                if np.isnan(fed.truth).all():
                    raise AdadsError(f"{truth.topic} has no depth within the ToF's view")
                assert fed.tof is not None
                np.savez(path := folder / f"{index}.npz", rgb=fed.rgb, truth=fed.truth, tof=fed.tof)
                entries.append(Entry(f"pair {index + 1}", partial(_read, path), has_tof=True))
    if (wrong := pipeline.misalignment) and wrong.fault and not wrong.is_small:
        raise AdadsError(f"the model would learn this rig's error: {wrong.advice}")
    if not entries:
        raise source.nothing_usable()
    if len(entries) < 3:
        raise AdadsError(f"only {len(entries)} of the pairs can be used: training needs three, since two are held out")
    tenth = max(len(entries) // 10, 1)
    return Split(entries[: -2 * tenth], entries[-2 * tenth : -tenth], entries[-tenth:])


def score(model: AnyModel, entries: list[Entry]) -> dict[str, float]:
    """Means over whole frames. They are aligned already, so `model` should not align."""
    rows = []
    for frame in (entry.read() for entry in entries):
        assert frame.tof is not None
        estimate = model(frame.rgb, frame.tof)
        rows.append(scores(estimate.depth, frame.truth, estimate.uncertainty))
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def _read(path: Path) -> TruthFrame:
    with np.load(path) as maps:
        return TruthFrame(maps["rgb"], maps["truth"], maps["tof"])
