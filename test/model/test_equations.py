"""The two stages and Table 3's variants, against figures worked out by hand. Both models run this code."""

from types import SimpleNamespace

import pytest
import torch
from frame_folders import compact_model, write_compact

from adads_ros.errors import AdadsError
from adads_ros.model.adads import AdaDS
from adads_ros.model.variants import DirectRegression, as_variant
from adads_ros.model.weights import Weights

CONTEXT = SimpleNamespace(observed=torch.tensor([1, 1, 0.5, 0]).reshape(1, 1, 2, 2))


class Ledger(torch.nn.Module):
    """A prior with round figures, whose denoising step only adds 100."""

    alphas_cumprod = torch.tensor([0.99, 0.96, 0.64, 0.36, 0.25, 0.04, 0.01])
    timesteps = torch.arange(1, 7)

    def denoise(self, z_t, t, context):
        return z_t + 100


@pytest.fixture
def model():
    def sampler(context, mean, sigma):
        return mean - sigma

    return AdaDS(prior=Ledger(), calibration=None, sampler=sampler, uncertainty=None, tau=0.14, min_alpha=0.05)


def filled(value, count=1):
    return torch.full((count, 1, 2, 2), float(value))


def test_eq_11_averages_sigma_over_what_was_observed(model):
    sigma = torch.tensor([0.2, 0.4, 0.8, 50]).reshape(1, 1, 2, 2)
    assert model.mean_sigma(sigma, CONTEXT).item() == pytest.approx((0.2 + 0.4 + 0.4) / 2.5)


def test_eq_12_takes_the_first_timestep_at_or_below_tau_over_sigma(model):
    # tau / sigma is 14, 1, 0.7, 0.5, 0.35, 0.2 and 0.0014. Its square would choose later steps.
    sigmas = torch.tensor([0.01, 0.14, 0.2, 0.28, 0.4, 0.7, 100])
    assert model.timestep(sigmas).tolist() == [1, 1, 2, 3, 4, 5, 5]


def test_eq_5_and_eq_13(model):
    z0, sigma0, t = filled(5, 2), filled(3, 2), torch.tensor([2, 4])
    mean, sigma = model.forward_process(z0, sigma0, t)
    assert mean[:, 0, 0, 0].tolist() == pytest.approx([4, 2.5])
    assert sigma[:, 0, 0, 0].tolist() == pytest.approx([6.12**0.5, 3**0.5])
    noisy = [4 + 6.12**0.5 * 4 - 6.12, 2.5 + 3**0.5 * 2.5 - 3]
    assert model.noisy_latent(z0, sigma0, t, CONTEXT)[:, 0, 0, 0].tolist() == pytest.approx(noisy)
    assert (model.refine(z0, sigma0, t, CONTEXT)[:, 0, 0, 0] - 100).tolist() == pytest.approx(noisy, abs=1e-4)


@pytest.mark.parametrize(
    ("row", "mean", "spread"),
    [("c", 5 + (5 - 3), 0), ("d", 100 + 0.8 * 7, 0.6), ("f", 100 + 0.8 * 5, 6.12**0.5)],
)
def test_a_variants_latent(model, row, mean, spread):
    torch.manual_seed(0)
    z = as_variant(model, row).refine(filled(5, 5000), filled(3, 5000), torch.full((5000,), 2), CONTEXT)
    assert (z.mean().item(), z.std().item()) == pytest.approx((mean, spread), abs=0.05)


def test_variant_e_draws_every_usable_timestep_alike(model):
    torch.manual_seed(0)
    counts = as_variant(model, "e").timestep(torch.full((6000,), 0.2)).bincount()
    assert counts.tolist() == pytest.approx([0] + 6 * [1000], rel=0.1)


def test_another_tau_leaves_the_model_alone(model):
    sigma = torch.tensor([0.4])
    assert (as_variant(model, "full", 0.28).timestep(sigma).item(), model.timestep(sigma).item()) == (2, 4)


def test_every_variant_runs_the_compact_models_own_networks():
    model, rgb, low = compact_model(), torch.rand(1, 3, 32, 32), 1 + torch.rand(1, 1, 4, 4)
    full = model(rgb, low).depth
    assert vars(as_variant(model, "full")).keys() == vars(model).keys()
    assert as_variant(model, "full").state_dict().keys() == model.state_dict().keys()
    assert torch.equal(as_variant(model, "full")(rgb, low).depth, full)
    for row in "cdef":
        depth = as_variant(model, row)(rgb, low).depth
        assert depth.isfinite().all() and not torch.equal(depth, full)


def test_weights_run_as_the_variant_that_they_were_trained_as(tmp_path):
    assert type(Weights.read(write_compact(tmp_path / "c.safetensors", variant="c")).build()) is DirectRegression
    with pytest.raises(AdadsError, match="unknown variant `z`"):
        Weights.read(write_compact(tmp_path / "z.safetensors", variant="z")).build()
