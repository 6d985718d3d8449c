"""`adads train` on a bag that has a better depth camera."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import recordings
from analytic import Blocky, rolled, trace
from frame_folders import block_means, write_compact, write_folder
from recordings import PERIOD_NS, SMALL, START_NS, image, scene_rows

from adads_ros import Pipeline, Upsampler
from adads_ros.cli.main import main
from adads_ros.model.weights import Weights
from adads_ros.training.fed_frames import as_fed

SETUP = replace(SMALL, pose=rolled(10, x=0.04, z=0.1))


def bag(path, frames, setup=SETUP):
    stamps = [START_NS + index * PERIOD_NS for index in range(frames)]
    truth = [("/sim/truth", stamp, image(stamp, "colour", setup.truth())) for stamp in stamps]
    return str(recordings.write(path, scene_rows(frames, setup) + truth))


def test_the_model_learns_from_what_the_node_gives_it_with_truth_in_the_tofs_frame():
    given = []

    def model(*inputs):
        given.extend(inputs)
        return Blocky()(*inputs)

    pair = (
        Pipeline.for_rig(SETUP.colour, SETUP.tof, SETUP.pose, model).process(SETUP.rgb(), SETUP.readings()).scene.pair
    )
    fed = as_fed(pair, SETUP.truth())
    np.testing.assert_array_equal(fed.rgb, given[0])
    np.testing.assert_array_equal(fed.tof, given[1])
    known, seen_by_tof = np.isfinite(fed.truth), trace(SETUP.panels, pair.rig.guide, SETUP.pose)[0]
    assert known.mean() > 0.7
    assert np.mean(np.abs(fed.truth - seen_by_tof)[known] < 0.002) > 0.97


def test_a_sensors_bias_is_learnt_and_scored_on_frames_that_were_left_alone(tmp_path, capsys):
    start, run = write_compact(tmp_path / "start.safetensors"), tmp_path / "run"
    settings = {"steps": 25, "batch_size": 1, "held_out_samples": 1, "learning_rate": 0.002, "parts": "[calibration]"}
    settings |= {"size": "[48, 64]", "tof.scale": 1.03, "backend": "torch"}
    line = [
        "train",
        "--init",
        str(start),
        "--data",
        bag(tmp_path / "bag", 5),
        "--truth",
        "/sim/truth",
        "--out",
        str(run),
    ]
    assert main([*line, *(f"-p{name}:={value}" for name, value in settings.items())]) == 0
    before, after = map(float, re.findall(r"1 held-out frames \w+: RMSE \S+ m, MAE (\S+) m", capsys.readouterr().out))
    assert before > 0.07
    assert after < 0.95 * before
    assert Weights.read(run / "weights.safetensors").training["data"] == "3 frames with real ToF, 1 held out"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--init compact --tof " + recordings.TOF, "name its topic with --truth"),
        ("--init compact --truth /sim/truth", "training needs three"),
        ("--init compact --truth /sim/truth -p tof.scal:=1", "did you mean 'tof.scale'"),
        ("paper --truth /sim/truth", "name its weights with --init"),
    ],
)
def test_a_bag_that_cannot_teach_is_refused_with_the_cause(tmp_path, capsys, arguments, cause):
    assert main(["train", "--data", bag(tmp_path / "bag", 2), "--out", str(tmp_path / "run"), *arguments.split()]) == 1
    assert cause in capsys.readouterr().err


def test_zones_learns_a_multizone_sensors_bias_and_runs_without_torch(tmp_path, capsys, backbone_file):
    rig, weights = replace(SETUP, tof=SETUP.tof.resized(8, 8)), tmp_path / "run" / "weights.safetensors"
    settings = {"steps": 12, "batch_size": 1, "held_out_samples": 1, "learning_rate": 0.001, "tof.scale": 1.06}
    line = f"train --init zones --data {bag(tmp_path / 'bag', 5, rig)} --truth /sim/truth --out {weights.parent}"
    assert main([*line.split(), *(f"-p{name}:={value}" for name, value in settings.items())]) == 0
    before, after = map(float, re.findall(r"1 held-out frames \w+: RMSE \S+ m, MAE (\S+) m", capsys.readouterr().out))
    assert before > 0.12
    assert after < 0.7 * before
    model = Upsampler.load(weights, backend="onnxruntime")
    result = Pipeline.for_rig(rig.colour, rig.tof, rig.pose, model).process(rig.rgb(), 1.06 * (rig.readings() + 0.03))
    error = np.abs(result.depth - rig.truth())
    assert np.nanmedian(error / rig.truth()) < 0.035
    assert np.mean((error < 2 * result.uncertainty)[np.isfinite(error)]) > 0.9


@pytest.mark.parametrize(
    ("tof", "cause"),
    [(None, "`zones` learns only from real ones"), (partial(block_means, ratio=4), "not 16x12: use --init compact")],
)
def test_zones_refuses_frames_of_no_multizone_sensor(tmp_path, capsys, backbone_file, tof, cause):
    frames = write_folder(tmp_path / "frames", tof=tof)
    assert main(["train", "--init", "zones", "--data", str(frames), "--out", str(tmp_path / "run")]) == 1
    assert cause in capsys.readouterr().err
