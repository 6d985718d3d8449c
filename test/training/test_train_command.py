"""`adads train` on the compact model: from scenes, and fine-tuned on a folder."""

import numpy as np
import pytest
import torch
from frame_folders import block_means, save, scene, write_compact, write_folder

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.model.weights import Weights
from adads_ros.settings import updated
from adads_ros.settings_files import read_changes
from adads_ros.training.compact import CompactRecipe
from adads_ros.training.fine_tuning import FineTuningRecipe
from adads_ros.training.scenes.render import HEIGHT, WIDTH


def train(*arguments, **settings):
    return main(["train", *map(str, arguments), *(f"-p{name}:={value}" for name, value in settings.items())])


def load_recipe(kind, files, assignments=()):
    return updated(kind(), read_changes(files, assignments))


def changed_parts(before, after):
    before, after = Weights.read(before).tensors, Weights.read(after).tensors
    return {name.split(".")[0] for name in before if "coverage" not in name and not before[name].equal(after[name])}


@pytest.fixture
def start(tmp_path):
    return write_compact(tmp_path / "start.safetensors", data="scenes")


@pytest.fixture
def quick_scenes(monkeypatch):
    monkeypatch.setattr("adads_ros.training.scenes.bank.make_tiles", lambda rng: None)
    monkeypatch.setattr("adads_ros.training.scenes.bank.render", lambda rng, tiles: scene(0, HEIGHT, WIDTH))


def test_compact_trains_from_scenes_and_a_finished_run_is_not_trained_again(tmp_path, quick_scenes):
    weights, results = tmp_path / "weights.safetensors", []
    for _ in range(2):
        assert train("compact", "--out", tmp_path, steps=6, scenes=1, batch_pixels=4000) == 0
        results.append(Weights.read(weights))
    assert results[0].training == results[1].training and results[0].training["steps"] == 6
    torch.testing.assert_close(results[0].tensors, results[1].tensors, atol=0, rtol=0)


def test_fine_tuning_learns_a_real_sensors_bias(start, tmp_path, capsys):
    def too_far(truth):
        return 1.03 * block_means(truth, 8)

    frames, tuned = write_folder(tmp_path / "frames", 6, too_far), tmp_path / "run" / "weights.safetensors"
    settings = {"steps": 30, "batch_size": 1, "held_out_samples": 1, "learning_rate": 0.002, "parts": "[calibration]"}
    assert train("--init", start, "--data", frames, "--out", tuned.parent, **settings) == 0
    assert "held-out crops after: RMSE" in capsys.readouterr().out
    assert changed_parts(start, tuned) == {"calibration"}
    assert Weights.read(tuned).training["init"] == {"data": "scenes"}
    rgb, truth = scene(6)
    models = (Upsampler.load(file, backend="torch", second_stage=False) for file in (start, tuned))
    before, after = (np.abs(model(rgb, too_far(truth)).depth - truth).mean() for model in models)
    assert after < 0.85 * before


def test_without_tof_frames_every_part_learns_from_simulated_ones(start, tmp_path):
    frames = write_folder(tmp_path / "frames")
    assert (
        train("--init", start, "--data", frames, "--out", tmp_path, steps=6, size="[48, 64]", held_out_samples=1) == 0
    )
    assert Weights.read(tmp_path / "weights.safetensors").training["data"] == "2 frames with simulated ToF, 1 held out"
    assert {path.name for path in (tmp_path / "tensorboard").iterdir()} >= {"calibration", "sampler", "uncertainty"}


def test_variant_c_of_compact_trains_its_regression_without_the_prior(start, tmp_path, quick_scenes, monkeypatch):
    settings = {"variant": "c", "parts": "[sampler]", "steps": 3, "scenes": 1, "batch_size": 1, "held_out_samples": 1}
    with_gradients, prior = [], type(Weights.read(start).build().prior)
    denoise = prior.denoise
    monkeypatch.setattr(
        prior, "denoise", lambda *args: with_gradients.append(torch.is_grad_enabled()) or denoise(*args)
    )
    assert train("--init", start, "--out", tmp_path, **settings) == 0
    assert Weights.read(tmp_path / "weights.safetensors").variant == "c"
    assert changed_parts(start, tmp_path / "weights.safetensors") == {"sampler"}
    assert not any(with_gradients)


def test_show_prints_every_setting_as_a_file_that_reads_back(tmp_path, capsys):
    assert train("compact", "--show", minutes=5) == 0
    text = capsys.readouterr().out
    assert all(f"{name}:" in text for name in CompactRecipe.model_fields)
    (tmp_path / "recipe.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_recipe(CompactRecipe, [tmp_path / "recipe.yaml"], ["seed:=3"]) == CompactRecipe(minutes=5, seed=3)
    assert load_recipe(FineTuningRecipe, [], ["learning_rate:=1e-4"]).learning_rate == 1e-4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a model"),
        ("paper", "needs --data HYPERSIM"),
        ("compact --data frames", "use --init compact"),
        ("compact --workers -1", "--workers"),
        ("compact -p minuts:=3", "unknown setting 'minuts': did you mean 'minutes'?"),
        ("compact -p minutes:=-3", "minutes cannot be -3"),
        ("paper --init start.safetensors", "is a `compact` model, not `paper`"),
        ("--init start.safetensors --data .", "<id>_gt.png"),
        ("--init start.safetensors --data mixed", "1 has no ToF frame, but others have"),
        ("--init start.safetensors -p variant:=c -p parts:=[prior]", "needs `sampler`"),
        ("--init old/weights.safetensors --out old", "is an input"),
        ("compact --out old", "pass --overwrite"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, start, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(write_folder(tmp_path / "mixed", 2) / "0_lr.png", np.ones((6, 8)))
    write_compact(tmp_path / "old" / "weights.safetensors")
    assert train(*arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
