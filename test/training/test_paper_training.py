"""`adads train paper` from end to end, on a small model of the real classes."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import tiny_paper
import torch
from analytic import Setup
from frame_folders import block_means, write_folder
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from adads_ros.cli.main import main
from adads_ros.model.priors.marigold import MarigoldPrior
from adads_ros.model.weights import Weights
from adads_ros.training import paper
from adads_ros.training.trainer import RunOptions

ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
KILLED_IN_THE_SECOND_STAGE = """
import os, signal
from adads_ros.cli.main import main
from adads_ros.training.monitor import Monitor

def trained(self, step, progress, terms):
    if "gradient" in terms and step == 3:
        os.kill(os.getpid(), signal.SIGKILL)

Monitor.trained = trained
main()
"""
ONE_OF_TWO = """
import os, sys, torch.distributed
from adads_ros.cli.main import main

torch.distributed.init_process_group("gloo", sys.argv.pop(1), rank=int(os.environ["RANK"]), world_size=2)
sys.exit(main())
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tiny_paper.publish(tmp_path_factory.mktemp("paper"), working_vae=True)
    write_folder(folder / "frames", 5)
    (folder / "recipe.yaml").write_text(json.dumps(tiny_paper.recipe(folder)))
    return folder


def command(folder, out, *more):
    return list(
        map(
            str,
            ["train", "paper", "--data", folder / "frames", "--config", folder / "recipe.yaml", "--out", out, *more],
        )
    )


def tensors(run):
    return Weights.read(run / "weights.safetensors").tensors


@pytest.fixture(scope="module")
def plain_run(folder):
    assert main(command(folder, folder / "plain")) == 0
    return folder / "plain"


@pytest.fixture(scope="module")
def hypersim_run(folder, shared_data):
    """The run's folder, and its model as it stood in memory at the end."""
    steps = {"calibration_steps": 30, "sampler_steps": 30, "uncertainty_steps": 1, "batch_size": 1}
    # This small latent needs its own tau, or Eq. 12 would leave the second stage nothing to do.
    recipe, models = paper.PaperRecipe(**tiny_paper.recipe(folder, tau=0.02, **steps)), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper, "fit_coverage", lambda model, batches: models.append(model))
        weights = paper.train_paper(recipe, shared_data / "hypersim", folder / "hypersim", RunOptions())
    weights.write(folder / "hypersim" / "weights.safetensors")
    return folder / "hypersim", models[0]


def curve(run, part, name):
    events = EventAccumulator(str(run / "tensorboard" / part)).Reload()
    return [event.value for event in events.Scalars(f"{part}/{name}")]


def assert_same_update(run, plain_run, folder):
    recipe = paper.PaperRecipe(**tiny_paper.recipe(folder))
    start, ours, plain = (
        paper._starting_model(recipe, recipe.architecture).state_dict(),
        tensors(run),
        tensors(plain_run),
    )
    for part in ("calibration", "sampler"):
        names = [name for name in plain if name.startswith(part)]
        update, gap = (torch.cat([(plain[name] - other[name]).flatten() for name in names]) for other in (start, ours))
        assert gap.norm() < 0.002 * update.norm()


def test_on_hypersim_the_loss_falls_in_both_stages_and_the_prior_is_untouched(hypersim_run, folder):
    run, model = hypersim_run
    first, second = curve(run, "calibration", "held_out/loss"), curve(run, "sampler", "held_out/loss")
    assert first[-1] < first[0] - 1
    assert second[-1] < 0.85 * second[0]
    published = MarigoldPrior.load(str(folder / "marigold")).state_dict()
    torch.testing.assert_close(model.prior.state_dict(), published, atol=0, rtol=0)


def test_its_weights_run_in_the_node(hypersim_run, start_node):
    live = pytest.importorskip("live")
    parameters = {**Setup().parameters(), "model": str(hypersim_run[0] / "weights.safetensors"), "output.scale": 0.25}
    node = start_node(parameters, real=True, listen=["depth/image", "status"])
    outputs = node.show(Setup())
    assert outputs["status"].timestep >= 19
    assert np.mean(live.pixels(outputs["depth/image"]) > 0) > 0.3


def test_a_run_leaves_pictures_and_says_how_it_was_trained(plain_run):
    events = EventAccumulator(str(plain_run / "tensorboard" / "sampler")).Reload()
    picture = events.Images(*events.Tags()["images"])[-1]
    assert (picture.height, picture.width) == (32, 5 * 64)
    weights = Weights.read(plain_run / "weights.safetensors")
    assert (weights.training["data"], weights.training["sampler_steps"]) == ("4 frames, 1 held out", 4)
    assert (weights.tensors["uncertainty.coverage"] != 1).all()


@pytest.mark.skipif(not hasattr(torch.cpu, "set_device"), reason="Accelerate needs a later torch for CPU processes")
def test_two_processes_give_the_update_of_one_with_twice_the_batch(folder, plain_run, tmp_path):
    arguments = [sys.executable, "-c", ONE_OF_TWO, (tmp_path / "meeting").as_uri(), *command(folder, tmp_path)]
    shared = {**ENVIRONMENT, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}
    processes = [subprocess.Popen(arguments, env={**shared, "RANK": rank, "LOCAL_RANK": rank}) for rank in "01"]
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    assert_same_update(tmp_path, plain_run, folder)
    # Equal bits would mean that each process had taken the whole batch.
    assert not torch.equal(*(tensors(run)["calibration.head.weight"] for run in (tmp_path, plain_run)))


def test_accumulation_and_gradient_checkpointing_give_it_too(folder, plain_run, tmp_path):
    assert main(command(folder, tmp_path, "--accumulation", 2, "--gradient-checkpointing")) == 0
    assert_same_update(tmp_path, plain_run, folder)


def test_a_killed_run_resumes_to_the_same_bits(folder, plain_run, tmp_path):
    arguments = command(folder, tmp_path, "--save-every", 0)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_IN_THE_SECOND_STAGE, *arguments], env=ENVIRONMENT, timeout=600
    )
    assert killed.returncode == -signal.SIGKILL
    assert main(arguments) == 0
    torch.testing.assert_close(tensors(tmp_path), tensors(plain_run), atol=0, rtol=0)


def test_variant_c_trains_in_mixed_precision_with_its_own_tau(folder, tmp_path):
    steps = ("-p", "calibration_steps:=1", "-p", "sampler_steps:=2", "-p", "uncertainty_steps:=1")
    assert main(command(folder, tmp_path, "--precision", "bf16", "-p", "variant:=c", "-p", "tau:=0.25", *steps)) == 0
    weights = Weights.read(tmp_path / "weights.safetensors")
    assert (weights.variant, weights.build().tau.item()) == ("c", 0.25)


def test_it_is_fine_tuned_on_real_tof_frames(plain_run, tmp_path, capsys):
    frames = write_folder(tmp_path / "frames", tof=lambda truth: block_means(truth, 8))
    start = ["train", "--init", str(plain_run / "weights.safetensors"), "--out", str(tmp_path / "run")]
    settings = ["steps:=6", "batch_size:=1", "held_out_samples:=1", "learning_rate:=1e-3"]
    assert main([*start, "--data", str(frames), *(f"-p{each}" for each in settings)]) == 0
    before, after = tensors(plain_run), tensors(tmp_path / "run")
    assert before.keys() == after.keys()
    assert not torch.equal(before["calibration.head.bias"], after["calibration.head.bias"])
    assert main(start) == 1
    assert "needs --data" in capsys.readouterr().err
    assert main([*start, "--data", str(frames), "-p", "parts:=[prior]"]) == 1
    assert "not its prior" in capsys.readouterr().err


def test_a_batch_that_cannot_be_shared_out_is_refused(folder, tmp_path, capsys):
    assert main(command(folder, tmp_path, "--accumulation", 3)) == 1
    assert "batch_size 2 must be a multiple of processes x accumulation, 3" in capsys.readouterr().err
