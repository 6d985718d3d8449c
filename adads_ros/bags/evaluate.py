"""Whether the pipeline helps on a recording."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.bags.rig_check import RigChecker
from adads_ros.bags.truth import Truth
from adads_ros.errors import AdadsError
from adads_ros.evaluation import baselines, metrics, without_truth
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.maps.edges import edges
from adads_ros.pipeline import previews
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.process import Pipeline
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.scenes import Scene
from adads_ros.report.closeups import Closeups
from adads_ros.report.collector import Collector
from adads_ros.report.measures import APPEARANCE, OURS, PROXY, PROXY_ACCURACY, STEADINESS
from adads_ros.report.pictures import Images
from adads_ros.report.report import Basis, Report
from adads_ros.trust.surfaces import ZONE_DEG

Scores = dict[str, dict[str, float]]
_BASELINES = {"bicubic": baselines.bicubic, "classical": baselines.classical}


def evaluate(source: FrameSource, pipeline: Pipeline, truth: Truth | None = None) -> Report:
    """Nothing else runs while a frame is timed."""
    judge = _Judge(pipeline)
    with source.progress_bar() as progress:
        for frame, truth_message in _frames(source, truth):
            with source.rejecting():
                true_depth = partial(truth.depth, truth_message, frame.transforms) if truth else None
                judge.add(frame, true_depth, (frame.arrived_ns - source.bag.start_ns) / 1e9)
            progress.update()
    if judge.clearest is None:
        raise AdadsError(f"no frame has depth to judge: {judge.lack}") if judge.lack else source.nothing_usable()
    (_, name, result), misalignment = judge.clearest, judge.rig.misalignment
    scene, rig = result.scene, judge.rig.check
    proxied = any(f"{PROXY}rmse_m" in frame.figures for frame in judge.collector.frames)
    basis: Basis = "truth" if truth else "proxy" if proxied else "none"
    if rig.state == "not_calibrated":  # what needs no truth can look better for being in the wrong place
        judge.collector.withhold([*APPEARANCE, *PROXY_ACCURACY, *STEADINESS])
    facts = {**source.inputs, **({"truth": truth.topic} if truth else {}), **_facts(result)}
    notes = [*source.losses(), *(truth.notes if truth else ())]
    run = {"paired_fraction": source.paired_fraction}
    if misalignment and (misalignment.fault or scene.tof.camera.pixel_deg < ZONE_DEG):  # zones cannot show it
        run["misalignment_px"] = misalignment.pixels
    return replace(
        judge.collector.report(source.bag.path.resolve().name, basis, facts, notes, **run),
        overlay=(name, previews.overlay(scene.view.rgb, scene.grid)),
        rig=rig,
        closeups=None if rig.state == "not_calibrated" else Closeups.of(name, result),
    )


def _frames(source: FrameSource, truth: Truth | None) -> Iterator[tuple[Frame, Any]]:
    return truth.frames() if truth else ((item, None) for item in source.read() if isinstance(item, Frame))


class _Judge:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._flicker = pipeline, without_truth.Flicker()
        self.collector = Collector()
        self.clearest: tuple[float, str, Result] | None = None
        """The frame with the most depth edges, in which a bad calibration shows best."""
        self.rig = RigChecker()
        self.lack = ""
        """Why the last frame without depth had none."""

    def add(self, frame: Frame, true_depth: Callable[[Scene], Array] | None, time_s: float) -> None:
        if self.clearest is None:  # a model's first frame also loads and tunes it, which is no latency
            rehearsal = self._pipeline.stream.restarted()
            rehearsal.answer(rehearsal.prepare(frame))
        started = time.perf_counter()
        result = self._pipeline(frame)
        latency_s = time.perf_counter() - started

        scene, inside = result.scene, result.scene.grid.window.slices
        rgb, measured, uncertainty = scene.grid_rgb, scene.grid.depth, result.uncertainty[inside]
        name = f"frame {len(self.collector.frames) + 1}, at {time_s:.2f} s"
        of_any_frame = {"valid_fraction": result.valid_fraction, "skew_s": frame.skew_s}
        if np.isnan(uncertainty).all():  # it counts against valid_fraction, and has no error to measure
            self.lack = scene.lack or "the model vouches for none of it"
            self.collector.add(name, {OURS: of_any_frame}, None, time_s)
            return
        depths = _beside_baselines(result.depth[inside], rgb, measured)
        truth = true_depth(scene)[inside] if true_depth else None
        scores = self._proxy(rgb, measured) if truth is None else _accuracy(depths, uncertainty, truth)
        raw = np.where(np.isfinite(depths[OURS]), resize_nearest(measured, *scene.grid.window.size), np.float32(np.nan))
        for method, figures in without_truth.appearances({**depths, "sensor": raw}, rgb, measured).items():
            scores.setdefault(method, {}).update(figures)
        self._add_steadiness(scores, {**depths, "sensor": raw}, result)
        self.rig.add(scene)
        scores[OURS] |= {**of_any_frame, "latency_s": latency_s}

        self.collector.add(name, scores, Images(rgb, measured, depths, uncertainty, truth), time_s)
        edge_share = float(np.mean(edges(measured) & np.isfinite(measured)))
        if self.clearest is None or edge_share > self.clearest[0]:
            self.clearest = edge_share, name, result

    def _proxy(self, rgb: Array, measured: Array) -> Scores:
        if (task := without_truth.proxy_task(rgb, measured)) is None:
            return {}
        estimate = self._pipeline.upsampler(*task)
        scores = _accuracy(_beside_baselines(estimate.depth, *task), estimate.uncertainty, measured)
        return {method: {PROXY + name: value for name, value in each.items()} for method, each in scores.items()}

    def _add_steadiness(self, scores: Scores, depths: dict[str, Array], result: Result) -> None:
        grid = result.scene.grid
        flickers = self._flicker.add(result.scene.colour.stamp_ns / 1e9, depths, grid.depth)
        for method, depth in depths.items():
            own, in_cells = scores.setdefault(method, {}), without_truth.shrunk(depth, *grid.depth.shape[::-1])
            own["flicker_m"] = flickers.get(method, np.nan)
            if np.isfinite(in_cells + grid.depth).any():
                errors = metrics.depth_errors(in_cells, grid.depth)
                own.update(sensor_agreement=errors["delta_1.05"], sensor_mae_m=errors["mae_m"])


def _beside_baselines(ours: Array, rgb: Array, measured: Array) -> dict[str, Array]:
    """The baselines answer everywhere, so they are cut to the pixels that we answer."""
    answered = np.isfinite(ours)
    others = {name: np.where(answered, run(rgb, measured), np.float32(np.nan)) for name, run in _BASELINES.items()}
    return {OURS: ours, **others}


def _accuracy(depths: dict[str, Array], uncertainty: Array, truth: Array) -> Scores:
    return {name: metrics.scores(depth, truth, uncertainty if name == OURS else None) for name, depth in depths.items()}


def _facts(result: Result) -> dict[str, str]:
    scene, model, window = result.scene, result.model, result.scene.grid.window
    return {
        "sizes": "{1}x{0} of depth, upsampled to ".format(*scene.grid.depth.shape) + f"{window.width}x{window.height}",
        "model": f"{model.name} on {model.device}, through {model.backend}",
        "settings": ", ".join(f"{name}: {value}" for name, value in scene.settings.changes().items()) or "the defaults",
    }
