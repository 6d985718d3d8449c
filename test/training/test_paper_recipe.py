"""The paper's losses and schedule, against independent figures."""

import math
from types import SimpleNamespace

import pytest
import tiny_paper  # noqa: F401  (skips without the paper extra)
import torch

from adads_ros.model.adads import AdaDS
from adads_ros.model.priors.marigold import MarigoldContext, MarigoldPrior
from adads_ros.model.resample import Grids
from adads_ros.training import paper_losses
from adads_ros.training.batches import Batch
from adads_ros.training.paper import PaperRecipe
from adads_ros.training.recipes import one_cycle

Y, X = torch.meshgrid(torch.arange(16.0), torch.arange(16.0), indexing="ij")
TRUE_LATENT = torch.tensor([1.0, 2, 3, 4]).reshape(1, 4, 1, 1).expand(1, 4, 4, 4)


class Ledger(MarigoldPrior):
    """Truth of 4 m is 0.5 to this prior. It decodes anything to a ramp above that, which reaches past 1."""

    alphas_cumprod, timesteps = torch.tensor([0.9, 0.5]), torch.arange(2)

    def __init__(self):
        torch.nn.Module.__init__(self)

    def condition(self, rgb, depth, valid):
        grids, observed = Grids((16, 16), (2, 2), 32, rgb.device), torch.ones(1, 1, 4, 4)
        return MarigoldContext(grids, None, None, None, None, observed, torch.tensor(3.0), torch.tensor(2.0))

    def encode(self, depth, context):
        return TRUE_LATENT

    def decode_normalised(self, z, context):
        return (0.5 + 0.1 * X + 0.02 * Y)[None, None]

    def denoise(self, z_t, t, context):
        return TRUE_LATENT + 0.3


@pytest.fixture
def model():
    z0 = TRUE_LATENT + torch.tensor([1.0, -1, 0, 2]).reshape(1, 4, 1, 1)
    z0[..., 2:, :] = 1000  # padding
    return AdaDS(
        prior=Ledger(),
        calibration=lambda context: (z0, torch.full((1, 1, 4, 4), 0.5)),
        sampler=lambda context, mean, sigma: mean,
        uncertainty=None,
        tau=0.14,
        min_alpha=0,
    )


def batch(known_columns=16):
    known = (known_columns > X).float()[None, None]
    return Batch(torch.zeros(1, 3, 16, 16), torch.ones(1, 1, 2, 2), 4 + 9 * (1 - known), known)


def values(losses):
    return {name: value.item() for name, value in losses.items()}


@pytest.mark.parametrize(("columns", "mean_x"), [(16, 7.5), (8, 3.5)])
def test_eq_3_and_4_over_known_pixels(model, columns, mean_x):
    expected = {"nll": math.log(0.25) + (1 + 1 + 0 + 4) / 4 / 0.25, "depth": 0.5 * (0.1 * mean_x + 0.02 * 7.5)}
    assert values(paper_losses.calibration_loss(model, batch(columns))) == pytest.approx(expected)


@pytest.mark.parametrize(("columns", "mean_x"), [(16, 7.5), (8, 3.5)])
def test_eq_14_and_15_over_known_pixels(model, columns, mean_x):
    expected = {"latent": 0.09, "depth": 0.1 * mean_x + 0.02 * 7.5, "gradient": 0.1 + 0.02}
    assert values(paper_losses.sampler_loss(model, batch(columns))) == pytest.approx(expected, rel=1e-5)


def test_the_uncertainty_loss_is_least_at_the_errors_own_spread():
    def loss(sigma):
        prediction = torch.full((1, 1, 16, 16), 4.1), torch.tensor(sigma)
        return values(paper_losses.uncertainty_loss(lambda *_: prediction, batch()))["both_stages"]

    assert min((0.1, 0.13, 0.1414, 0.15, 0.2), key=loss) == 0.1414  # a Laplace's sigma is its mean error times root 2


def test_the_defaults_are_section_4_1s():
    recipe = SimpleNamespace(**PaperRecipe().model_dump())
    assert (recipe.calibration_steps, recipe.sampler_steps, recipe.batch_size) == (42_000, 35_000, 8)
    assert (recipe.learning_rate, recipe.beta, recipe.tau, recipe.backbone) == (1e-4, 0.5, 0.14, "depth_anything")


def test_the_schedule_is_torchs_one_cycle():
    steps, optimizer = 4200, torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1)
    theirs = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 1e-4, steps, pct_start=0.1, div_factor=10, final_div_factor=1
    )
    for step in range(steps):
        assert abs(1e-4 * one_cycle(step / steps) / theirs.get_last_lr()[0] - 1) < 0.005
        optimizer.step()
        theirs.step()
    assert [one_cycle(progress) for progress in (0, 0.1, 1)] == pytest.approx([0.1, 1, 0.1])
