"""Pillow's resampling kernels. Ubuntu 22.04's Pillow 9.0 has no `Image.Resampling`, and later types omit these."""

from PIL import Image

BICUBIC, BOX, NEAREST = Image.BICUBIC, Image.BOX, Image.NEAREST  # type: ignore[attr-defined]
