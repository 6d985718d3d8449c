"""Each preset, on messages laid out as its driver's source writes them."""

from dataclasses import replace

import encoders
import numpy as np
import pytest
from analytic import BARREL, COLOUR, IDENTITY, PLAIN, Blocky, Setup, assert_matches_scene, rolled

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.lens import Lens
from adads_ros.geometry.transforms import TransformTree
from adads_ros.pipeline.process import Pipeline
from adads_ros.settings import Settings
from adads_ros.settings_files import load_settings, presets

PINHOLE = Camera.from_fov(80, 60, 55)
DISTORTED = replace(PINHOLE, lens=BARREL)
FISHEYE = replace(PINHOLE, lens=Lens((0.0,) * 4, fisheye=True))  # test_driver_lenses.py has its polynomials
BESIDE = rolled(0, x=0.03)
DRIVERS = [
    ("orbbec_femto", "16UC1", Setup(tof=DISTORTED, pose=BESIDE)),
    ("azure_kinect", "16UC1", Setup(tof=DISTORTED, pose=BESIDE)),
    ("azure_kinect", "32FC1", Setup(tof=DISTORTED, pose=BESIDE)),
    ("realsense", "16UC1", Setup(tof=PINHOLE, pose=BESIDE)),
    ("realsense_d405", "16UC1", Setup(tof=PINHOLE, pose=BESIDE)),
    ("oak_tof", "16UC1", Setup(tof=COLOUR, pose=IDENTITY, colour=replace(COLOUR, lens=BARREL))),
    ("adi_adtf3175d", "mono16", Setup(tof=DISTORTED, pose=BESIDE, radial=True)),
    ("ifm_o3r", "32FC1", Setup(tof=FISHEYE, pose=BESIDE, radial=True)),
    ("pmd_flexx2", "32FC1", Setup(tof=DISTORTED, pose=BESIDE)),
    ("vl53l5cx", "32FC1", Setup(tof=PINHOLE, pose=BESIDE)),
    ("gazebo", "32FC1", Setup(tof=COLOUR)),
]


@pytest.mark.parametrize(("name", "encoding", "setup"), DRIVERS, ids=[f"{name} {kind}" for name, kind, _ in DRIVERS])
def test_a_preset_gives_the_scenes_depth(name, encoding, setup):
    frame, metres = setup.frame(), setup.readings()
    depth = encoders.image(metres if encoding == "32FC1" else np.rint(metres * 1000).astype(np.uint16), encoding)
    depth.header = frame.tof.header
    info = {"oak_tof": PLAIN.camera_info(None, PINHOLE.resized(80, 45)), "gazebo": None}.get(name, frame.tof_info)
    transforms = TransformTree().updated(encoders.tf_message(("colour", "tof", setup.pose)))
    result = Pipeline(load_settings([name]), Blocky())(replace(frame, tof=depth, tof_info=info, transforms=transforms))
    assert_matches_scene(result.depth, setup, edge_px=1 if setup.tof == COLOUR else 5)


def test_every_camera_preset_is_tested():
    assert {name for name, _, _ in DRIVERS} == presets().keys() - {
        "adads",
        "demo",
        "arducam",
    }  # which is in test_loose_clouds.py


def test_the_example_file_holds_the_defaults():
    assert load_settings(["adads"]) == Settings()
