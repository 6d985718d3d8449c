import pytest

from adads_ros.files import atomic_path
from adads_ros.model.weights import Weights


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "depth.png"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_weights_are_as_readable_as_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    Weights.read("compact").write(tmp_path / "weights.safetensors")
    assert (tmp_path / "weights.safetensors").stat().st_mode == (tmp_path / "plain").stat().st_mode
