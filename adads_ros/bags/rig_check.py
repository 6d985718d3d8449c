"""Whether a recording's rig is calibrated. `eval` and `replay` both ask here, so that they say the same."""

from adads_ros.alignment.misalignment import Misalignment, MisalignmentMonitor
from adads_ros.pipeline.scenes import Scene
from adads_ros.report.verdicts import RigCheck


class RigChecker:
    """Unlike the node's watch, it judges the whole recording, however short."""

    def __init__(self) -> None:
        self._watch, self._verdicts = MisalignmentMonitor(least_samples=1), list[Misalignment]()

    def add(self, scene: Scene) -> None:
        images = scene.pair.guide, scene.pair.registration.cells, scene.pair.rig.guide
        if not scene.lack and (verdict := self._watch.add(*images, scene.pair_ns, scene.tof_ns)):
            self._verdicts.append(verdict)

    @property
    def misalignment(self) -> Misalignment | None:
        """The middle one of the wrong verdicts if a third are wrong, as after a knock, or else of the right ones.

        That has no blind spot if a third of those have none.
        """
        wrong, right = ([each for each in self._verdicts if bool(each.fault) == side] for side in (True, False))
        sure, unsure = ([each for each in right if bool(each.blind_spot) == side] for side in (False, True))
        chosen = wrong if 3 * len(wrong) >= len(self._verdicts) else sure if 3 * len(sure) >= len(right) else unsure
        return sorted(chosen, key=lambda each: each.pixels)[len(chosen) // 2] if chosen else None

    @property
    def check(self) -> RigCheck:
        return RigCheck.of(self.misalignment)

    @property
    def warnings(self) -> list[str]:
        """`eval`'s sentence, if the rig is not calibrated."""
        return [self.check.message] if self.check.state == "not_calibrated" else []
