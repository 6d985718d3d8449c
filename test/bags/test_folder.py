"""A folder of frames, wherever a bag goes."""

import json

import numpy as np
import pytest
import yaml
from analytic import Blocky
from PIL import Image
from recordings import SMALL, pixels, read

from adads_ros import Pipeline
from adads_ros.maps.arrays import to_millimetres

DEPTH = "/adads/depth/image"


def write_folder(folder, names="{id}_{camera}", cameras=("rgb", "tof"), rig=True):
    for number in (9, 10, 11):
        images = SMALL.rgb(), to_millimetres(SMALL.readings() + 0.01 * number), to_millimetres(SMALL.truth())
        for camera, image in zip(cameras, images, strict=False):
            path = folder / f"{names.format(id=number, camera=camera)}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
    for name, camera in (("rgb", SMALL.colour), ("tof", SMALL.tof)) if rig else ():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump({"camera_matrix": camera.matrix.ravel().tolist()}))
    if rig:
        (folder / "pose.yaml").write_text(yaml.safe_dump({"tof": {"pose": list(SMALL.pose)}}))
    return folder


@pytest.mark.parametrize(
    ("names", "cameras"),
    [("{id}_{camera}", ("rgb", "tof")), ("a_b.{id}-{camera}", ("Color", "depth")), ("{camera}/{id}", ("rgb", "depth"))],
)
def test_frames_are_matched_by_name_and_replayed_in_order(adads, tmp_path, names, cameras):
    result = adads("replay", write_folder(tmp_path / "in", names, cameras), "--out", tmp_path / "out")
    assert (result.status, result.err) == (0, "")
    rig = Pipeline.for_rig(SMALL.colour, SMALL.tof, SMALL.pose, Blocky())
    for number, (_, message) in zip((9, 10, 11), read(tmp_path / "out")[DEPTH], strict=True):
        expected = rig.process(SMALL.rgb(), to_millimetres(SMALL.readings() + 0.01 * number))
        np.testing.assert_array_equal(pixels(message), expected.depth)


def test_geometry_comes_from_the_settings_or_is_asked_for(adads, tmp_path):
    folder, other = write_folder(tmp_path / "in", rig=False), write_folder(tmp_path / "other")
    assert "tof.registered:=true" in adads("replay", folder, "--out", tmp_path / "a").err
    assert "60 degrees" in adads("replay", folder, "--out", tmp_path / "b", "-p", "tof.registered:=true").err
    files = [f"-p{name}.calibration:={other / name}.yaml" for name in ("rgb", "tof")]
    assert "no extrinsics" in adads("replay", folder, "--out", tmp_path / "c", *files).err
    assert adads("replay", folder, "--out", tmp_path / "d", *files, "--config", other / "pose.yaml").status == 0


def test_a_missing_or_damaged_file_costs_its_own_frame(adads, tmp_path):
    folder = write_folder(tmp_path / "in")
    (folder / "9_tof.png").unlink(), (folder / "10_rgb.png").write_bytes(b"no picture")
    result = adads("replay", folder, "--out", tmp_path / "out")
    assert "such as 9_rgb.png" in result.err
    assert "10_rgb.png is not a readable" in result.err
    assert len(read(tmp_path / "out")[DEPTH]) == 1


@pytest.mark.parametrize(("cameras", "basis"), [(("rgb", "tof"), "none"), (("rgb", "tof", "gt"), "truth")])
def test_eval_takes_a_rigs_folder_with_or_without_truth(adads, tmp_path, cameras, basis):
    assert adads("eval", write_folder(tmp_path / "in", cameras=cameras), "--json", tmp_path / "f.json").status == 0
    (report,) = json.loads((tmp_path / "f.json").read_text())["reports"]
    assert (report["basis"], report["figures"]["frames"]) == (basis, 3)


def test_the_folder_is_never_written_to(adads, tmp_path):
    folder = write_folder(tmp_path / "in", "00000{id}_1_{camera}", ("rgb", "depth"))
    assert "is the input" in adads("replay", folder, "--out", tmp_path / "out", "--png", folder, "--overwrite").err
