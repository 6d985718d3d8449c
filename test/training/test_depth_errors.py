import pytest
import torch
from frame_folders import compact_model

from adads_ros.training.batches import Batch
from adads_ros.training.depth_errors import DepthErrors

STEP = torch.where(torch.arange(64) < 30, 1.0, 2.0).expand(1, 1, 64, 64)


def losses(columns, value, scale=1.0, known=None):
    """Of the true step, with some of its columns set to a value."""
    truth = STEP * scale
    low = torch.nn.functional.avg_pool2d(truth, 8)
    batch = Batch(torch.zeros(1, 3, 64, 64), low, truth, torch.ones_like(truth) if known is None else known)
    estimate = truth.clone()
    estimate[..., columns] = value * scale
    terms = DepthErrors(batch, compact_model().condition(batch.rgb, low)).final(estimate)
    return {name: term.item() for name, term in terms.items()}


def test_an_outline_two_pixels_out_does_not_float_but_a_ramp_does():
    moved, ramp = losses([30, 31], 1), losses([30, 31], 1.5)
    assert moved["rmse"] > ramp["rmse"]
    assert moved["floating"] == 0
    assert ramp["floating"] > 0.1
    assert losses([30, 31, 32], 1)["floating"] > 0.03


def test_the_losses_are_free_of_scale():
    assert losses([30], 1.5, scale=20) == pytest.approx(losses([30], 1.5), rel=1e-4)


def test_pixels_without_truth_cost_nothing():
    known = (torch.arange(64) != 30).float().expand_as(STEP)
    assert max(losses([30], 1.5, known=known).values()) < 1e-4
