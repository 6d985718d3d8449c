"""The paper's model's sizes and its prior's name, as its weights file records them."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from adads_ros.errors import needs_extra
from adads_ros.model.paper.sizes import BackboneSizes, Level

if TYPE_CHECKING:
    from torch import nn

    from adads_ros.model.adads import AdaDS

TAU = 0.14  # in Marigold's latent units


@dataclass(frozen=True)
class PaperArchitecture:
    """The two UNets' levels are at 1/8, 1/16 and 1/32 of the image's size."""

    kind: ClassVar[str] = "paper"
    published: ClassVar[tuple[str, ...]] = ("prior.",)
    exports: ClassVar[bool] = False
    tunes_on_scenes: ClassVar[bool] = False
    clamps: ClassVar[bool] = False
    max_ratio: ClassVar[int] = 0
    side: ClassVar[int] = 0

    prior: str = "prs-eth/marigold-depth-lcm-v1-0"
    snap_timesteps: bool = False
    min_alpha: Annotated[float, Field(ge=0, le=1)] = 0.05
    backbone: BackboneSizes = field(default_factory=BackboneSizes)
    depth_branch: tuple[Level, Level, Level] = ((96, 2, 2), (192, 2, 2), (384, 6, 0))
    sampler: tuple[Level, Level, Level] = ((96, 2, 2), (192, 2, 2), (384, 3, 0))

    def build(self) -> "AdaDS":
        with needs_extra("paper"):
            from adads_ros.model.adads import AdaDS
            from adads_ros.model.priors.marigold import MarigoldPrior

            parts: dict[str, Any] = self.trained_parts()
            # A prior that was trained with from a folder may lie elsewhere on the robot.
            prior = MarigoldPrior.load(os.environ.get("ADADS_PRIOR") or self.prior, self.snap_timesteps)
        return AdaDS(prior=prior, tau=TAU, min_alpha=self.min_alpha, **parts)

    def trained_parts(self) -> dict[str, "nn.Module"]:
        """Everything but the prior, untrained. It needs no download."""
        with needs_extra("paper"):
            from adads_ros.model.paper.networks import Calibration, Sampler, Uncertainty

        return {
            "calibration": Calibration(self.backbone, self.depth_branch),
            "sampler": Sampler(self.sampler),
            "uncertainty": Uncertainty(),
        }
