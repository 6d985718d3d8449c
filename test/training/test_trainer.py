"""The loop itself, fitting one number, so that every step can be worked out."""

import math
from dataclasses import dataclass, replace

import pytest
import torch
from frame_folders import compact_model
from safetensors.torch import load_file

from adads_ros.errors import AdadsError
from adads_ros.model.compact.architecture import CompactArchitecture
from adads_ros.model.weights import Weights
from adads_ros.training import trainer as loop
from adads_ros.training.batches import Batch
from adads_ros.training.coverage import fit_coverage, known_errors
from adads_ros.training.trainer import Phase, RunOptions, Trainer


@dataclass
class Targets:
    """Batch i asks for the number values[i], and the last one from there on."""

    values: tuple

    def __getitem__(self, index):
        value = self.values[min(index, len(self.values) - 1)]
        if isinstance(value, BaseException):
            raise value
        truth = torch.full((1, 1, 16, 16), float(value))
        return Batch(torch.zeros(1, 3, 16, 16), torch.ones(1, 1, 2, 2), truth, torch.ones_like(truth))


def number(model):
    return model.sampler.head.bias[0]


def distance(model, batch):
    return {"distance": (number(model) - batch.truth.mean()) ** 2 / 2}


def phase(*targets, loss=distance, momentum=0, **changes):
    """Plain descent at a rate of a half: each step halves the distance."""

    def optimizers(part):
        return [torch.optim.SGD(part.parameters(), 0.5, momentum)]

    return replace(Phase("sampler", loss, Targets(targets), optimizers, lambda progress: 1, len(targets)), **changes)


def trainer(folder, recipe=None, **options):
    model = compact_model()
    model.sampler.head.bias.zero_()
    return Trainer(model, CompactArchitecture(), folder, recipe or {}, RunOptions(**options))


def trained(folder, *phases, **options):
    each = trainer(folder, **options)
    each.run(phases)
    return number(each.model).item()


def test_steps_follow_the_schedule_and_a_large_gradient_is_clipped(tmp_path):
    assert trained(tmp_path / "a", phase(0.8, 0.8, rate=lambda progress: 1 - progress)) == pytest.approx(0.4 + 0.1)
    assert trained(tmp_path / "b", phase(1000)) == pytest.approx(0.5)


def test_accumulation_takes_the_mean_gradient(tmp_path):
    assert trained(tmp_path, phase(0.2, 0.6, steps=1), accumulation=2) == pytest.approx(0.2)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU has both precisions")
@pytest.mark.parametrize(("precision", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float32)])
def test_a_precision_is_used_or_said_to_be_missing(tmp_path, caplog, precision, dtype):
    def loss(model, batch):
        assert (batch.truth @ batch.truth).dtype == dtype
        return distance(model, batch)

    assert trained(tmp_path, phase(0.8, loss=loss), precision=precision) == pytest.approx(0.4)
    assert ("training in float32: cpu has no fp16" in caplog.text) == (precision == "fp16")


def test_a_time_budget_ends_a_phase(tmp_path, monkeypatch):
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    assert trainer(tmp_path).run([phase(1, steps=math.inf, seconds=35)]).finished == [(4, 40)]


def test_a_phase_ends_with_its_best_weights(tmp_path, caplog):
    held_out = [Targets((0.6,))[0]]
    assert trained(tmp_path, phase(*4 * [0.8], held_out=held_out)) == pytest.approx(0.6)  # of 0.4, 0.6, 0.7, 0.75
    best = Weights.read(tmp_path / "best.safetensors")
    assert best.training["unfinished"]["step"] == 2
    assert number(best.build()).item() == pytest.approx(0.6)
    assert "unfinished run" in caplog.text


def test_training_that_only_harms_is_undone(tmp_path):
    assert trained(tmp_path, phase(0.8, 0.8, held_out=[Targets((-1,))[0]])) == 0


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_step_that_is_not_finite_is_skipped(tmp_path, bad):
    assert trained(tmp_path / "a", phase(0.8, bad, 0.8), save_every_s=0) == pytest.approx(0.6)

    def finite_gradient(model, batch):
        return {"distance": number(model), "constant": torch.tensor(bad)}

    assert trained(tmp_path / "b", phase(0.8, loss=finite_gradient)) == 0


def test_a_run_that_diverges_stops_with_a_finite_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "MAX_BAD_STEPS", 3)
    with pytest.raises(AdadsError, match="`sampler` diverged: 3 steps"):
        trained(tmp_path, phase(0.8, math.nan, steps=9, momentum=0.9), save_every_s=0)
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "checkpoint.safetensors").values())


def test_weights_that_overflow_never_replace_the_checkpoint(tmp_path):
    with pytest.raises(AdadsError, match=r"is not finite\. The last checkpoint is untouched"):
        trained(tmp_path, phase(0.8, 0.8, rate=lambda progress: math.inf if progress else 1), save_every_s=0)
    assert load_file(tmp_path / "checkpoint.safetensors")["model/sampler.head.bias"][0].item() == pytest.approx(0.4)


@pytest.mark.skipif(not hasattr(torch.amp, "GradScaler"), reason="this torch scales losses only on a GPU")
def test_resuming_restores_the_optimiser_the_random_draws_and_the_loss_scale(tmp_path):
    def noisy(model, batch):
        return {"distance": distance(model, batch)["distance"] * torch.rand(())}

    def run(folder, *targets):
        each = trainer(folder, save_every_s=0)
        each.accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=8)  # as float16 has on a GPU
        each.run([phase(*targets, loss=noisy, momentum=0.9)])
        return number(each.model).item(), each.accelerator.scaler.get_scale()

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "a", 0.1, math.inf, 0.2, KeyboardInterrupt(), 0.4)
    resumed = run(tmp_path / "a", 9, 9, 9, 0.3, 0.4)
    assert resumed == run(tmp_path / "b", 0.1, math.inf, 0.2, 0.3, 0.4)
    assert resumed == (trained(tmp_path / "c", phase(0.1, math.inf, 0.2, 0.3, 0.4, loss=noisy, momentum=0.9)), 4)


def test_another_recipe_or_a_damaged_checkpoint_is_refused(tmp_path):
    trained(tmp_path, phase(1), recipe={"sizes": {"width": 1}})
    with pytest.raises(AdadsError, match=r"a run with `sizes\.width` 1, not 2"):
        trained(tmp_path, phase(1), recipe={"sizes": {"width": 2}})
    (tmp_path / "checkpoint.safetensors").write_bytes(b"cut")
    with pytest.raises(AdadsError, match="damaged"):
        trained(tmp_path, phase(1))


def test_a_workers_error_stays_one_line(tmp_path):
    with pytest.raises(AdadsError, match=r"^frame 7 is cut short$"):
        trained(tmp_path, phase(1, AdadsError("frame 7 is cut short")), workers=1)


def test_coverage_is_fitted_to_two_sigma_in_both_modes():
    model, truth = compact_model(), 1 + torch.rand(2, 1, 64, 64)
    known = (torch.rand_like(truth) < 0.5).float()
    batches = [Batch(torch.rand(2, 3, 64, 64), 1 + torch.rand(2, 1, 8, 8), truth + 99 * (1 - known), known)]
    fit_coverage(model, batches)
    for second_stage in (False, True):
        [(error, sigma)] = known_errors(model, batches, second_stage)
        assert error.max() < 50
        assert (error <= 2 * sigma).float().mean().item() == pytest.approx(0.9545, abs=0.002)
