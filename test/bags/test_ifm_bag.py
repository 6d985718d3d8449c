"""Presets in the commands."""

import ifm
import numpy as np
import pytest
from recordings import START_NS, compressed, image, info, pixels, read, transform, write


@pytest.mark.parametrize(("colour", "tof"), [(ifm.COLOUR, ifm.TOF), (ifm.FISHEYE_COLOUR, ifm.FISHEYE_TOF)])
def test_an_ifms_bag_gives_a_flat_wall(adads, tmp_path, colour, tof):
    messages = {
        "/tf_static": transform("camera_2d_optical_link", "camera_3d_optical_link", (-0.014, 0, -0.009, 0, 0, 0, 1)),
        "/ifm3d/camera_2d/camera_info": info("camera_2d_optical_link", colour),
        "/ifm3d/camera_3d/camera_info": info("camera_3d_optical_link", tof),
        "/ifm3d/camera_2d/rgb": compressed(START_NS, "camera_2d_optical_link", np.zeros((800, 1280, 3), "u1"), "png"),
        "/ifm3d/camera_3d/distance": image(START_NS, "camera_3d_optical_link", ifm.wall(tof)),
    }
    bag = write(tmp_path / "in", [(topic, START_NS, message) for topic, message in messages.items()])
    result = adads("replay", bag, "--config", "ifm_o3r", "-p", "output.scale:=0.25", "--out", tmp_path / "out")
    assert (result.status, result.err) == (0, "")
    depth = pixels(read(tmp_path / "out")["/adads/depth/image"][0][1])
    assert np.isfinite(depth).mean() > 0.9
    assert np.nanmax(np.abs(depth - 1.991)) < 0.005
