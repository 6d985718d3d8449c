"""Depth Anything V2 (Yang et al. 2024): timm's DINOv2 under a DPT head."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from adads_ros.model.paper.sizes import BackboneSizes

PUBLISHED_PATCH = 14


class ImageBranch(nn.Module):
    """All of it but the output layers."""

    mean: Tensor
    std: Tensor

    def __init__(self, sizes: BackboneSizes, patch: int) -> None:
        super().__init__()
        self.taps, neck = list(sizes.taps), sizes.neck
        self.vit = VisionTransformer(
            img_size=sizes.positions * patch,
            patch_size=patch,
            embed_dim=sizes.width,
            depth=max(sizes.taps) + 1,
            num_heads=sizes.heads,
            init_values=1.0,
            num_classes=0,
            dynamic_img_size=True,
        )
        self.project = nn.ModuleList(nn.Conv2d(sizes.width, width, 1) for width in neck)
        self.resize = nn.ModuleList(
            [
                nn.ConvTranspose2d(neck[0], neck[0], 4, 4),
                nn.ConvTranspose2d(neck[1], neck[1], 2, 2),
                nn.Identity(),
                nn.Conv2d(neck[3], neck[3], 3, 2, 1),
            ]
        )
        self.narrow = nn.ModuleList(nn.Conv2d(width, sizes.fusion, 3, padding=1, bias=False) for width in neck)
        self.fuse = nn.ModuleList(_Fusion(sizes.fusion, has_skip=level > 0) for level in range(4))
        for name, values in (("mean", IMAGENET_DEFAULT_MEAN), ("std", IMAGENET_DEFAULT_STD)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)

    def pyramid(self, rgb: Tensor) -> list[Tensor]:
        """Features of RGB in 0..1, from fine to coarse: at 1/4, 1/8, 1/16 and 1/32 for a 16-pixel patch."""
        image = (rgb - self.mean) / self.std
        taps = self.vit.forward_intermediates(image, self.taps, norm=True, intermediates_only=True)
        return [self.narrow[level](self.resize[level](self.project[level](tap))) for level, tap in enumerate(taps)]

    def fused(self, pyramid: Sequence[Tensor], size: Sequence[int]) -> Tensor:
        x = self.fuse[0](pyramid[3], None, pyramid[2].shape[-2:])
        x = self.fuse[1](x, pyramid[2], pyramid[1].shape[-2:])
        x = self.fuse[2](x, pyramid[1], pyramid[0].shape[-2:])
        return self.fuse[3](x, pyramid[0], size)


class DepthAnything(ImageBranch):
    """The published monocular model: RGB [B, 3, H, W], in multiples of 14, to relative inverse depth."""

    def __init__(self, sizes: BackboneSizes) -> None:
        super().__init__(sizes, PUBLISHED_PATCH)
        self.conv1 = nn.Conv2d(sizes.fusion, sizes.fusion // 2, 3, padding=1)
        self.conv2 = nn.Conv2d(sizes.fusion // 2, 32, 3, padding=1)
        self.conv3 = nn.Conv2d(32, 1, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        pyramid = self.pyramid(rgb)
        x = self.conv1(self.fused(pyramid, [2 * side for side in pyramid[0].shape[-2:]]))
        return self.conv3(self.conv2(_enlarge(x, rgb.shape[-2:])).relu()).relu()


class _Fusion(nn.Module):
    def __init__(self, width: int, has_skip: bool) -> None:
        super().__init__()
        if has_skip:
            self.unit1 = _Residual(width)
        self.unit2 = _Residual(width)
        self.projection = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor, skip: Tensor | None, size: Sequence[int]) -> Tensor:
        return self.projection(_enlarge(self.unit2(x if skip is None else x + self.unit1(skip)), size))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv2(self.conv1(x.relu()).relu())


def _enlarge(x: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(x, tuple(size), mode="bilinear", align_corners=True)
