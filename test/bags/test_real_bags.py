"""Recordings made by others."""

import cv2
import numpy as np
import pytest
from recordings import DATA, pixels, read

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the real data in ../shared")

REALSENSE = DATA / "bags" / "realsense_sdk.bag"
POSE = [0.0143113, 0.0006023, 0.0006108, -0.0000532, 0.0064634, 0.0051549, 0.9999658]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("spot_raw", "no CameraInfo for /spot/camera/hand_color/image"),
        ("spot_compressed", "no CameraInfo for /spot/camera/hand_color/image/compressed"),
        ("spot_compressedDepth", "no topic looks like colour"),
        ("realsense_sdk", "the nearest stamps are 102 ms apart"),
    ],
)
def test_a_bag_that_cannot_be_replayed_says_why(adads, tmp_path, name, cause):
    result = adads("replay", DATA / "bags" / f"{name}.bag", "--out", tmp_path / "out")
    assert result.status == 1
    assert cause in result.err
    assert not list(tmp_path.iterdir())


def test_the_realsense_pose_puts_depth_edges_on_colour_edges(adads, tmp_path):
    def contrast_on_depth_edges(pose):
        out = tmp_path / str(pose[0])
        settings = "-p", f"tof.pose:={pose}", "-p", "sync.tolerance_s:=0.15", "-p", "align:=false"
        result = adads("replay", REALSENSE, "--out", out, *settings)
        assert "Wrote 1 frame " in result.out
        found = read(out)
        ((_, depth),), ((_, rgb),) = found["/adads/depth/image"], found["/adads/rgb/image"]
        depth, square = pixels(depth), np.ones((3, 3), np.uint8)
        edges = cv2.dilate(np.nan_to_num(depth), square) > 1.05 * cv2.erode(np.nan_to_num(depth, nan=1e3), square)
        return cv2.morphologyEx(pixels(rgb), cv2.MORPH_GRADIENT, square).max(axis=-1)[edges].mean()

    # Alignment is off, since it mends most of a pose that is left out.
    inverse = [*(-value for value in POSE[:6]), POSE[6]]
    right, wrong = map(contrast_on_depth_edges, (POSE, inverse))
    assert right > 1.3 * wrong
    assert right > 1.3 * contrast_on_depth_edges([0.0] * 6 + [1.0])
