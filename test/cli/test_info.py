import json
import shutil

import pytest
import yaml

from adads_ros.cli.main import main
from adads_ros.model.weights import Weights
from adads_ros.model.weights_file import locate


def info(capsys, *arguments):
    assert main(["info", *arguments]) == 0
    return capsys.readouterr().out


def test_the_default_is_the_shipped_model_in_yaml_or_json(capsys):
    summary = json.loads(info(capsys, "--json"))
    assert yaml.safe_load(info(capsys)) == summary
    assert (summary["model"], summary["weights"]) == ("compact", str(locate("compact")))
    assert summary["training"]
    assert summary["trainable_parameters"] == sum(p.numel() for p in Weights.read("compact").build().parameters())


def test_a_file_describes_itself_whatever_its_name(capsys, tmp_path):
    path = str(shutil.copy(locate("compact"), tmp_path / "paper.safetensors"))
    summary = json.loads(info(capsys, path, "--json"))
    assert (summary["model"], summary["weights"]) == ("compact", path)


def test_the_papers_model_is_described_without_weights(capsys):
    pytest.importorskip("timm")
    summary = json.loads(info(capsys, "paper", "--json"))
    assert (summary["model"], summary["weights"]) == ("paper", None)
    assert "marigold" in summary["prior"].lower()


@pytest.mark.parametrize("content", [None, b"", b"not weights"])
def test_a_missing_or_bad_file_is_one_line(capsys, tmp_path, content):
    path = tmp_path / "mine.safetensors"
    if content is not None:
        path.write_bytes(content)
    assert main(["info", str(path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "mine.safetensors" in line
