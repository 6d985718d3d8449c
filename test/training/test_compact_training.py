"""The renderer, the sensor faults, and the compact recipe from end to end."""

import numpy as np
import pytest
import torch
from frame_folders import compact_model
from stills import disc, rmse, sensed

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.evaluation.baselines import bicubic
from adads_ros.model.weights import Weights
from adads_ros.training.batches import SceneBatches
from adads_ros.training.compact import PHASES, CompactRecipe
from adads_ros.training.compact_losses import reader_loss
from adads_ros.training.faults import sense_depth
from adads_ros.training.muon import orthogonalise
from adads_ros.training.parallax import RandomRig
from adads_ros.training.scenes.bank import SceneBank
from adads_ros.training.scenes.cards import cards


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def scenes(run):
    return SceneBank(run / "scenes", 25, seed=0)


def test_scenes_are_dense_and_have_depth_edges_and_painted_ones(scenes):
    rgb, depth = (np.stack(maps) for maps in zip(*scenes, strict=True))
    assert np.isfinite(depth).all()
    assert depth.min() > 0
    jump = np.abs(np.diff(np.log(depth), axis=2)) > 0.05
    contrast = np.abs(np.diff(rgb.astype(int), axis=2)).max(3) > 20
    assert 0.003 < jump.mean() < 0.1
    assert 0.2 < contrast[jump].mean() < 0.95
    assert (contrast & ~jump).sum() > jump.sum() / 2


def test_batches_repeat_and_cover_the_ratios_and_holes(scenes):
    batches = SceneBatches(scenes, 1, seed=3)
    assert all(torch.equal(*pair) for pair in zip(batches[7], batches[7], strict=True))
    drawn = [batches[index] for index in range(150)]
    ratios = np.array([np.divide(batch.truth.shape[2:], batch.depth.shape[2:]) for batch in drawn])
    assert ratios.min() < 2.5
    assert 20 <= ratios.max() < 22
    assert (ratios[:, 0] / ratios[:, 1]).max() > 1.3
    assert 0.15 < np.mean([(batch.depth == 0).any() for batch in drawn]) < 0.6
    assert all(batch.depth.isfinite().all() and batch.depth.max() > 0 and batch.truth.min() > 0 for batch in drawn)


def test_the_readers_batches_hold_many_times_the_cells(scenes):
    def median_cells(batches):  # of coarse sensors: a dense one's batch has many cells anyway
        drawn = [batches[index] for index in range(20)]
        return np.median([each.depth.numel() for each in drawn if each.truth.numel() >= 16 * each.depth.numel()])

    usual, shrunken = (SceneBatches(scenes, 40_000, 0, many_cells) for many_cells in (False, True))
    assert median_cells(shrunken) > 3 * median_cells(usual)


def test_the_reader_learns_to_correct_its_cells(scenes):
    torch.manual_seed(0)
    model, batch = CompactRecipe().architecture.build(), SceneBatches(scenes, 60_000, 0, many_cells=True)[0]
    optimizer, errors = torch.optim.Adam(model.prior.encoder.reader.parameters(), 3e-3), []
    for _ in range(60):
        terms = reader_loss(model, batch)
        errors.append(terms["rmse"].item())
        sum(terms.values()).backward()
        optimizer.step()
        optimizer.zero_grad()
    assert errors[-1] < 0.95 * errors[0]


def test_the_denoising_error_reaches_the_calibration_and_trains_all_that_its_phase_names(scenes):
    model, (_, modules, loss, *_) = compact_model(), PHASES[1]
    trained = {name: value for name, value in model.named_parameters() if name.startswith(modules)}
    for value in trained.values():
        value.requires_grad_(True)
    torch.manual_seed(0)
    loss(model, SceneBatches(scenes, 60_000, seed=0)[0])["mae"].backward()
    assert {"calibration.stem.weight", "prior.encoder.reader.stem.weight"} <= trained.keys()
    assert [name for name, value in trained.items() if not value.grad.any()] == []


def test_faulty_readings_are_unbiased_and_centred_on_their_cells():
    truth = np.tile(np.linspace(1, 2, 96, dtype=np.float32), (96, 1))
    rgb, rng = np.full((96, 96, 3), 128, np.uint8), np.random.default_rng(0)
    readings = np.ma.masked_equal([sense_depth(truth, rgb, (12, 12), rng) for _ in range(200)], 0)
    assert abs(np.ma.median(readings - sensed(truth, (12, 12)))) < 0.002  # half a pixel would be 0.005


def test_a_registered_reading_has_its_shadow_on_the_background_and_on_one_side():
    truth = np.full((192, 192), 3, np.float32)
    truth[64:128, 64:128] = 1
    rng, offsets = np.random.default_rng(0), []
    holes = np.array(
        [RandomRig(truth, rng).as_a_driver_registers_it(lambda z: sensed(z, (24, 24))) == 0 for _ in range(60)]
    )
    for frame in holes[holes.sum((1, 2)) > 0]:
        offsets.append(np.hypot(*(np.argwhere(frame).mean(0) - 11.5)))
    assert np.median(offsets) > 2
    assert holes[:, 6:8, 9:15].mean() > 5 * holes[:, 10:14, 10:14].mean()


def test_through_a_rig_the_truth_stays_with_the_colour_and_both_move_to_the_tof():
    truth, rng = np.full((128, 128), 3, np.float32), np.random.default_rng(0)
    truth[40:80, 40:80] = 1
    rgb, moved = np.dstack([80 * truth] * 3).astype(np.uint8), []
    for _ in range(10):
        guide, cells, seen = RandomRig(truth, rng).as_the_pipeline_shows_it(rgb, lambda z: sensed(z, (16, 16)))
        np.testing.assert_array_equal(guide[..., 0], 80 * seen)
        assert np.abs(sensed(seen, (16, 16)) - cells).max() < 1.2
        moved.append(np.abs(sensed(truth, (16, 16)) - cells).max())
    assert np.median(moved) > 1.5


def test_most_edges_of_the_cards_show_in_colour():
    rng = np.random.default_rng(0)
    rgb, depth = (np.stack(maps) for maps in zip(*(cards((64, 96), rng) for _ in range(60)), strict=True))
    jump, contrast = np.abs(np.diff(np.log(depth), axis=2)) > 0.1, np.diff(rgb, axis=2).any(3)
    assert depth.min() > 0
    assert 0.8 < contrast[jump].mean() < 1


def test_muon_keeps_the_directions_and_levels_their_sizes():
    matrix = torch.randn(16, 72, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0, 16)[:, None]
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    in_its_basis = u.T @ orthogonalise(matrix[None])[0] @ vh.T
    assert ((in_its_basis.diag() - 1).abs() < 0.35).all()
    assert (in_its_basis - in_its_basis.diag().diag()).abs().max() < 0.02


def test_a_short_run_goes_through_every_phase_and_beats_bicubic(run, scenes):
    recipe = ["-p", "steps:=150", "-p", "scenes:=25", "-p", "batch_pixels:=20000"]
    assert main(["train", "compact", "--out", str(run), *recipe]) == 0
    weights = Weights.read(run / "weights.safetensors")
    assert list(weights.training["phases"]) == [part for part, *_ in PHASES]
    for head in ("calibration.outline_head", "prior.denoiser.outline_head"):
        assert weights.tensors[f"{head}.weight"].abs().max() > 0
    rgb, truth = disc(96, 128)
    low = sensed(truth, (12, 16))
    ours = Upsampler.load(run / "weights.safetensors", backend="torch")(rgb, low).depth
    assert rmse(ours, truth) < 0.8 * rmse(bicubic(rgb, low), truth)


def test_a_missing_start_is_refused_before_any_scene_is_rendered(tmp_path, capsys):
    recipe = ["-p", f"start:={tmp_path / 'mistyped.safetensors'}", "-p", "scenes:=1"]
    assert main(["train", "compact", "--out", str(tmp_path / "run"), *recipe]) != 0
    assert "mistyped.safetensors" in capsys.readouterr().err
    assert not (tmp_path / "run" / "scenes").exists()


def test_the_shipped_weights_go_back_to_the_default_recipe():
    shipped, recipe = Weights.read("compact"), CompactRecipe()
    assert shipped.architecture == recipe.architecture
    first = shipped.training
    while "init" in first:
        assert first["data"] == "rendered scenes"
        first = first["init"]
    assert recipe.model_dump(mode="json", exclude={"architecture", "start"}).items() <= first.items()
