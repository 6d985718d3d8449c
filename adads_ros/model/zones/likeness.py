"""Passing what is known of one part of the image to the parts that look like the same thing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.layers import channels_last
from adads_ros.model.resample import per_geometry
from adads_ros.model.zones.backbone import TAPS
from adads_ros.model.zones.sizes import PLACES, TOKENS, WIDTH

TRAITS = 16
# How much each tap's cosine counts in a token's weights on the others, and how far those reach, in tokens.
_HEADS = (8, 2, 2), (1, 9, 3), (5, 7, 7), (2, 3, 3)
_FOR_PLACES = ((5, 5, 2.5),)
HEADS = len(_HEADS)


class Likeness(nn.Module):
    """Tokens of rendered rooms are not those of real ones, but their likenesses carry over. So few traits are read."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(len(TAPS) * WIDTH, TRAITS, bias=False)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Cosines [B, TAPS, N, N], each token's weights on all [B, HEADS, N, N], and maps of what is read of each."""
        traits = 20 * self.project(tokens.transpose(1, 2).flatten(2)).transpose(1, 2)
        cosines = tokens @ tokens.transpose(2, 3)
        maps = torch.cat([F.dropout1d(traits, 0.15, self.training), _to_neighbours(cosines)], 1)
        return cosines, _logits(cosines, _HEADS).softmax(3), maps.unflatten(2, (TOKENS, TOKENS))


def shared(weights: Tensor, maps: Tensor) -> Tensor:
    """Each head's mean of its own share of the channels of `maps` [B, C, TOKENS, TOKENS]."""
    values = maps.flatten(2).unflatten(1, (HEADS, -1)).transpose(2, 3)
    return channels_last((weights @ values).transpose(2, 3).flatten(1, 2).unflatten(2, (TOKENS, TOKENS)))


class Share(nn.Module):
    """Each token learns from those like it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.tell, self.hear = nn.Conv2d(width, 16 * HEADS, 1), nn.Conv2d(16 * HEADS, width, 1)

    def forward(self, x: Tensor, weights: Tensor) -> Tensor:
        return (x + self.hear(shared(weights, self.tell(x)))).relu_()


class PlaceWeights(nn.Module):
    """Each place's weights on the tokens, [B, PLACES², N]. Its own features say which side of an outline it is on."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Conv2d(width, 16, 1), nn.Conv2d(width, 16, 2, 2)

    def forward(self, cosines: Tensor, x: Tensor) -> Tensor:
        logits = _logits(cosines, _FOR_PLACES).reshape(-1, TOKENS, TOKENS, TOKENS**2).permute(0, 3, 1, 2)
        logits = F.interpolate(logits, (PLACES, PLACES), mode="bilinear").flatten(2).transpose(1, 2)
        return logits.baddbmm(self.query(x).flatten(2).transpose(1, 2), self.key(x).flatten(2)).softmax(2)


def _logits(cosines: Tensor, heads: tuple[tuple[float, float, float], ...]) -> Tensor:
    early, late = cosines.unbind(1)
    distances = _square_distances(cosines.device).to(cosines.dtype)
    return torch.stack([a * early + b * late - distances / (2 * reach**2) for a, b, reach in heads], 1)


@per_geometry
def _square_distances(device: torch.device) -> Tensor:
    steps = torch.arange(TOKENS, device=device).float()
    along = (steps[:, None] - steps).square()
    return (along[:, None, :, None] + along[None, :, None, :]).reshape(TOKENS**2, TOKENS**2)


def _to_neighbours(cosines: Tensor) -> Tensor:
    """[B, 4 TAPS, N]: each token's likeness to the four beside it, which says where in it an outline falls."""
    beside = cosines.flatten(2)[:, :, _neighbours(cosines.device)]
    return 4 * beside.flatten(1, 2) - 2.5


@per_geometry
def _neighbours(device: torch.device) -> Tensor:
    """[4, N]: indices into a flattened N x N matrix. A token at the border is its own neighbour."""
    own = torch.arange(TOKENS**2, device=device)
    row, column = own // TOKENS, own % TOKENS
    rows, columns = torch.stack([row - 1, row + 1, row, row]), torch.stack([column, column, column - 1, column + 1])
    return own * TOKENS**2 + rows.clamp(0, TOKENS - 1) * TOKENS + columns.clamp(0, TOKENS - 1)
