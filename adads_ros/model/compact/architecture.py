"""The compact model's sizes, as its weights file records them."""

from dataclasses import dataclass
from typing import ClassVar

from adads_ros.model.adads import AdaDS
from adads_ros.model.compact.layers import Level
from adads_ros.model.compact.networks import Calibration, Sampler, Uncertainty
from adads_ros.model.priors.compact import CompactPrior

MAX_RATIO = 20


@dataclass(frozen=True)
class CompactArchitecture:
    """The prior's first level is at half of full size, and the other networks' at a quarter."""

    kind: ClassVar[str] = "compact"
    stores_prior: ClassVar[bool] = True

    calibration: tuple[Level, ...] = ((32, 0, 1), (48, 1, 1), (64, 1, 2), (80, 2, 0))
    prior: tuple[Level, ...] = ((16, 1, 1), (32, 1, 1), (48, 1, 2), (64, 3, 0))
    sampler: tuple[Level, ...] = ((16, 0, 0),)
    uncertainty: tuple[Level, ...] = ((16, 0, 1), (16, 1, 1), (32, 2, 0))

    def build(self) -> AdaDS:
        return AdaDS(
            prior=CompactPrior(self.prior),
            calibration=Calibration(self.calibration),
            sampler=Sampler(self.sampler),
            uncertainty=Uncertainty(self.uncertainty),
            tau=0.25,
            min_alpha=0.05,
            max_ratio=MAX_RATIO,
        )
