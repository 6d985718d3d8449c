"""Calibrations as other tools write them, and ones that cannot be the image's."""

import json
from dataclasses import replace

import encoders
import numpy as np
import pytest
import yaml
from analytic import BARREL, PLAIN, Blocky, Setup, opencv_project, rolled, rotation_of

from adads_ros import Camera, Pipeline, Settings
from adads_ros.errors import AdadsError
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.lens import Lens
from adads_ros.geometry.transforms import TransformTree, pose_matrix
from adads_ros.rig_files import pose_from_matrix
from adads_ros.settings_files import load_settings

CAMERA = Camera(640, 480, 500.0, 510.0, 322.0, 236.0)
FILE = {"image_width": 640, "image_height": 480, "camera_matrix": CAMERA.matrix.ravel().tolist()}
WRONG_KS = {
    "stale": [277, 0, 160, 0, 277, 120, 0, 0, 1],
    "of a larger image": [1000, 0, 640, 0, 1000, 360, 0, 0, 1],
    "identity": np.eye(3).ravel(),
    "transposed": CAMERA.matrix.T.ravel(),
    "in shares": [0.8, 0, 0.5, 0, 1.05, 0.5, 0, 0, 1],
    "in millimetres": [3.6, 0, 320, 0, 3.6, 240, 0, 0, 1],
    "skewed": [500, 60, 320, 0, 500, 240, 0, 0, 1],
}


def calibration(camera=CAMERA, rectified=False, **changes):
    info = PLAIN.camera_info(None, camera)
    vars(info).update(changes)
    return Intrinsics.from_camera_info(info).for_image(640, 480, rectified=rectified)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="camera.yaml"):
        (tmp_path / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", WRONG_KS)
def test_a_k_that_cannot_be_the_images_gives_way_to_p_or_is_refused(name, saved):
    k = WRONG_KS[name]
    assert calibration(k=k).raw == CAMERA
    assert "so P is used" in calibration(k=k).warning
    assert calibration(replace(CAMERA, lens=BARREL), rectified=True, k=k).raw == CAMERA
    for unusable in ({"p": np.zeros(12)}, {"d": [0.1, 0, 0, 0, 0]}):
        with pytest.raises(AdadsError, match="K cannot be that of a 640x480 image"):
            calibration(k=k, **unusable)
    if name != "transposed":
        with pytest.raises(AdadsError, match="K cannot be that of"):
            Intrinsics.from_file(saved({**FILE, "camera_matrix": np.array(k, float).tolist()}))


OPEN3D = {"width": 640, "height": 480, "intrinsic_matrix": CAMERA.matrix.T.ravel().tolist()}


@pytest.mark.parametrize(
    "content",
    [
        OPEN3D,
        {"class_name": "PinholeCameraParameters", "extrinsic": np.eye(4).ravel().tolist(), "intrinsic": OPEN3D},
        {**FILE, "camera_matrix": CAMERA.matrix.T.tolist()},
        {"width": 640, "height": 480, "fx": 500, "fy": 510, "ppx": 322, "ppy": 236, "coeffs": [0] * 5},
    ],
    ids=["Open3D", "Open3D with a pose", "rows of the transpose", "RealSense"],
)
def test_json_by_columns_or_by_names_is_read(saved, content):
    assert Intrinsics.from_file(saved(json.dumps(content, indent="\t"), "intrinsic.json")).raw == CAMERA


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"CalibrationInformation": {"Cameras": [{"SensorWidth": 1024}]}}, "Azure Kinect's.*driver's CameraInfo"),
        ({"left": FILE, "right": FILE}, "no camera_matrix, nor fx, fy, cx and cy, among left, right"),
    ],
)
def test_a_file_of_several_cameras_is_named_for_what_it_is(saved, content, cause):
    with pytest.raises(AdadsError, match=cause):
        Intrinsics.from_file(saved(json.dumps(content), "calibration.json"))


def test_a_zero_k_serves_a_rectified_image_and_a_stale_p_gives_way_to_k():
    assert calibration(rectified=True, k=np.zeros(9)).raw == CAMERA
    assert calibration(p=[277, 0, 160, 0, 0, 277, 120, 0, 0, 0, 1, 0]).rectified == CAMERA


@pytest.mark.parametrize("key", ["dist_coeff", "distCoeffs", "D", "distortion_coeffs", "dist", "Distortion"])
def test_any_usual_name_of_the_lens_is_read(saved, key):
    assert Intrinsics.from_file(saved({**FILE, key: [[-0.2, 0.05, 0.002, -0.001, 0]]})).raw.lens == BARREL


@pytest.mark.parametrize("says", [{"camera_model": "fisheye"}, {"fisheye_model": 1}, {"model_type": "KANNALA_BRANDT"}])
def test_any_usual_word_for_a_fisheye_is_read(saved, says):
    lens = Intrinsics.from_file(saved({**FILE, **says, "distortion_coefficients": [0.1, 0.01, 0, 0]})).raw.lens
    assert lens == Lens((0.1, 0.01, 0, 0), fisheye=True)


@pytest.mark.parametrize(
    "more",
    [
        {"k1": -0.2},
        {"radial": [0.1, 0.2]},
        {"lens_parameters": {"k1": 0.1}},
        {"camera_model": "omni"},
        {"camera_model": "fisheye", "distortion_model": "plumb_bob"},
        {"D": [0.1, 0, 0, 0], "dist_coeff": [0.2, 0, 0, 0]},
    ],
)
def test_a_key_that_could_describe_the_lens_is_never_ignored(saved, more):
    with pytest.raises(AdadsError, match="An accepted file is"):
        Intrinsics.from_file(saved({**FILE, **more}))


def test_keys_that_cannot_describe_the_lens_are_passed_over(saved):
    more = {"camera_name": "distorted", "model": "D435", "max_distance": 4, "avg_reprojection_error": 0.3}
    assert Intrinsics.from_file(saved({**FILE, **more})).raw == CAMERA


@pytest.mark.parametrize(
    "text", ["# oST version 5.0\n[image]\nwidth\n640\n", "height: 480\nk:\n- 500.0\n---\nheight: 480\n"]
)
def test_a_refusal_shows_a_file_that_is_accepted(saved, text):
    with pytest.raises(AdadsError) as refusal:
        Intrinsics.from_file(saved(text))
    example = str(refusal.value).partition("An accepted file is ")[2]
    for name, value in {"fx": 500, "fy": 510, "cx": 322, "cy": 236, "k1, k2, p1, p2, k3": "0, 0, 0, 0, 0"}.items():
        example = example.replace(name, str(value))
    assert Intrinsics.from_file(saved(example)).raw == CAMERA


def chain(tof_first, topics=("/cam/color/image", "/cam/ir/image")):
    colour = {"intrinsics": [500, 510, 322, 236], "resolution": [640, 480], "timeshift_cam_imu": 0.01}
    colour |= {"distortion_model": "radtan", "distortion_coeffs": [-0.2, 0.05, 0.002, -0.001], "rostopic": topics[0]}
    tof = {"intrinsics": [70, 70, 39.5, 29.5], "resolution": [80, 60], "timeshift_cam_imu": -0.03}
    tof |= {"distortion_model": "equidistant", "distortion_coeffs": [0.1, 0, 0, 0], "rostopic": topics[1]}
    pose = pose_matrix(rolled(20, x=0.05))
    first, second, step = (tof, colour, pose) if tof_first else (colour, tof, np.linalg.inv(pose))
    return {"cam0": {"camera_model": "pinhole", **first}, "cam1": {"T_cn_cnm1": step.tolist(), **second}}


@pytest.mark.parametrize("topics", [("/cam/color/image", "/cam/ir/image"), ("/a", "/b")])
@pytest.mark.parametrize("tof_first", [False, True])
def test_kalibrs_camchain_gives_both_cameras_the_pose_and_the_offset(saved, tof_first, topics):
    path = saved(chain(tof_first, topics))
    for settings in (
        load_settings([path]),
        load_settings([], [f"{each}.calibration:={path}" for each in ("rgb", "tof")]),
    ):
        np.testing.assert_allclose(settings.tof.pose, rolled(20, x=0.05), atol=1e-9)
        assert settings.sync.offset_s == pytest.approx(-0.04)
        assert Intrinsics.of(settings.rgb.calibration, "rgb").raw == replace(CAMERA, lens=BARREL)
        assert Intrinsics.of(settings.tof.calibration, "tof").raw.lens.fisheye
    assert Pipeline.for_rig(path, path, None, Blocky()).settings.tof.pose == settings.tof.pose


def test_cameras_that_cannot_be_told_apart_are_asked_for(saved):
    content = chain(False, ("/a", "/b"))
    content["cam1"] |= {name: content["cam0"][name] for name in ("intrinsics", "resolution")}
    path = saved(content)
    with pytest.raises(AdadsError, match=r"as in camera\.yaml#cam1"):
        load_settings([path])
    assert load_settings([], [f"tof.calibration:={path}#cam1"]).tof.pose[0] == pytest.approx(0.05)


def test_a_kinects_pose_file_is_a_pose(shared_data):
    path = shared_data / "calibration/kinect2_pose.yaml"
    for settings in (load_settings([path]), load_settings([], [f"tof.pose:={path}"])):
        assert settings.tof.pose[0] == pytest.approx(-0.05205, abs=1e-5)
        assert rotation_of(settings.tof.pose)[1, 0] == pytest.approx(0.016891, abs=1e-6)
    with pytest.raises(AdadsError, match="`rotation` and `translation`"):
        load_settings([], [f"tof.pose:={path.with_name('oak_rgb.yaml')}"])


@pytest.mark.parametrize("degrees", [0, 20, 90, 180, -135])
def test_a_matrix_gives_its_quaternion(degrees):
    matrix = pose_matrix([0.1, 0, 0, 0.1, -0.2, 0, 0.975]) @ pose_matrix(rolled(degrees))
    np.testing.assert_allclose(pose_matrix(pose_from_matrix(matrix)), matrix, atol=1e-9)


@pytest.mark.parametrize(
    "d",
    [
        [0.5, -2.6, 0.001, -0.0005, 1.5, 0.4, -2.4, 1.4, 0.002, -0.001, 0.001, 0.0, -0.004, 0.007],
        [-5.1001, 0.50001, 0, 0, 0, -5, 0, 0],  # a pole and a zero at a radius of 0.447
    ],
)
def test_an_oaks_lens_is_treated_as_by_opencv(d):
    camera = calibration(d=d, distortion_model="rational_polynomial").raw.resized(80, 60)
    x, y = camera.rays
    pixels, plain = opencv_project(camera, np.dstack([x, y, np.ones_like(x)])), np.abs(np.hypot(x, y) - 0.447) > 0.05
    assert np.isfinite(x).all()
    np.testing.assert_allclose(pixels[plain], camera.pixels[plain], atol=0.02)
    np.testing.assert_allclose(np.dstack(camera.project(x, y))[plain], pixels[plain], atol=0.01)


@pytest.mark.parametrize(
    ("frame_id", "links", "doubted"),
    [
        ("robot/base_link/rgbd_camera", [], True),
        ("camera_link", [], True),
        ("head", [("base_link", "head", rolled(0, z=0.5))], True),
        ("head", [("base_link", "head", (0, 0, 0.5, -0.5, 0.5, -0.5, 0.5))], False),
        ("rgb_camera_link", [], False),
        ("front/camera_color_optical_frame", [], False),
    ],
)
def test_a_frame_with_x_forward_is_warned_of(frame_id, links, doubted):
    frame, warnings = Setup().frame(), []
    frame.rgb.header.frame_id = frame_id
    pipeline = Pipeline(Settings().updated({"tof.registered": True}), Blocky(), warnings.append)
    pipeline(replace(frame, transforms=TransformTree().updated(encoders.tf_message(*links))))
    assert ["optical_frame_id" in each for each in warnings] == [True] * doubted


def test_8uc3_is_read_as_bgr_and_said_once():
    frame, warnings = Setup().frame(), []
    frame.rgb.encoding = "8UC3"
    pipeline = Pipeline(Settings().updated(Setup().parameters()), Blocky(), warnings.append)
    for _ in range(2):
        np.testing.assert_array_equal(pipeline(frame).scene.view.rgb, Setup().rgb()[..., ::-1])
    assert ["BGR" in each for each in warnings] == [True]


@pytest.mark.parametrize(("side", "fov_deg", "focal"), [(8, 45, 9.657), (8, 60, 6.928), (4, 45, 4.828)])
def test_the_st_drivers_field_of_view_is_taken_from_edge_to_edge(side, fov_deg, focal):
    middle = (side - 1) / 2
    sent = middle / np.tan(np.radians(fov_deg / 2))
    for stated, read in ((sent, focal), (sent + 0.01, sent + 0.01)):  # the second is somebody's own calibration
        found = Intrinsics.from_camera_info(PLAIN.camera_info(None, Camera(side, side, stated, stated, middle, middle)))
        assert (found.raw.fx, found.rectified.fy, found.raw.cx) == pytest.approx((read, read, middle), abs=1e-3)


def test_a_key_without_its_value_is_named(saved):
    with pytest.raises(AdadsError, match="its height has no value"):
        Intrinsics.from_file(saved({**FILE, "image_height": None}))
