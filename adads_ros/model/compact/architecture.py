"""The compact model's sizes, as its weights file records them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from adads_ros.model.adads import AdaDS

MAX_RATIO = 20
Level = tuple[int, int, int]
"""A resolution level: its width, and its blocks on the way down and on the way up."""


@dataclass(frozen=True)
class CompactArchitecture:
    """The reader works on the ToF's grid. The other networks' first level is at a quarter of full size."""

    kind: ClassVar[str] = "compact"
    published: ClassVar[tuple[str, ...]] = ()
    exports: ClassVar[bool] = True
    tunes_on_scenes: ClassVar[bool] = True
    clamps: ClassVar[bool] = True
    max_ratio: ClassVar[int] = MAX_RATIO
    side: ClassVar[int] = 0

    reader: Level = (32, 2, 2)
    calibration: tuple[Level, ...] = ((32, 0, 0), (48, 0, 1), (64, 3, 0))
    prior: tuple[Level, ...] = ((32, 1, 1), (64, 1, 1), (80, 2, 2))
    sampler: tuple[Level, ...] = ((16, 0, 0),)
    uncertainty: tuple[Level, ...] = ((16, 0, 0), (32, 0, 1), (32, 2, 1))

    def build(self) -> "AdaDS":
        from adads_ros.model.adads import AdaDS
        from adads_ros.model.compact.networks import Calibration, Sampler, Uncertainty
        from adads_ros.model.compact.prior import CompactPrior

        return AdaDS(
            prior=CompactPrior(self.reader, self.prior),
            calibration=Calibration(self.calibration),
            sampler=Sampler(self.sampler),
            uncertainty=Uncertainty(self.uncertainty),
            tau=0.14,
            min_alpha=0.05,
        )
