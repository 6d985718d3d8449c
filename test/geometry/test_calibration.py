from dataclasses import replace

import numpy as np
import pytest
from analytic import BARREL, PLAIN, opencv_project

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.lens import Lens
from adads_ros.geometry.rig import Rig
from adads_ros.settings_files import read_yaml

CAMERA = Camera(640, 480, 500.0, 510.0, 322.0, 236.0)
RATIONAL = Lens((0.5, -2.6, 0.001, -0.0005, 1.5, 0.4, -2.4, 1.4))
FISHEYE = Lens((0.05, -0.01, 0.003, -0.001), fisheye=True)
YAML = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 322, 0, 5.1e2, 236, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.05, 2e-3, -0.001, 0]}
"""


def info(camera=CAMERA, **changes):
    message = PLAIN.camera_info(None, camera)
    vars(message).update(changes)
    return message


def pixel_grid(camera):
    return np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))


@pytest.mark.parametrize("lens", [Lens(), BARREL, RATIONAL, FISHEYE])
def test_lenses_agree_with_opencv_both_ways(lens):
    camera = Intrinsics.from_camera_info(info(replace(CAMERA.resized(80, 60), lens=lens))).raw
    x, y = camera.rays
    np.testing.assert_allclose(
        opencv_project(camera, np.dstack([x, y, np.ones_like(x)])), pixel_grid(camera), atol=0.01
    )
    np.testing.assert_allclose(np.dstack(camera.project(x, y)), pixel_grid(camera), atol=0.01)


def test_rays_past_where_the_lens_folds_back_are_not_seen():
    assert np.isnan(replace(CAMERA, lens=Lens((-0.3, *[0.0] * 7))).project(np.array([1.8]), np.array([0.0]))).all()


def test_the_kinect_calibration_round_trips_against_opencv(shared_data):
    folder = shared_data / "calibration"
    tof = Intrinsics.from_file(folder / "kinect2_ir.yaml").for_image(512, 424).raw
    colour = Intrinsics.from_file(folder / "kinect2_color.yaml").for_image(1920, 1080).raw
    extrinsics, pose = read_yaml(folder / "kinect2_pose.yaml"), np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.reshape(extrinsics["rotation"]["data"], (3, 3)), extrinsics["translation"]["data"]
    depth = np.full((424, 512), 1.5, np.float32)
    points = np.dstack([*tof.rays, np.ones_like(depth)])[::7, ::7] * 1.5
    assert np.abs(opencv_project(tof, points) - pixel_grid(tof)[::7, ::7]).max() < 0.05

    rig = Rig(tof, colour, pose)
    columns, rows = (values[::7, ::7] for values in colour.project(*rig.to_colour(*tof.rays, 1 / depth)[:2]))
    expected = opencv_project(colour, points @ pose[:3, :3].T + pose[:3, 3])
    seen = colour.margin_px(expected[..., 0], expected[..., 1]) > 0
    assert seen.mean() > 0.7
    assert np.abs(np.dstack([columns, rows]) - expected)[seen].max() < 0.05
    on_guide = rig.on_guide(rig.sight_lines(columns, rows), 1 / 1.5)
    back = np.dstack(tof.project(*rig.guide.unproject(on_guide[..., 0], on_guide[..., 1])))
    assert np.abs(back - pixel_grid(tof)[::7, ::7])[seen].max() < 0.05


def test_the_oak_calibration_file_is_read(shared_data):
    content = read_yaml(path := shared_data / "calibration/oak_rgb.yaml")
    camera = Intrinsics.from_file(path).raw
    assert (camera.width, camera.fx) == (content["image_width"], content["camera_matrix"]["data"][0])


def test_plumb_bob_with_eight_values_is_rational():
    message = info(replace(CAMERA, lens=RATIONAL), distortion_model="plumb_bob")
    assert Intrinsics.from_camera_info(message).raw.lens == RATIONAL


def test_without_r_and_p_the_rectified_camera_is_k():
    message = info(replace(CAMERA, lens=BARREL), r=np.zeros(9), p=np.zeros(12), distortion_model="Brown Conrady")
    assert Intrinsics.from_camera_info(message).rectified == CAMERA


def test_a_rectified_image_is_described_by_p():
    message = info(replace(CAMERA, lens=BARREL), p=np.array([450, 0, 320, 0.02, 0, 450, 240, 0, 0, 0, 1, 0]))
    assert Intrinsics.from_camera_info(message).for_image(640, 480, rectified=True).raw == Camera(
        640, 480, 450, 450, 320, 240
    )


def test_the_region_of_interest_comes_before_binning():
    message = info(binning_x=2, binning_y=4)
    vars(message.roi).update(x_offset=100, y_offset=40, width=400, height=320)
    assert Intrinsics.from_camera_info(message).for_image(200, 80).raw == Camera(200, 80, 250, 127.5, 110.75, 48.625)


def test_a_scaled_image_keeps_pixel_centres_in_place():
    small = info(Camera(8, 8, 10, 10, 3.5, 3.5))
    assert Intrinsics.from_camera_info(small).for_image(640, 640).raw == Camera(640, 640, 800, 800, 319.5, 319.5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": np.zeros(9)}, "uncalibrated"),
        ({"k": np.full(9, np.nan)}, "NaN"),
        ({"height": 360}, "for 640x360, and the 640x480 image is not a scaled copy"),
        ({"width": 10**6}, "over the limit"),
        ({"width": 0, "height": 0, "k": CAMERA.resized(1920, 1440).matrix}, "states no size"),
        ({"distortion_model": "fov", "d": [0.9]}, "'fov' is not plumb_bob"),
        ({"d": np.ones(14)}, "at most 8"),
    ],
)
def test_unusable_camera_info_is_refused_with_its_cause(changes, cause):
    with pytest.raises(AdadsError, match=cause):
        Intrinsics.from_camera_info(info(**changes)).for_image(640, 480)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_calibration_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "camera.yaml").write_text(YAML, encoding=encoding, newline="\r\n")
    assert Intrinsics.from_file(path).raw == replace(CAMERA, lens=BARREL)


@pytest.mark.parametrize("text", ["", "[1, 2]", YAML.replace("500", "abc"), YAML.replace("500, ", ""), "a: [1"])
def test_a_bad_calibration_file_is_named(tmp_path, text):
    (path := tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(AdadsError, match=r"camera\.yaml"):
        Intrinsics.from_file(path)
