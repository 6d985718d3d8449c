"""The last step of any training: make the uncertainty honest on frames that the networks never learnt from."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor

from adads_ros.model.adads import AdaDS
from adads_ros.training.batches import Batch

WITHIN_TWO_SIGMA = 0.9545


def fit_coverage(model: AdaDS, batches: Sequence[Batch]) -> None:
    """Scale sigma so that twice it covers as many errors as a Gaussian's would, with the second stage off and on."""
    coverage = model.get_buffer("uncertainty.coverage")
    for second_stage in (False, True):
        in_sigmas = torch.cat([error / sigma for error, sigma in known_errors(model, batches, second_stage)])
        coverage[int(second_stage)] *= max(float(np.quantile(in_sigmas.numpy(), WITHIN_TWO_SIGMA)) / 2, 1e-3)


@torch.no_grad()
def known_errors(model: AdaDS, batches: Sequence[Batch], second_stage: bool = True) -> Iterator[tuple[Tensor, Tensor]]:
    """Each batch's absolute errors and sigmas in metres, at the pixels whose truth is known."""
    for index, batch in enumerate(batches):
        torch.manual_seed(index)
        rgb, low, truth, known = send_to_device(batch, model.tau.device)
        depth, sigma, *_ = model(rgb, low, second_stage)
        yield (depth - truth).abs()[known > 0].cpu(), sigma[known > 0].cpu()
