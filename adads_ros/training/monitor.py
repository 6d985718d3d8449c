"""What a run shows of itself: a progress bar, and TensorBoard's curves and pictures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.model.adads import Prediction
from adads_ros.pipeline.previews import depth_preview, depth_range_m, uncertainty_preview
from adads_ros.training.batches import Batch

LOG_EVERY = 20  # steps


class Monitor:
    """Watches one phase, from `step` on. Where it is not `active` it does nothing, for all processes but the first."""

    def __init__(self, folder: Path, part: str, step: int, progress: float, active: bool) -> None:
        # Purging hides what a killed run logged after its last checkpoint.
        self._writer = SummaryWriter(str(folder / "tensorboard" / part), purge_step=step) if active else None
        layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
        self._bar = tqdm(
            desc=part, total=100, initial=int(100 * progress), bar_format=layout, smoothing=0, disable=not active
        )
        self._part = part
        self._recent: list[Mapping[str, float]] = []
        self._shown: dict[str, float | str] = {}

    def trained(self, step: int, progress: float, terms: Mapping[str, float]) -> None:
        self._recent.append(terms)
        if step % LOG_EVERY == 0:
            means = {name: sum(each[name] for each in self._recent) / len(self._recent) for name in terms}
            self._recent.clear()
            self._log("train", step, means)
        self._advance(progress)

    def validated(self, step: int, progress: float, terms: Mapping[str, float]) -> None:
        self._log("held_out", step, terms)
        self._advance(progress)

    def show(self, step: int, batch: Batch, prediction: Prediction) -> None:
        if self._writer:
            self._writer.add_image(f"{self._part}/{_PANELS}", _picture(batch, prediction), step, dataformats="HWC")

    def close(self) -> None:
        self._bar.close()
        if self._writer:
            self._writer.close()

    def _log(self, group: str, step: int, terms: Mapping[str, float]) -> None:
        if self._writer:
            for name, value in terms.items():
                self._writer.add_scalar(f"{self._part}/{group}/{name}", value, step)
            self._shown |= {"step": str(step), group: terms["loss"]}
            self._bar.set_postfix(self._shown, refresh=not step % (10 * LOG_EVERY))

    def _advance(self, progress: float) -> None:
        if gained := int(100 * min(progress, 1)) - self._bar.n:  # an update by 0 would draw the bar again too
            self._bar.update(gained)


_PANELS = "colour, input, estimate, truth, uncertainty"


def _picture(batch: Batch, prediction: Prediction) -> Array:
    maps = (batch.depth, prediction.depth, batch.truth * batch.known, prediction.uncertainty)
    low, depth, truth, sigma = (tensor[0, 0].where(tensor[0, 0] > 0, np.nan).float().cpu().numpy() for tensor in maps)
    rgb = (255 * batch.rgb[0]).byte().permute(1, 2, 0).cpu().numpy()
    depths = resize_nearest(low, truth.shape[1], truth.shape[0]), depth, truth
    panels = [depth_preview(each, depth_range_m(truth)) for each in depths]
    return np.hstack([rgb, *panels, uncertainty_preview(sigma, depth)])
