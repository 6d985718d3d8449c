"""What users wrote and stored with each release. The files here were made by it, and are never made again."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from frame_folders import scene, write_folder

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.model.weights import Weights

HERE = Path(__file__).parent


def test_a_released_program_runs_unchanged():
    assert runpy.run_path(str(HERE / "program.py"))["result"].depth.shape == (96, 128)


def test_weights_of_format_1_give_the_answer_they_gave():
    rgb, truth = scene(0, 32, 32)
    inputs = torch.tensor(rgb).permute(2, 0, 1)[None] / 255, torch.tensor(truth[None, None, 2::4, 2::4].copy())
    answer = torch.cat(Weights.read(HERE / "weights-1.safetensors").build()(*inputs)[:2])
    np.testing.assert_allclose(answer, np.load(HERE / "answer-1.npy"), rtol=1e-3)


def test_weights_of_format_1_have_no_support_head_and_withhold_nothing(tmp_path):
    rgb, truth = scene(0, 32, 32)
    old = Upsampler.load(HERE / "weights-1.safetensors")(rgb, truth[2::4, 2::4])
    assert old.support.min() > 0.95
    Weights.read(HERE / "weights-1.safetensors").write(tmp_path / "again.safetensors")
    np.testing.assert_array_equal(
        Upsampler.load(tmp_path / "again.safetensors")(rgb, truth[2::4, 2::4]).depth, old.depth
    )


def test_a_checkpoint_of_format_1_resumes(tmp_path, monkeypatch, capsys):
    pytest.importorskip("accelerate").state.AcceleratorState._reset_state(reset_partial_state=True)
    monkeypatch.setattr("adads_ros.training.scenes.bank.make_tiles", lambda rng: None)
    monkeypatch.setattr("adads_ros.training.scenes.bank.render", lambda rng, tiles: scene(0, 320, 384))
    for name in ("checkpoint", "best"):
        shutil.copy(HERE / f"{name}-1.safetensors", tmp_path / f"{name}.safetensors")
    assert main(["train", "compact", "--out", str(tmp_path), "--config", str(HERE / "recipe.yaml")]) == 0
    assert "reader:" not in capsys.readouterr().err
    assert Weights.read(tmp_path / "weights.safetensors").training["phases"]["stages"]["steps"] == 34


def test_a_report_has_all_that_one_of_format_1_had(tmp_path):
    folder = write_folder(tmp_path / "frames", 1)
    assert main(["eval", str(folder), "--json", str(tmp_path / "now.json"), "-p", "backend:=torch"]) == 0
    then, now = (json.loads(path.read_text()) for path in (HERE / "report-1.json", tmp_path / "now.json"))

    def keys(tree, above=()):
        items = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
        return {(above, type(tree))}.union(*(keys(value, (*above, key)) for key, value in items))

    assert now["format_version"] == then["format_version"]
    assert keys(then) <= keys(now)
