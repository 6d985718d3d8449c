"""Lenses as ifm's and RealSense's own software reads them, from the CameraInfo that their drivers send."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from analytic import IDENTITY, PLAIN, Blocky
from ifm import COLOUR, FISHEYE_COLOUR, FISHEYE_TOF, TOF, directions, wall

from adads_ros import Camera, Pipeline
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.lens import Lens
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.rig_sources import topic_warning
from adads_ros.settings import RgbSettings
from adads_ros.settings_files import load_settings

HEADS = {"plumb_bob": (COLOUR.resized(320, 200), TOF), "fisheye": (FISHEYE_COLOUR.resized(320, 200), FISHEYE_TOF)}
D405 = Camera.from_matrix(
    1280, 720, [653.83, 0, 652.36, 0, 653.07, 361.84, 0, 0, 1], [-0.05176, 0.05644, -0.00081, 0.00137, -0.01871]
)


def pattern(x, y):
    """Paint on the wall, by each ray's x/z and y/z."""
    return np.dstack([128 + 100 * np.sin(6 * x), 128 + 100 * np.sin(6 * y), 0 * x])


def seen_by(colour):
    x, y, z = directions(colour)
    return pattern(x / z, y / z).round().astype(np.uint8)


def frame_of(colour, tof):
    headers = PLAIN.header(10**9, "colour"), PLAIN.header(10**9, "tof")
    images = map(PLAIN.image, headers, (seen_by(colour), wall(tof)))
    return Frame(*images, *map(PLAIN.camera_info, headers, (colour, tof)))


def settings(*presets):
    return load_settings(presets, [f"tof.pose:={list(IDENTITY)}"])


def assert_flat_and_straight(result):
    assert np.isfinite(result.depth).mean() > 0.9
    assert np.nanmax(np.abs(result.depth - 2)) < 0.005
    assert np.abs(result.cloud["z"] - 2).max() < 0.005
    assert np.percentile(np.abs(result.scene.view.rgb - pattern(*result.scene.view.camera.rays)), 99) < 3


def saved(folder, name, camera):
    keys = {"width": camera.width, "height": camera.height, "k": camera.matrix.ravel().tolist()}
    keys |= {"d": list(camera.lens.coefficients), "distortion_model": camera.lens.model}
    (folder / name).write_text(yaml.safe_dump(keys))
    return folder / name


@pytest.mark.parametrize(
    "sent",
    [
        COLOUR,
        TOF,
        FISHEYE_COLOUR,
        FISHEYE_TOF,
        replace(TOF, lens=Lens.named("", np.array([0.3, -0.1, 0.004, -0.003, 0.2]))),
    ],
)
def test_rays_are_ifms_and_lead_back_to_their_pixels(sent, tmp_path):
    camera = Intrinsics.of(sent.resized(64, 48)).reversed().raw
    x, y, z = directions(camera)
    np.testing.assert_allclose(camera.rays, (x / z, y / z), rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(np.dstack(camera.project(x / z, y / z)), camera.pixels, atol=0.01)
    assert Intrinsics.from_file(saved(tmp_path, "camera.yaml", camera)).raw == camera


@pytest.mark.parametrize("head", HEADS)
def test_the_ifm_preset_gives_a_flat_wall_and_a_straight_picture(head):
    warnings = []
    assert_flat_and_straight(Pipeline(settings("ifm_o3r"), Blocky(), warnings.append)(frame_of(*HEADS[head])))
    assert not warnings


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("as_files", [False, True])
def test_in_the_library_too(head, as_files, tmp_path):
    colour, tof = cameras = HEADS[head]
    if as_files:
        cameras = saved(tmp_path, "rgb.yaml", colour), saved(tmp_path, "tof.yaml", tof)
    pipeline = Pipeline.for_rig(*cameras, IDENTITY, Blocky(), load_settings(["ifm_o3r"]))
    assert_flat_and_straight(pipeline.process(seen_by(colour), wall(tof)))


def test_a_chequerboard_calibration_keeps_its_direction_under_the_preset(tmp_path):
    own = replace(TOF, lens=Lens.named("plumb_bob", np.array([-0.272, 0.0566, 0, 0, -0.0045])))
    chosen = settings("ifm_o3r").updated({"tof.calibration": str(saved(tmp_path, "tof.yaml", own))})
    assert Pipeline(chosen, Blocky()).stream.prepare(frame_of(*HEADS["plumb_bob"])).tof.camera == own


def test_without_the_setting_an_ifms_lens_is_read_rightly_and_named():
    warnings = []
    pipeline = Pipeline(settings().updated({"tof.radial": True}), Blocky(), warnings.append)
    assert_flat_and_straight(pipeline(frame_of(*HEADS["plumb_bob"])))
    assert [warning.rpartition("; ")[2] for warning in warnings] == [
        f"set {camera}.distortion to pixel_to_ray" for camera in ("rgb", "tof")
    ]


def as_librealsense_projects(camera, x, y):
    """Its inverse Brown-Conrady model, whose tangential part comes after the radial one."""
    (k1, k2, p1, p2, k3), r2 = camera.lens.coefficients[:5], x * x + y * y
    x, y = (each * np.polyval([k3, k2, k1, 1], r2) for each in (x, y))
    x, y = x + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return x * camera.fx + camera.cx, y * camera.fy + camera.cy


@pytest.mark.parametrize("model", ["plumb_bob", "Inverse Brown Conrady"], ids=["realsense-ros", "a bag of the SDK"])
def test_a_d405s_colour_is_undistorted(model):
    colour = D405.resized(256, 144)
    ramps = np.dstack([colour.pixels, np.zeros(colour.shape)]).astype(np.uint8)
    frame = replace(frame_of(colour, Camera.from_fov(32, 18, 87)), rgb=PLAIN.image(PLAIN.header(10**9, "c"), ramps))
    frame.rgb_info.distortion_model = model
    scene = Pipeline(settings("realsense_d405"), Blocky()).stream.prepare(frame)
    places = np.dstack(as_librealsense_projects(colour, *scene.view.camera.rays))
    assert np.abs(scene.view.rgb[..., :2] - places)[2:-2, 2:-2].max() < 0.6
    assert np.abs(np.dstack(scene.colour.calibration.raw.project(*scene.view.camera.rays)) - places).max() < 0.03


def test_an_older_drivers_name_for_it_brings_no_advice_to_skip_that():
    assert not topic_warning("rgb", "/camera/color/image_rect_raw", PLAIN.camera_info(None, D405), RgbSettings())
