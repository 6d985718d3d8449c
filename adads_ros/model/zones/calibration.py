"""The first stage: each place chooses the zone whose reading is of its own surface, and carries that on to itself."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adads_ros.model.compact.layers import Block, Head, LowerLevel, channels_last
from adads_ros.model.resample import Grids
from adads_ros.model.zones.backbone import TAPS
from adads_ros.model.zones.context import ZonesContext, layout, zone_offsets
from adads_ros.model.zones.likeness import HEADS, TRAITS, Likeness, PlaceWeights, Share, shared
from adads_ros.model.zones.modes import modal_mean
from adads_ros.model.zones.sizes import PLACES, TOKENS

_ZONE_WIDTH, _KEY_WIDTH = 32, 16


class Choice(NamedTuple):
    latent: Tensor  # [B, 3, PLACES, PLACES]: see `ZonesPrior`
    shares: Tensor  # [B, zones, PLACES²]: how much each place believes in each zone
    offers: Tensor  # likewise: the depth that each zone would give it


class Calibration(nn.Module):
    def __init__(self, backbone: nn.Module, fine: int, middle: int, coarse: int) -> None:
        super().__init__()
        self.backbone, self.likeness, self.read_zones = backbone, Likeness(), ZoneReader()
        self.grain = nn.Conv2d(3, 16, 4, 2, 1)
        self.stem, self.first = nn.Conv2d(16 + 3 + 8 + _ZONE_WIDTH + 1, fine, 1), Block(fine)
        self.shrink = nn.Conv2d(fine, middle, 2, 2)
        self.read_tokens = nn.Conv2d(TRAITS + 4 * len(TAPS) + 4 * HEADS, middle, 1, bias=False)
        self.blocks = nn.ModuleList(Block(middle) for _ in range(4))
        self.shares = nn.ModuleList(Share(middle) for _ in range(3))
        self.deeper = LowerLevel(middle, [(coarse, 1, 2)])
        self.enlarge, self.tell = nn.Conv2d(middle, fine, 1), nn.Conv2d(middle, fine, 1)
        self.second, self.place_weights = Block(fine), PlaceWeights(fine)
        self.last = nn.Sequential(Block(fine), Block(fine))
        self.key, self.query = nn.Conv2d(middle + _ZONE_WIDTH, _KEY_WIDTH, 1), Head(fine, [0] * _KEY_WIDTH)
        self.head = Head(fine, [0, 0, 0, 0, -0.5, 0, 0.5, -2.5, 0])

    def forward(self, context: ZonesContext) -> tuple[Tensor, Tensor]:
        latent = self.choose(context).latent
        return latent, latent[:, 1:2].exp()

    def choose(self, context: ZonesContext) -> Choice:
        tokens = self.backbone(context.rgb) if context.tokens is None else context.tokens
        cosines, weights, traits = self.likeness(tokens)
        grids, zones = context.grids, self.read_zones(context)
        on_tokens = Grids((TOKENS, TOKENS), grids.cells, 1, grids.device)
        with torch.autocast(grids.device.type, enabled=False):  # half precision cannot hold a depth
            smooth = grids.spread(context.zones)

        maps = [self.grain(channels_last(context.halves)).relu_(), context.colour, grids.spread(zones, kernel="area")]
        maps += [smooth, layout(*grids.cells, grids.device).expand(smooth.shape[0], -1, -1, -1)]
        fine = self.first(self.stem(channels_last(*(each.to(maps[0].dtype) for each in maps))).relu_())

        x = (self.shrink(fine) + self.read_tokens(channels_last(traits, _votes(weights, context, on_tokens)))).relu_()
        x = self.deeper(self.shares[0](self.blocks[0](x), weights))
        x = self.shares[1](self.blocks[1](x), weights)
        x = self.blocks[3](self.shares[2](self.blocks[2](x), weights))

        fine = self.second(fine + F.interpolate(self.enlarge(x), scale_factor=2.0, mode="bilinear"))
        kin = self.place_weights(cosines, fine)
        heard = (kin @ self.tell(x).flatten(2).transpose(1, 2)).transpose(1, 2).unflatten(2, (PLACES, PLACES))
        fine = self.last(fine + heard)

        keys = self.key(channels_last(on_tokens.gather(x), zones)).flatten(2).transpose(1, 2)
        tokens_of_zones = on_tokens.gather(torch.eye(TOKENS**2, device=grids.device).unflatten(1, (TOKENS, TOKENS)))
        kin_in_zones = tokens_of_zones.flatten(1).T @ kin.transpose(1, 2)
        return _choice(context, smooth, self.head(fine), keys @ self.query(fine).flatten(2), kin_in_zones)


class ZoneReader(nn.Module):
    """What each zone's reading, or its silence, says beside its neighbours'."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.body = nn.Conv2d(9 + 9 + 2, _ZONE_WIDTH, 1), Block(_ZONE_WIDTH)

    def forward(self, context: ZonesContext) -> Tensor:
        zones, returned = context.zones, context.returned
        farthest = (zones - 100 * (1 - returned)).amax((2, 3), keepdim=True)
        steps = (4 * (around(zones) - zones)).tanh()
        inputs = channels_last(2 * steps, 2 * around(returned) - 1, 2 * zones, 2 * (3 * (zones - farthest)).tanh() + 1)
        return self.body(self.stem(inputs).relu_())


def around(maps: Tensor) -> Tensor:
    """[B, 9 C, h, w]: the 3 x 3 values around each, row by row. The border's are repeated."""
    edged = F.pad(maps, (1, 1, 1, 1), mode="replicate")
    return torch.cat([edged[..., y : y - 2 or None, x : x - 2 or None] for y in range(3) for x in range(3)], 1)


def _votes(weights: Tensor, context: ZonesContext, on_tokens: Grids) -> Tensor:
    """For each head: how much of what is like a token is silent, and how far the rest is, on average and at most."""
    zones, returned = context.zones, context.returned
    own = on_tokens.spread(torch.cat([returned, returned * zones, returned * zones.exp(), zones], 1), kernel="area")
    means = shared(weights, own.repeat(1, HEADS, 1, 1)).float().unflatten(1, (HEADS, 4))
    share, total, linear, _ = means.unbind(2)
    mean = total / (share + 1e-3)
    spread = ((linear + 1e-3) / (share + 1e-3)).log() - mean
    differences = [4 * share - 2, 2 * (3 * (mean - own[:, 3:])).tanh(), 2 * mean, (20 * spread).tanh()]
    return torch.cat(differences, 1).to(weights.dtype)


def _choice(context: ZonesContext, smooth: Tensor, head: Tensor, matches: Tensor, kin: Tensor) -> Choice:
    """`matches` and `kin` are [B, zones, PLACES²]. A silent zone has nothing to offer."""
    down, across, offset, guess, log_falloff, log_pull, trust_in_kin, log_sigma, odds = head.flatten(2).split(1, 1)
    readings, returned = (each.flatten(1)[:, :, None] for each in (context.zones, context.returned))
    below, beside = zone_offsets(*context.grids.cells, head.device)
    offers = readings + 0.3 * (down * below + across * beside + offset)
    logits = (
        (matches - 1e4 * (1 - returned))
        + trust_in_kin * (kin.float() + 1e-4).log()
        - log_falloff.clamp(max=3).exp() * (below * below + beside * beside)
        - log_pull.clamp(max=4).exp() * (readings - smooth.flatten(2) - guess).abs()
    )
    shares = logits.softmax(1)
    latent = torch.cat([modal_mean(offers, shares), log_sigma.clamp(-7, 2), 2 * odds], 1)
    return Choice(latent.unflatten(2, (PLACES, PLACES)), shares, offers)
