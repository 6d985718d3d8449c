"""A small network on the ToF's own grid. It tells what kind of sensor made the frame, and undoes its faults."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.architecture import Level
from adads_ros.model.compact.layers import Head, UNet, channels_last
from adads_ros.model.compact.maps import blur, local_extremes

LEAST_RANGE = 0.004  # of log depth
_INPUTS = 28


class Reading(NamedTuple):
    """Maps [B, C, h, w]. Depths are logarithms."""

    depth: Tensor  # near what a faultless sensor would read: an antialiased cubic resize of the scene
    doubt: Tensor  # starts as the logarithm of its expected error, in spans
    span: Tensor  # the measurements' local range
    features: Tensor


class Reader(nn.Module):
    def __init__(self, level: Level) -> None:
        super().__init__()
        self.width = level[0]
        self.stem = nn.Conv2d(_INPUTS, self.width, 1)
        self.body = UNet([level])
        self.head = Head(self.width, [0, -2.5])

    def forward(self, log_depth: Tensor, valid: Tensor, colour: Tensor) -> Reading:
        top, bottom = local_extremes(log_depth, 3)
        span = blur(top - bottom) + LEAST_RANGE
        edged = F.pad(log_depth, (1, 1, 1, 1), mode="replicate")
        sides, corners = (
            (_neighbours(edged, places) - log_depth) / span
            for places in (((0, 1), (1, 0), (1, 2), (2, 1)), ((0, 0), (0, 2), (2, 0), (2, 2)))
        )
        ripple, tint = log_depth - blur(log_depth), colour - blur(colour)
        contrast = (blur((tint * tint).sum(1, keepdim=True)) + 0.02**2).sqrt()
        tint = tint / contrast
        inputs = channels_last(
            2 * sides,
            2 * corners,
            _likeness(sides),  # equal neighbours give away quantised and copied cells
            (span.log() + 3) / 1.5,
            ((ripple.abs() + 3e-4).log() + 6) / 1.5,
            2 * (1 - valid),
            1.5 * tint,
            contrast.log() + 3,
            blur(tint * ripple) * (6 / span),
            (log_depth - bottom) * (2 / span) - 1,
            (log_depth - log_depth.mean((2, 3), keepdim=True)).clamp(-1, 1) * 2,
            _likeness(sides.sum(1, keepdim=True) - sides),  # and equality to their mean, a filled hole
        )
        features = self.body(self.stem(inputs).relu_())
        correction, doubt = self.head(features).split(1, 1)
        return Reading(log_depth + correction * span / 4, doubt.clamp(-6, 2), span, features)


def _likeness(differences: Tensor) -> Tensor:
    return (differences.abs() + 0.003).log() / 2 + 1.2


def _neighbours(edged: Tensor, places: Sequence[tuple[int, int]]) -> Tensor:
    """A channel for each place in the 3 x 3 cells around every cell of a map that is padded by one."""
    return torch.cat([edged[..., y : y - 2 or None, x : x - 2 or None] for y, x in places], 1)
