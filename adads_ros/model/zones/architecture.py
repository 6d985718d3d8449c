"""The zones model's sizes, as its weights file records them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from adads_ros.model.zones.sizes import SIDE

if TYPE_CHECKING:
    from torch import nn

    from adads_ros.model.adads import AdaDS


@dataclass(frozen=True)
class ZonesArchitecture:
    """The first stage has a width for each of its levels, of 32, 16 and 8 places a side."""

    kind: ClassVar[str] = "zones"
    published: ClassVar[tuple[str, ...]] = ("calibration.backbone.",)
    exports: ClassVar[bool] = True
    tunes_on_scenes: ClassVar[bool] = False
    clamps: ClassVar[bool] = False
    max_ratio: ClassVar[int] = 0
    side: ClassVar[int] = SIDE

    calibration: tuple[int, int, int] = (48, 96, 96)
    prior: int = 32

    def build(self) -> "AdaDS":
        from adads_ros.model.adads import AdaDS
        from adads_ros.model.zones.backbone import Backbone
        from adads_ros.model.zones.calibration import Calibration
        from adads_ros.model.zones.prior import NoNoise, Uncertainty, ZonesPrior

        return AdaDS(
            prior=ZonesPrior(self.prior),
            calibration=Calibration(Backbone(), *self.calibration),
            sampler=NoNoise(),
            uncertainty=Uncertainty(),
            tau=0.14,
            min_alpha=0.05,
        )

    def trained_parts(self) -> dict[str, "nn.Module"]:
        """Untrained, and without the backbone, so it needs no download."""
        from torch import nn

        from adads_ros.model.zones.calibration import Calibration
        from adads_ros.model.zones.prior import ZonesPrior

        return {"calibration": Calibration(nn.Identity(), *self.calibration), "prior": ZonesPrior(self.prior)}
