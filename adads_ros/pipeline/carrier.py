"""What a stream remembers so that it can answer every colour frame: its last answer, and its last few images."""

from dataclasses import replace

import numpy as np

from adads_ros.errors import AdadsError
from adads_ros.motion.carrying import Origin, between_frames, carry
from adads_ros.pipeline.evidence import CarriedEvidence
from adads_ros.pipeline.results import ColourScene, Result, Scene

_RECENT, _MAX_GAP_NS = 6, 250_000_000  # colour frames, and how near in time one must be to show the image's motion
_LEAST_SKEW_NS = 2_000_000


class NothingToCarryError(AdadsError):
    """There is no answer yet, or it is too old."""


class Carrier:
    """One thread may `remember` while another asks for answers."""

    def __init__(self) -> None:
        self._last: tuple[Result, Origin] | None = None
        self._recent: tuple[ColourScene, ...] = ()
        self._acted_on_ns = -1

    def see(self, frame: ColourScene) -> None:
        self._recent = (*self._recent[1 - _RECENT :], frame)

    def at_tof_time(self, scene: Scene) -> Scene:
        """The pair with the colour image as it was when the ToF measured."""
        taken = ColourScene(scene.settings, scene.colour, scene.view)
        gaps_ns = {
            each.colour.stamp_ns - scene.colour.stamp_ns: each
            for each in self._recent
            if each.view.camera == scene.view.camera
        }
        self.see(taken)
        skew_ns = scene.tof_ns - scene.colour.stamp_ns
        usable = [gap_ns for gap_ns in gaps_ns if abs(skew_ns) <= abs(gap_ns) <= _MAX_GAP_NS]
        if abs(skew_ns) < _LEAST_SKEW_NS or not usable:
            return scene
        gap_ns = min(usable, key=lambda gap_ns: abs(gap_ns - skew_ns))
        rgb = between_frames(scene.view, gaps_ns[gap_ns].view.rgb, skew_ns / gap_ns)
        return replace(scene, view=replace(scene.view, rgb=rgb), taken=taken)

    def remember(self, result: Result) -> None:
        scene, last = result.scene, self._last[1] if self._last else None
        origin = Origin(scene.view, result.depth, result.uncertainty, result.beyond_range, scene.tof_ns / 1e9, last)
        self._last = result, origin

    def answer(self, frame: ColourScene) -> Result:
        if (last := self._last) is None or (last[0].scene.settings.tof, last[1].camera) != (
            frame.settings.tof,
            frame.view.camera,
        ):
            raise NothingToCarryError("no ToF frame has been answered yet")
        (result, origin), limit_s = last, frame.settings.output.max_carry_s
        scene = replace(
            result.scene, settings=frame.settings, colour=frame.colour, view=frame.view, frame=None, taken=None
        )
        if frame.colour.stamp_ns == result.scene.view_ns and np.array_equal(frame.view.rgb, result.scene.view.rgb):
            return replace(result, scene=scene)
        if abs(scene.skew_s) > limit_s:
            raise NothingToCarryError(f"the last answer is older than output.max_carry_s ({limit_s:g} s)")
        carried = carry(origin, frame.view.rgb, abs(scene.skew_s))
        if frame.view.seen is not None:
            carried.depth[~frame.view.seen] = carried.uncertainty[~frame.view.seen] = np.nan
        return replace(
            result,
            scene=scene,
            depth=carried.depth,
            uncertainty=carried.uncertainty,
            evidence=CarriedEvidence(result.evidence, carried),
        )

    def to_act_on(self, result: Result) -> Result | None:
        """This answer, unless its cloud lacks obstacles: then the measured one, once and never out of order."""
        if (last := self._last) and isinstance(result.evidence, CarriedEvidence) and result.evidence.loses_obstacles:
            result = last[0]
            if result.scene.colour.stamp_ns <= self._acted_on_ns:
                return None
        self._acted_on_ns = result.scene.colour.stamp_ns
        return result
