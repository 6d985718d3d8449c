"""Row (a) of Table 3: Depth Anything V2 alone, which has no scale until it is aligned with the truth."""

import cv2
import numpy as np
import torch
from scipy.stats import theilslopes

from adads_ros.errors import needs_extra
from adads_ros.maps.arrays import Array
from adads_ros.model.paper.sizes import BackboneSizes

ALIGNMENT_PIXELS = 1500  # Theil-Sen takes every pair


class Monocular:
    """`source` is a hub name or a safetensors file. Empty is the published model."""

    def __init__(self, source: str, device: str, sizes: BackboneSizes) -> None:
        with needs_extra("paper"):
            from adads_ros.model.paper.depth_anything import PUBLISHED_PATCH
            from adads_ros.model.paper.pretrained import PUBLISHED, load_depth_anything

        self._model = load_depth_anything(source or PUBLISHED["depth_anything"], sizes).to(device)
        self._device, self._patch, self._patches = device, PUBLISHED_PATCH, sizes.positions

    @torch.inference_mode()
    def __call__(self, rgb: Array, truth: Array) -> Array:
        """The shorter side is resized to 518 pixels, as its authors do."""
        height, width = rgb.shape[:2]
        size = [round(side * self._patches / min(height, width)) * self._patch for side in (width, height)]
        image = torch.from_numpy(cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC)).to(self._device)
        inverse = self._model(image.permute(2, 0, 1)[None] / 255)[0, 0].cpu().numpy()
        return align(cv2.resize(inverse, (width, height)), truth)


def align(inverse: Array, truth: Array) -> Array:
    """Metres from relative inverse depth, by a Theil-Sen line in inverse depth, kept within the truth's range."""
    known = np.flatnonzero(np.isfinite(truth))
    chosen = np.random.default_rng(0).choice(known, min(known.size, ALIGNMENT_PIXELS), replace=False)
    x, y = inverse.ravel()[chosen].astype(float), 1 / truth.ravel()[chosen].astype(float)
    slope = theilslopes(y, x)[0] if np.ptp(x) else 0.0
    aligned = slope * inverse + np.median(y - slope * x)
    return (1 / aligned.clip(1 / np.nanmax(truth), 1 / np.nanmin(truth))).astype(np.float32)
