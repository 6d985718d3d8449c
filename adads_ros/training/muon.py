"""Muon for convolutions. torch's own takes only matrices, and works in bfloat16, which most CPUs lack."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from adads_ros.model.compact.layers import Block


class Muon(Optimizer):
    """Nesterov momentum, with each kernel's update orthogonalised as a matrix of one row an output channel."""

    def __init__(self, kernels: Iterable[nn.Parameter], lr: float, weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[Any, list[tuple[Tensor, Tensor]]] = defaultdict(list)
            for kernel in group["params"]:
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
                velocity = self.state[kernel]["velocity"].lerp_(kernel.grad, 1 - group["momentum"])
                alike[kernel.shape].append((kernel, kernel.grad.lerp(velocity, group["momentum"]).flatten(1)))
            for pairs in alike.values():
                updates = orthogonalise(torch.stack([update for _, update in pairs]))
                for (kernel, _), update in zip(pairs, updates, strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                        update.view(kernel.shape), alpha=group["lr"]
                    )


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of [B, rows, columns] near 1. Newton-Schulz runs on the small Gram matrix."""
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    gram = matrices @ matrices.mT
    total = identity = torch.eye(gram.shape[-1], device=gram.device)
    for _ in range(5):
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315) + 3.4445 * identity
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrices


def muon_and_adamw(part: nn.Module, rate: float) -> list[Optimizer]:
    layers = [layer for layer in part.modules() if type(layer) in (nn.Conv2d, Block)]  # and so no head
    inner = [layer.get_parameter("weight") for layer in layers]
    rest = [value for value in part.parameters() if not any(value is kernel for kernel in inner)]
    return [
        Muon(inner, rate, weight_decay=0.02),
        torch.optim.AdamW(rest, rate / 5, (0.9, 0.99), weight_decay=0, foreach=True),
    ]


def warm_then_anneal(progress: float) -> float:
    return min(0.02 + progress / 0.02, 1, (1 - progress) / 0.8)
