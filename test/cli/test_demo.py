"""`adads demo`, with the weights that ship."""

import re
import sys

import numpy as np
import pytest
from analytic import Blocky

from adads_ros.cli.main import main
from adads_ros.demo.motorcycle import motorcycle
from adads_ros.demo.saving import NAMES

pytest.importorskip("skimage")


@pytest.mark.parametrize("through_node", [True, False])
def test_the_demo_beats_bicubic_and_prints_the_errors_of_what_it_saved(tmp_path, capsys, monkeypatch, through_node):
    if through_node:
        pytest.importorskip("rclpy")
    else:
        monkeypatch.setitem(sys.modules, "rclpy", None)
    assert main(["demo", "--out", str(tmp_path), "-p", "backend:=torch", "-p", "threads:=1"]) == 0
    printed = capsys.readouterr().out
    assert ("over DDS" if through_node else "without the node") in printed
    assert {path.name for path in tmp_path.iterdir()} == set(NAMES)

    rmse_mm = {name: float(value) for name, value in re.findall(r"^(\w+) +([\d.]+) mm", printed, re.MULTILINE)}
    errors = np.load(tmp_path / "depth.npy") - motorcycle()[1]
    assert rmse_mm["ours"] == pytest.approx(1000 * np.sqrt(np.nanmean(errors**2)), abs=0.1)
    assert rmse_mm["ours"] < rmse_mm["bicubic"]


def test_a_node_that_cannot_start_is_one_line_with_its_reason(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path), "-p", "model:=absent.safetensors"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "absent.safetensors" in line


def test_settings_that_leave_nothing_in_range_are_said_to(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("adads_ros.cli.commands.demo.has_rclpy", lambda: False)
    monkeypatch.setattr("adads_ros.demo.stills.load_upsampler", lambda settings: Blocky())
    assert main(["demo", "--out", str(tmp_path), "-p", "tof.max_range_m:=0.5"]) == 0
    assert "Nothing is in range" in capsys.readouterr().out
    assert np.isnan(np.load(tmp_path / "depth.npy")).all()
