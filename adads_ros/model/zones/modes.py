"""One depth from several that compete."""

from torch import Tensor

SAME_SURFACE = 0.06  # of log depth


def modal_mean(depths: Tensor, shares: Tensor) -> Tensor:
    """The mean, along axis 1, of the group with the largest share. A plain mean would lie between two surfaces."""
    fixed_depths, fixed_shares = depths.detach(), shares.detach()
    closeness = fixed_shares
    for _ in range(3):
        weights = fixed_shares * closeness
        closeness = agreement(fixed_depths, (weights * fixed_depths).sum(1, True) / weights.sum(1, True))
    weights = shares * closeness
    return (weights * depths).sum(1, True) / weights.sum(1, True)


def agreement(one: Tensor, other: Tensor) -> Tensor:
    """Near 1 for two depths of one surface, and near 0 otherwise."""
    return 1 / (1 + ((one - other) / SAME_SURFACE).square())
