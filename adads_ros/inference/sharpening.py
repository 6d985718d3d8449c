"""The one way from a pair of images to depth. `Upsampler` and `Pipeline` call it, and training reads `model_input`."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from adads_ros.alignment.displacement import Alignment, find_alignment
from adads_ros.alignment.misalignment import Misalignment
from adads_ros.errors import AdadsError
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.geometry.registration import Registration
from adads_ros.inference.estimate import DepthEstimate, Model
from adads_ros.maps.arrays import Array, keep_freed_memory, resize_nearest
from adads_ros.maps.spread import sigma_of_shift
from adads_ros.trust import states
from adads_ros.trust.evidence import Evidence, MeasuredEvidence
from adads_ros.trust.filling import judge_holes
from adads_ros.trust.out_of_range import mark_out_of_range, mark_too_near, with_far_stand_in
from adads_ros.trust.states import State
from adads_ros.trust.support import mark_holes, mark_shadows, reprojected_states, sigma_beside_holes, states_by_support

_MISALIGNMENT_MARGIN = 1.5  # what is measured is the mean over the frame
_DISTANT_M = 1000.0  # too far for any parallax


class ModelInput(NamedTuple):
    guide: Array
    cells: Array
    """NaN where there is no reading."""
    registration: Registration
    """The map that made the guide."""
    alignment: Alignment


@dataclass(frozen=True)
class Answer:
    """Maps of the colour image's size."""

    estimate: DepthEstimate
    """With every guess of the model's. Only `state` says which of them may be published."""
    state: Array
    """uint8: each pixel's `State`."""
    evidence: Evidence
    model: Model
    inference_s: float


def sharpen(
    pair: ImagePair,
    model: Model,
    *,
    align: bool = True,
    fill_deg: float = math.inf,
    misalignment: Misalignment | None = None,
) -> Answer:
    """Holes are filled up to `fill_deg` from a reading. `misalignment` is what earlier frames say of the rig."""
    keep_freed_memory()
    model = model.for_sensor(pair.cells.shape)
    if not pair.has_readings:
        return _without_readings(pair, model)

    started = time.perf_counter()
    given = model_input(pair, align and model.align)
    estimate = model.run(given.guide, given.cells)
    inference_s = time.perf_counter() - started
    if not np.isfinite(estimate.depth).any():
        raise AdadsError("the model gave no finite depth for this frame")

    state, sigma = states_by_support(estimate.support, estimate.depth.shape), estimate.uncertainty
    if not (pair.cells > 0).all():
        filling = judge_holes(given.guide, pair.cells, pair.rig.guide.pixel_deg, pair.rig.middle_parallax)
        mark_holes(state, filling, sigma / estimate.depth, fill_deg, model.outlines_silence)
        sigma = sigma_beside_holes(sigma, estimate.depth, filling)
    meaningless = mark_out_of_range(state, estimate.depth, pair.cells, pair.rig)
    sigma = given.alignment.widened(sigma, estimate.depth)
    aligned = given.alignment.displacement is not None
    if misalignment and misalignment.fault and not (misalignment.is_small and aligned):
        sigma = np.maximum(sigma, _sigma_of_turn(estimate.depth, misalignment.pixels, pair.rig.guide.fx))
    return Answer(
        *_reprojected(pair, given, replace(estimate, uncertainty=sigma), state, meaningless), model, inference_s
    )


def model_input(pair: ImagePair, align: bool) -> ModelInput:
    """The ToF's cells stay as they are, and the colour image is brought to them."""
    cells = with_far_stand_in(pair.cells)
    alignment = find_alignment(pair.guide, cells) if align else Alignment()
    if alignment.displacement is None:
        return ModelInput(pair.guide, cells, pair.registration, alignment)
    registration = pair.registration.displaced(alignment.displacement)
    return ModelInput(registration.to_guide(pair.view.rgb), cells, registration, alignment)


def _sigma_of_turn(depth: Array, off_px: float, focal_px: float) -> Array:
    """Any surface within that many pixels may be the true one, and the turn tilts them all."""
    tilt = np.float32(off_px * max(depth.shape) / 4 / focal_px**2)  # half of what it does to z at the border
    return sigma_of_shift(depth, _MISALIGNMENT_MARGIN * off_px) + depth * tilt


def _without_readings(pair: ImagePair, model: Model) -> Answer:
    """Each pixel has its cell's state. Readings that the colour camera cannot see are still evidence."""
    state = resize_nearest(states.of_readings(pair.cells), *pair.rig.guide.size)
    mark_too_near(state, pair.cells, pair.rig)
    distant = np.full(state.shape, _DISTANT_M, np.float32)
    given, estimate = model_input(pair, align=False), DepthEstimate(distant, distant, 0, 0.0)
    return Answer(*_reprojected(pair, given, estimate, state, np.ones(state.shape, bool)), model, 0.0)


def _reprojected(
    pair: ImagePair, given: ModelInput, estimate: DepthEstimate, state: Array, meaningless: Array | None
) -> tuple[DepthEstimate, Array, Evidence]:
    """From the guide into the colour image, with the states that only the way there shows."""
    seen = given.registration.to_colour(estimate.depth)
    depth, sigma, state = seen.depth, seen.of(estimate.uncertainty), reprojected_states(state, seen)
    mark_shadows(state, seen.shadowed, sigma, depth)
    if not (depth.min() > 0 and np.isfinite([depth.max(), sigma.min(), sigma.max()]).all()):
        states.mark(state, ~((depth > 0) & np.isfinite(depth) & np.isfinite(sigma)), State.UNKNOWN)
    states.mark(state, seen.outside if pair.view.seen is None else seen.outside | ~pair.view.seen, State.OUTSIDE_VIEW)
    if meaningless is not None:
        depth, sigma = (np.where(seen.of(meaningless), np.float32(np.nan), each) for each in (depth, sigma))
    support = None if estimate.support is None else seen.of(estimate.support)
    evidence = MeasuredEvidence(pair.depth, given.registration, given.guide, seen)
    return replace(estimate, depth=depth, uncertainty=sigma, support=support), state, evidence
