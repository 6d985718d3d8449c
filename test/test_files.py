import json
import os

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from adads_ros.datasets import folder
from adads_ros.errors import AdadsError
from adads_ros.files import OutputFiles, atomic_path
from adads_ros.model.weights import Weights


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "depth.png"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


PIXELS = np.arange(12, dtype=np.uint16).reshape(3, 4)


def read_png(path):
    Image.open(path).verify()  # each chunk's CRC
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        (
            "a.YAML",
            lambda path: path.write_text(f"a: {PIXELS.tolist()}"),
            lambda path: yaml.safe_load(path.read_text())["a"],
        ),
        (
            "a.json",
            lambda path: path.write_text(f'{{"a": {PIXELS.tolist()}}}'),
            lambda path: json.loads(path.read_text())["a"],
        ),
        ("a.png", Image.fromarray(PIXELS).save, read_png),
        ("a.npy", lambda path: np.save(path, PIXELS), np.load),
        ("a.npy", lambda path: np.save(path, PIXELS), lambda path: np.load(path, mmap_mode="r")),
    ],
)
def test_a_marked_file_reads_as_before_and_a_change_to_any_byte_makes_it_the_users(tmp_path, name, write, read):
    path, outputs = tmp_path / name, OutputFiles("demo")
    with outputs.writing(path) as partial:
        write(partial)
    np.testing.assert_array_equal(read(path), PIXELS)
    assert outputs.is_own(path) and not OutputFiles("eval").is_own(path)
    data = path.read_bytes()
    flipped = (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))
    for changed in (*flipped, data + b"\n", b"\n" + data, data[:-1], b""):
        path.write_bytes(changed)
        assert not outputs.is_own(path)


def test_a_file_that_the_user_saves_during_the_work_is_kept(tmp_path):
    path, outputs = tmp_path / "rig.yaml", OutputFiles("calibrate")
    outputs.claim(path)
    path.write_text("mine: 1")
    with pytest.raises(AdadsError, match="--overwrite"):
        outputs.write_text(path, "ours: 1")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine: 1"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a.png", "here/a.png"], "overlap"),
        (["a.png", "a.png/b.png"], "overlap"),
        (["a.png/b.png", "folder.png/../a.png"], "overlap"),
        (["file/deep/a.png"], "file is not a folder"),
        (["folder.png"], "is not a file"),
        (["pipe.png"], "is not a file"),
    ],
)
def test_what_could_not_be_written_is_refused_at_the_start(tmp_path, names, cause):
    (tmp_path / "here").symlink_to(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(AdadsError, match=cause):
        OutputFiles("demo", overwrite=True).claim(*(tmp_path / name for name in names))


def test_weights_are_as_readable_as_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    Weights.read("compact").write(tmp_path / "weights.safetensors")
    assert (tmp_path / "weights.safetensors").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_weights_whose_second_half_is_zeros_are_refused(tmp_path):
    Weights.read("compact").write(path := tmp_path / "weights.safetensors")
    assert Weights.read(path).tensors.keys() == Weights.read("compact").tensors.keys()
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(AdadsError, match="checksum"):
        Weights.read(path)


@pytest.mark.parametrize(
    ("truth", "tof", "cause"),
    [
        (np.full((48, 64), 1500, np.uint16), np.ones((6, 8)), "wrong unit"),
        (np.ones((48, 64)), np.full((6, 8), 1500.0), "wrong unit"),
        (np.ones((48, 64)), np.ones((8, 6)), "transposed"),
    ],
)
def test_a_data_folder_in_millimetres_or_transposed_is_refused(tmp_path, truth, tof, cause):
    Image.new("RGB", (64, 48)).save(tmp_path / "a_rgb.png")
    np.save(tmp_path / "a_gt.npy", truth)
    np.save(tmp_path / "a_lr.npy", tof)
    with pytest.raises(AdadsError, match=cause):
        folder.find(tmp_path)[0].read()
