"""Frozen DINOv2 ViT-S, whose tokens say which parts of a photograph are one thing."""

import warnings

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from torch import Tensor, nn

from adads_ros.errors import AdadsError, needs_extra
from adads_ros.model.zones.backbone_file import NAME, find_backbone

TOKENS, WIDTH = 16, 384  # along a side, and of each
TAPS = (7, 11)  # the earlier block's tokens know more of surfaces, and the last one's more of things
_PATCH = 14


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        with needs_extra("zones"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torchvision's, of operators that timm does not use
            import timm

        path = find_backbone()
        try:
            # timm would unpickle a file of another suffix.
            if path.suffix != ".safetensors":
                raise AdadsError("it is not a .safetensors file")
            self.vit = timm.create_model(NAME, True, pretrained_cfg_overlay={"file": path}, img_size=TOKENS * _PATCH)
        except (AdadsError, SafetensorError, RuntimeError, KeyError) as error:
            raise AdadsError(f"{path} is not {NAME}: {str(error).partition(chr(10))[0]}") from error
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.vit.pretrained_cfg[name])[:, None, None], persistent=False)
        self.eval().requires_grad_(False)

    def forward(self, rgb: Tensor) -> Tensor:
        """From RGB [B, 3, H, W] in 0..1 to [B, TAPS, TOKENS², WIDTH], less each image's mean token, of unit length."""
        image = F.interpolate((rgb - self.mean) / self.std, (TOKENS * _PATCH,) * 2, mode="bilinear")
        taps = self.vit.forward_intermediates(
            image.to(self.vit.pos_embed.dtype), list(TAPS), norm=True, output_fmt="NLC", intermediates_only=True
        )
        tokens = torch.stack(taps, 1).float()
        return F.normalize(tokens - tokens.mean(2, keepdim=True), dim=3)
