"""From what is known on the guide to a `Result` in the colour camera's frame. Only a pixel's state admits its depth."""

import cv2
import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.rectification import ColourView
from adads_ros.geometry.registration import Registration, Reprojection
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline import doubts
from adads_ros.pipeline.evidence import Evidence
from adads_ros.pipeline.results import Result, Scene
from adads_ros.trust import states
from adads_ros.trust.states import State

_WIDE_RIG_M = 1.0  # cameras that are closer lose sight of each other's scene only when it is very near


def thrown_back(
    scene: Scene, registration: Registration, guide: Array, estimate: DepthEstimate, state: Array, inference_s: float
) -> Result:
    """`estimate` and `state` are on the `guide` that `registration` made."""
    state = state.copy()
    states.mark(state, ~(np.isfinite(estimate.uncertainty) & np.isfinite(estimate.depth)), State.UNKNOWN)
    landing = registration.to_colour(estimate.depth)
    state = _landed(state, landing, scene.view)
    if (apart_m := np.linalg.norm(registration.rig.pose[:3, 3])) > _WIDE_RIG_M and state.min() == State.OUTSIDE_VIEW:
        raise AdadsError(f"the two cameras' views do not overlap, as they are {apart_m:.3g} m apart: check the pose")
    depth = np.where(states.has_depth(state), landing.depth, np.float32(np.nan))
    doubt = estimate.uncertainty if registration.in_place else estimate.uncertainty.take(landing.source, mode="clip")
    doubt = doubts.in_shadows(doubt, depth, landing.shadowed)
    uncertainty = cv2.magnitude(doubt, depth * np.float32(scene.settings.tof.accuracy))
    evidence = Evidence(scene.tof.depth, registration, guide, landing, state)
    return Result(scene, depth, uncertainty, estimate.timestep, estimate.mean_sigma, inference_s, evidence)


def without_depth(scene: Scene) -> Result:
    """Each pixel has its cell's state. Readings that the colour camera cannot see still go to the cloud."""
    registration, rig = scene.registration, scene.registration.rig
    landing = registration.to_colour(np.full(rig.guide.shape, scene.settings.tof.max_range_m, np.float32))
    cells = scene.tof.depth[rig.cells.slices]
    state = resize_nearest(states.of_readings(cells), *rig.guide.size)
    doubts.mark_too_near(state, cells, rig)
    state = _landed(state, landing, scene.view)
    depth = np.full(state.shape, np.nan, np.float32)
    evidence = Evidence(scene.tof.depth, registration, scene.tof_view, landing, state)
    return Result(scene, depth, depth.copy(), 0, 0.0, 0.0, evidence)


def _landed(on_guide: Array, landing: Reprojection, view: ColourView) -> Array:
    """States in the colour image, with those that only the way there shows."""
    state = on_guide.take(landing.source, mode="clip")
    states.mark(state, landing.shadowed, State.OCCLUSION_SHADOW)
    states.mark(state, ~(landing.tof_depth > 0), State.UNKNOWN)
    states.mark(state, (landing.tof_depth > 0) & ~(landing.depth > 0), State.OUTSIDE_VIEW)
    if view.seen is not None:
        states.mark(state, ~view.seen, State.OUTSIDE_VIEW)
    return state
