"""Every command and every output option keeps the rule of `files.py`.

Each command runs once, and whatever files it makes are then put to the test, so a new file beside an output is covered.
A new command, or a new option that could name a file, fails the first test until it is entered here.
"""

import argparse
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import Mock

import numpy as np
import pytest
import yaml
from analytic import Blocky, Panel
from frame_folders import scene, write_folder
from recordings import RGB, SMALL, START_NS, TOF, image, scene_rows, write
from rooms import Room

from adads_ros.cli.main import _parser, main

RELEASED = Path(__file__).parents[1] / "released"
SETTINGS = {"config", "param"}
TOPICS = {"rgb", "tof", "rgb_info", "tof_info", "confidence", "tf"}


@dataclass(frozen=True)
class Command:
    arguments: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    inputs: set[str] = field(default_factory=set)
    other_text: set[str] = field(default_factory=set)
    work: str = ""
    """The function that does the work, which a refusal must come before."""
    needs: tuple[str, ...] = ()


COMMANDS = {
    "bench": Command(inputs=SETTINGS),
    "fetch": Command(),
    "info": Command(inputs={"model"}),
    "calibrate": Command(
        "bag --focal",
        {"out": "out/rig.yaml"},
        {"bag", *SETTINGS},
        TOPICS,
        "adads_ros.bags.calibrate.calibrate_recording",
    ),
    "demo": Command("", {"out": "out"}, SETTINGS, work="adads_ros.demo.stills.run_in_process", needs=("skimage",)),
    "eval": Command(
        "bag",
        {"report": "out/index.html", "json": "out/tof.json"},
        {"source", "regression", "depth_anything", "truth_param", *SETTINGS},
        {"require", "protocol", "truth", *TOPICS},
        "adads_ros.bags.evaluate.evaluate",
    ),
    "export": Command("", {"out": "out/a.onnx"}, SETTINGS, work="adads_ros.inference.export.export"),
    "replay": Command(
        "bag",
        {"out": "out/bag", "png": "out/frames", "ply": "out/frames", "video": "out/a.mp4"},
        {"bag", *SETTINGS},
        {"topics", *TOPICS},
        "adads_ros.bags.replay.replay",
        ("av",),
    ),
    "train": Command(
        f"compact --config {RELEASED / 'recipe.yaml'} -p steps:=4",
        {"out": "out"},
        {"init", "data", "truth_param", *SETTINGS},
        {"truth", *TOPICS},
        work="adads_ros.training.compact.train_compact",
    ),
    "upsample": Command(
        "frames/0_rgb.png frames/0_lr.png",
        {"out": "out"},
        {"rgb", "depth", *SETTINGS},
        work="adads_ros.demo.stills.run_in_process",
    ),
}
ONLY_EVER_ADDED_TO = {"tensorboard", "scenes", "views"}
RECORDINGS = ("metadata.yaml", ".mcap", ".mp4")
"""Another program's are kept even with --overwrite."""


def test_every_option_that_could_name_a_file_is_covered():
    for name, command in COMMANDS.items():
        (commands,) = (each.choices for each in _parser(name)._actions if isinstance(each, argparse._SubParsersAction))
        assert commands.keys() == COMMANDS.keys()
        actions = commands[name]._actions
        texts = {
            each.dest for each in actions if each.nargs != 0 and not each.choices and each.type in (None, str, Path)
        }
        assert texts == {*command.outputs, *command.inputs, *command.other_text}, name
        assert any(each.dest == "overwrite" for each in actions) == bool(command.outputs), name


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


class Refusals:
    """Runs commands in a folder that holds a bag and some frames, with the work of each replaced by a failure."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys

    def __call__(self, arguments, cause):
        before, words = contents(), arguments.split()
        self.capsys.readouterr()
        with self.monkeypatch.context() as patch:
            patch.setattr(COMMANDS[words[0]].work, lambda *_, **__: pytest.fail(f"`{arguments}` set to work"))
            assert main(words) == 1
        assert cause in self.capsys.readouterr().err
        assert contents() == before


@pytest.fixture
def refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "bag", scene_rows(1))
    write_folder(tmp_path / "frames", 2, lambda truth: truth[::4, ::4])
    return Refusals(monkeypatch, capsys)


@pytest.fixture
def quick(monkeypatch):
    """What the files hold is tested elsewhere."""
    monkeypatch.setitem(sys.modules, "rclpy", None)
    for module in ("demo.stills", "pipeline.process"):
        monkeypatch.setattr(f"adads_ros.{module}.load_upsampler", lambda settings: Blocky())
    monkeypatch.setattr("adads_ros.inference.export.export", lambda *_: b"a graph")


def train_quickly(monkeypatch):
    pytest.importorskip("accelerate").state.AcceleratorState._reset_state(reset_partial_state=True)
    monkeypatch.setattr("adads_ros.training.scenes.bank.make_tiles", lambda rng: None)
    monkeypatch.setattr("adads_ros.training.scenes.bank.render", lambda rng, tiles: scene(0, 320, 384))


def views_of_rooms():
    """Enough for `calibrate` to accept."""
    rng, rows = np.random.default_rng(0), scene_rows(0)
    for stamp_ns in range(START_NS, START_NS + 10**10, 10**9):
        panels = [Panel(5.0)]
        for z in rng.uniform(0.6, 3, 10):
            x, y = z * rng.uniform(-0.6, 0.4, 2)
            panels.append(Panel(z, tuple(rng.integers(20, 256, 3).tolist()), (x, x + z / 4), (y, y + z / 4)))
        room = Room(tuple(panels), 0, SMALL.tof, SMALL.pose, SMALL.colour, mixes=True)
        rows.append((RGB, stamp_ns, image(stamp_ns, "colour", room.photograph(rng))))
        rows.append((TOF, stamp_ns, image(stamp_ns, "tof", room.sense(rng)[0])))
    return rows


def run_once_and_remember(monkeypatch, work):
    real, answers = resolve_name(work), []
    monkeypatch.setattr(work, lambda *arguments: (answers or answers.append(real(*arguments)) or answers)[0])


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if command.outputs])
def test_a_command_replaces_only_its_own_files_unasked_and_never_an_input(name, refused, quick, monkeypatch):
    command = COMMANDS[name]
    for module in command.needs:
        pytest.importorskip(module)
    if name == "train":
        train_quickly(monkeypatch)
    if name == "calibrate":
        shutil.rmtree("bag")
        write(Path("bag"), views_of_rooms())
    if name in ("calibrate", "demo"):
        run_once_and_remember(monkeypatch, command.work)
    line = " ".join([name, command.arguments, *(f"--{option} {path}" for option, path in command.outputs.items())])

    given = contents()
    assert main(line.split()) == 0
    assert main(line.split()) == 0
    ours = {path: data for path, data in contents().items() if not ONLY_EVER_ADDED_TO & set(path.parts)}
    assert {path: ours.pop(path) for path in given} == given
    assert all(any(path.is_relative_to(output) for path in ours) for output in command.outputs.values())

    for path, data in ours.items():
        for theirs in (b"the user's own", data + b"\ntof: {scale: 0.00025}\n"):
            path.write_bytes(theirs)
            refused(line, "`adads " + name)
        path.write_bytes(data)
        os.link(path, "linked")
        refused(f"{line} --overwrite -p {'start' if name == 'train' else 'model'}:=linked", "is the input linked")
        Path("linked").unlink()

    replaceable = [path for path in ours if not path.name.endswith(RECORDINGS)]
    for path in replaceable:
        path.write_text("the user's own")
    assert main([*line.split(), "--overwrite"]) == 0
    assert not [path for path in replaceable if path.read_bytes() == b"the user's own"]


CAMERA = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": [0.0] * 4}
CAMCHAIN = {
    "cam0": {**CAMERA, "intrinsics": [100.0, 100.0, 63.5, 47.5], "resolution": [128, 96]},
    "cam1": {**CAMERA, "intrinsics": [25.0, 25.0, 15.5, 11.5], "resolution": [32, 24]},
}
CAMCHAIN["cam1"]["T_cn_cnm1"] = [[1, 0, 0, -SMALL.pose[0]], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    "arguments",
    [
        "calibrate bag --out camchain.yaml -p rgb.calibration:=camchain.yaml#cam0",
        "calibrate bag --out camchain.yaml -p tof.pose:=camchain.yaml",
        "calibrate bag --out camchain.yaml -p tof.calibration:=~/camchain.yaml#cam1",
        "calibrate bag --out camchain.yaml --config camchain.yaml",
        "calibrate bag --out camchain.yaml --config robot.yaml",
        "calibrate bag --out here/bag/../robot.yaml --config robot.yaml",
        "calibrate bag --out link.yaml --config robot.yaml",
        "calibrate bag --out robot.yaml --config link.yaml",
        "calibrate bag --out bag/metadata.yaml",
        "calibrate bag/bag.mcap --out bag/metadata.yaml",
        "calibrate frames --out frames/pose.yaml",
        "calibrate frames --out camchain.yaml",
        "calibrate bag --out rig.yaml --focal -p tof.calibration:=rig_tof.yaml",
        "eval bag --json tof.json -p tof.calibration:=tof.json",
        "eval bag --json tof.json --config tof.json",
        "eval bag --json tof.json --truth /truth --truth-param calibration:=tof.json",
        "eval frames --json tof.json --regression tof.json",
        "eval frames --json tof.json --depth-anything tof.json",
        "eval frames --dataset folder --report truth.html",
        "eval bag --report split.html",
        "replay bag --video film.mp4",
        "train --init weights.safetensors --out .",
        "upsample rgb.png frames/0_lr.png --out here",
        "upsample frames/0_rgb.png frames/0_lr.png --out linked",
    ],
)
def test_an_input_is_refused_however_it_is_named(refused, tmp_path, monkeypatch, arguments):
    if arguments.startswith("train"):
        pytest.importorskip("accelerate")
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("camchain.yaml").write_text(yaml.safe_dump(CAMCHAIN))
    Path("robot.yaml").write_text("/**: {ros__parameters: {tof: {pose: camchain.yaml}}}")
    Path("tof.json").write_text('{"tof": {"scale": 0.001}}')
    Path("linked").mkdir()
    links = {"here": ".", "link.yaml": "robot.yaml", "linked/depth.png": "frames/0_lr.png", "film.mp4": "bag/bag.mcap"}
    for link, target in links.items():
        Path(link).symlink_to(tmp_path / target)
    os.link("frames/1_gt.png", "truth.html"), os.link("bag/bag.mcap", "split.html")
    copies = {"frames/pose.yaml": "robot.yaml", "rig_tof.yaml": "camchain.yaml", "rgb.png": "frames/0_rgb.png"}
    for copy, source in {**copies, "weights.safetensors": RELEASED / "weights-1.safetensors"}.items():
        shutil.copy(source, copy)
    refused(f"{arguments} --overwrite", "input")


@pytest.mark.parametrize(
    "arguments",
    [
        "replay bag --out out --png out",
        "replay bag --out out --video out/a.mp4",
        "replay bag --out a.mp4 --video a.mp4",
        "replay bag --video a.mp4 --ply a.mp4/clouds",
        "eval bag --report a.html --json a.html/a.json",
    ],
)
def test_two_outputs_may_not_share_a_place(refused, arguments):
    if "--video" in arguments:
        pytest.importorskip("av")
    refused(f"{arguments} --overwrite", "overlap")


def test_another_commands_files_are_not_its_own(refused, quick):
    assert main(["upsample", "frames/0_rgb.png", "frames/0_lr.png", "--out", "out"]) == 0
    refused("demo --out out", "not written by `adads demo`")


@pytest.mark.parametrize(
    "files",
    [
        {"best": "best"},
        {"weights": "weights"},
        {"checkpoint": "weights"},
        {"checkpoint": "checkpoint", "weights": "another run's"},
    ],
)
def test_weights_are_a_runs_own_only_beside_their_checkpoint(refused, files):
    pytest.importorskip("accelerate")
    Path("run").mkdir()
    for name, source in files.items():
        shipped = resolve_name("adads_ros.model.weights_file.SHIPPED")["compact"]
        shutil.copy(shipped if " " in source else RELEASED / f"{source}-1.safetensors", f"run/{name}.safetensors")
    refused(f"train {COMMANDS['train'].arguments} --out run", "pass --overwrite")


def test_a_run_that_was_stopped_at_its_first_step_starts_again_with_any_recipe(refused, monkeypatch):
    train_quickly(monkeypatch)
    line = f"train {COMMANDS['train'].arguments} --out run".split()
    with monkeypatch.context() as patch:
        patch.setattr("adads_ros.training.monitor.Monitor.trained", Mock(side_effect=KeyboardInterrupt))
        assert main(line) == 130
    assert Path("run/best.safetensors").exists()
    assert main([*line, "-p", "learning_rate:=0.001"]) == 0
