"""`adads upsample`, from files to files. The model is a stand-in, except in the first test."""

import resource
from pathlib import Path

import cv2
import numpy as np
import pytest
from analytic import BOX, COLOUR, Blocky, Setup, assert_matches_scene, rolled
from PIL import Image

from adads_ros.cli.main import main
from adads_ros.geometry.camera import Camera

SETUP = Setup()
PLY_POINT = np.dtype([("xyz", "<f4", 3), ("rgb", "u1", 3)])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(SETUP.rgb()).save("photo.png")
    cv2.imwrite("tof.png", np.rint(SETUP.readings() * 1000).astype(np.uint16))


@pytest.fixture
def blocky(monkeypatch):
    monkeypatch.setattr("adads_ros.demo.stills.load_upsampler", lambda settings: Blocky())


def upsample(*arguments, out="out"):
    return main(["upsample", *arguments, "--out", out])


def test_the_files_hold_the_scene():
    assert upsample("photo.png", "tof.png", "--fov", "65", "-p", "backend:=torch") == 0
    depth, uncertainty = np.load("out/depth.npy"), np.load("out/uncertainty.npy")
    assert_matches_scene(depth, SETUP, edge_px=0)
    assert uncertainty.shape == depth.shape
    assert 0 < np.median(uncertainty) < 0.15
    np.testing.assert_allclose(cv2.imread("out/depth.png", cv2.IMREAD_UNCHANGED), depth * 1000, atol=0.51)
    np.testing.assert_array_equal(Image.open("out/rgb.png"), SETUP.rgb())

    header, _, body = Path("out/cloud.ply").read_bytes().partition(b"end_header\n")
    points = np.frombuffer(body, PLY_POINT)
    assert f"element vertex {len(points)}\n".encode() in header
    box = points["xyz"][(points["rgb"] == BOX.colour).all(axis=1) & (points["xyz"][:, 2] < 2)]
    np.testing.assert_allclose(np.median(box, axis=0), [np.mean(BOX.x), np.mean(BOX.y), BOX.distance], atol=0.03)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (SETUP.readings(), []),
        (np.asfortranarray(SETUP.readings()[..., None], ">f8"), []),
        (np.rint(SETUP.readings() * 5000).astype(np.uint16), ["-p", "tof.scale:=0.0002"]),
    ],
)
def test_npy_depth_in_any_layout(blocky, values, options):
    np.save("tof.npy", values)
    assert upsample("photo.png", "tof.npy", *options) == 0
    np.testing.assert_allclose(np.load("out/depth.npy")[4::8, 4::8], SETUP.readings(), rtol=1e-5)


@pytest.mark.parametrize(("mode", "name"), [("RGB", "Größe 1.JPG"), ("RGBA", "a.png"), ("P", "a.png"), ("L", "a.png")])
def test_colour_files_of_any_usual_kind(blocky, mode, name):
    (picture := Image.fromarray(SETUP.rgb()).convert(mode)).save(name)
    assert upsample(name, "tof.png") == 0
    assert np.abs(np.asarray(Image.open("out/rgb.png"), int) - picture.convert("RGB")).mean() < 2


def test_calibrations_and_a_pose_register_the_depth(blocky):
    setup = Setup(tof=Camera.from_fov(80, 60, 55), pose=rolled(90, x=0.05))
    np.save("tof.npy", setup.readings())
    for name, camera in (("tof", setup.tof), ("rgb", COLOUR)):
        Path(f"{name}.yaml").write_text(f"camera_matrix: {camera.matrix.ravel().tolist()}")
    Path("rig.yaml").write_text(f"rgb.calibration: rgb.yaml\ntof: {{calibration: tof.yaml, pose: {list(setup.pose)}}}")
    assert upsample("photo.png", "tof.npy", "--config", "rig.yaml") == 0
    assert_matches_scene(np.load("out/depth.npy"), setup, edge_px=5)


@pytest.mark.parametrize("turned", [False, True])
def test_depth_of_another_shape_is_pointed_out(blocky, capsys, turned):
    np.save("tof.npy", SETUP.readings().T if turned else SETUP.readings())
    assert upsample("photo.png", "tof.npy") == 0
    assert ("stretched" in capsys.readouterr().out) == turned


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.png tof.png", "absent.png"),
        ("tof.png photo.png", "the colour image comes first"),
        ("photo.png photo.png", "8-bit or colour PNG"),
        ("photo.png millimetres.npy", "wrong unit"),
        ("photo.png objects.npy", "not a readable .npy array"),
        ("photo.png tof.png --fov 0", "--fov"),
        (
            "photo.png tof.png -p tof.pose:=[0,0,0,0,0,0,1]",
            "also needs tof.calibration or tof.fov_deg, and rgb.calibration",
        ),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(blocky, capsys, arguments, cause):
    np.save("millimetres.npy", SETUP.readings() * 1000)
    np.save("objects.npy", np.array([[{}, {}]] * 2))
    assert upsample(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(Path().glob("out/*"))


def test_an_input_is_never_replaced(blocky, capsys):
    original = Path("tof.png").rename("depth.png").read_bytes()
    assert upsample("photo.png", "depth.png", out=".") == 1
    assert "is an input" in capsys.readouterr().err
    assert Path("depth.png").read_bytes() == original


def test_a_full_disk_is_one_line_and_leaves_no_file(blocky, capsys):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, limits[1]))  # the picture and the cloud fit, and no .npy
    try:
        status = upsample("photo.png", "tof.png")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, list(Path("out").iterdir())) == (1, [])
    assert capsys.readouterr().err.startswith("adads upsample: the disk is full")


@pytest.mark.parametrize("allocate", [lambda: np.ones(2**50, np.uint8), lambda: __import__("torch").ones(2**50)])
def test_no_memory_is_one_line(monkeypatch, capsys, allocate):
    monkeypatch.setattr("adads_ros.demo.stills.load_upsampler", lambda settings: lambda rgb, depth: allocate())
    assert upsample("photo.png", "tof.png") == 1
    assert "not enough memory: lower output.scale" in capsys.readouterr().err
