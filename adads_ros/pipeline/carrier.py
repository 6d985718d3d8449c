"""What a stream remembers so that it can answer every colour frame: its last answer, and its last few images."""

from collections import deque
from dataclasses import replace

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.geometry.rectification import ColourView
from adads_ros.maps import warp
from adads_ros.maps.arrays import Array
from adads_ros.motion.carrying import Carried, Origin, between_frames, carry
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.scenes import ColourScene
from adads_ros.trust import states
from adads_ros.trust.evidence import CarriedEvidence
from adads_ros.trust.states import State

_RECENT, _MAX_GAP_NS = 6, 250_000_000  # colour frames, and how near in time one must be to show the image's motion
_LEAST_SKEW_NS = 2_000_000


class NothingToCarryError(AdadsError):
    """There is no answer yet, or it is too old."""


class Carrier:
    """One thread may `remember`, while any thread may call the rest."""

    def __init__(self) -> None:
        self._last: tuple[Result, Origin] | None = None
        self._recent: deque[ColourScene] = deque(maxlen=_RECENT)

    def see(self, frame: ColourScene) -> None:
        self._recent.append(frame)

    def view_at(self, frame: ColourScene, time_ns: int) -> tuple[ColourView, int]:
        """The frame's image as near to another time as its neighbours can bring it, and the time that it shows."""
        own_ns, view = frame.colour.stamp_ns, frame.view
        others = {e.colour.stamp_ns - own_ns: e.view for e in self._recent.copy() if e.view.camera == view.camera}
        skew_ns = time_ns - own_ns
        usable = [gap_ns for gap_ns in others if abs(skew_ns) <= abs(gap_ns) <= _MAX_GAP_NS]
        if abs(skew_ns) < _LEAST_SKEW_NS or not usable:
            return view, own_ns
        gap_ns = min(usable, key=lambda gap_ns: abs(gap_ns - skew_ns))
        return replace(view, rgb=between_frames(view, others[gap_ns].rgb, skew_ns / gap_ns)), time_ns

    def remember(self, result: Result) -> None:
        scene, before = result.scene, self._last[1] if self._last else None
        maps = result.depth, result.estimate.uncertainty, result.beyond_range
        self._last = result, Origin(scene.pair.view, *maps, scene.tof_ns / 1e9, before)

    def answer(self, frame: ColourScene) -> Result:
        """The last answer, moved to this frame."""
        if (last := self._last) is None or last[1].camera != frame.view.camera:
            raise NothingToCarryError("no ToF frame has been answered yet")
        (result, origin), limit_s = last, frame.settings.output.max_carry_s
        scene = replace(result.scene, settings=frame.settings, colour=frame.colour, view=frame.view)
        if frame.colour.stamp_ns == scene.pair_ns and np.array_equal(frame.view.rgb, scene.pair.view.rgb):
            return replace(result, scene=scene)
        if abs(scene.skew_s) > limit_s:
            raise NothingToCarryError(f"the last answer is older than output.max_carry_s ({limit_s:g} s)")
        carried = carry(origin, frame.view.rgb, abs(scene.skew_s))
        return replace(
            result,
            estimate=replace(result.estimate, depth=carried.depth, uncertainty=carried.uncertainty, support=None),
            state=_carried_state(result.state, carried, frame.view),
            evidence=CarriedEvidence(result.evidence, carried),
            scene=scene,
            carried_from=result,
        )


def _carried_state(earlier: Array, carried: Carried, view: ColourView) -> Array:
    """What could not be followed is unknown, and so is what has come into view. The rim of that is a guess."""
    state = warp.take(earlier, carried.at, State.UNKNOWN)
    states.mark(state, carried.beside_new | carried.unsure, State.GUESSED)
    states.mark(state, np.isnan(carried.depth), State.UNKNOWN)
    state[(state == np.uint8(State.TOO_FAR)) & carried.beside_new] = State.UNKNOWN
    if view.seen is not None:
        states.mark(state, ~view.seen, State.OUTSIDE_VIEW)
    return state
