"""Frozen DINOv2 ViT-S, whose tokens say which parts of a photograph are one thing."""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.errors import needs_extra
from adads_ros.model.zones.backbone_file import NAME, read_backbone
from adads_ros.model.zones.sizes import TOKENS

TAPS = (7, 11)  # the earlier block's tokens know more of surfaces, and the last one's more of things
_PATCH = 14


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        with needs_extra("torch"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torchvision's, of operators that timm does not use
            import timm

        vit: Any = timm.create_model(NAME, img_size=TOKENS * _PATCH)
        self.vit: Any = vit
        vit.load_state_dict({name: torch.from_numpy(array) for name, array in read_backbone().items()})
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(vit.pretrained_cfg[name])[:, None, None], persistent=False)
        self.eval().requires_grad_(False)

    def forward(self, rgb: Tensor) -> Tensor:
        """From RGB [B, 3, H, W] in 0..1 to [B, TAPS, TOKENS², WIDTH], less each image's mean token, of unit length."""
        image = F.interpolate((rgb - self.mean) / self.std, (TOKENS * _PATCH,) * 2, mode="bilinear")
        taps = self.vit.forward_intermediates(
            image.to(self.vit.pos_embed.dtype), list(TAPS), norm=True, output_fmt="NLC", intermediates_only=True
        )
        tokens = torch.stack(taps, 1).float()
        return F.normalize(tokens - tokens.mean(2, keepdim=True), dim=3)
