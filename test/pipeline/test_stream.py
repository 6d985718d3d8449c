"""What one rig's stream keeps, what it refuses, and the library's way in."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from analytic import (
    AWKWARD,
    BARREL,
    BOX,
    COLOUR,
    PLAIN,
    WALL,
    Blocky,
    Panel,
    Setup,
    edge_offsets_px,
    rolled,
    rotation_of,
    trace,
)

from adads_ros import Camera, Pipeline, Settings, Upsampler
from adads_ros.errors import AdadsError
from adads_ros.geometry.lens import Lens
from adads_ros.pipeline.outputs import Outputs

NARROW = Camera.from_fov(32, 24, 35)


class Watched(Blocky):
    def __init__(self):
        self.inputs = []

    def __call__(self, rgb, depth):
        self.inputs.append((rgb, depth))
        return super().__call__(rgb, depth)


def pipeline(setup, model=None, warnings=None, **changes):
    settings = Settings().updated({**setup.parameters(), **changes})
    return Pipeline(settings, model or Blocky(), None if warnings is None else warnings.append)


def test_the_model_reads_the_sensors_own_cells_at_the_colour_images_density():
    setup, model = replace(AWKWARD, radial=False, tof=Camera.from_fov(80, 60, 40)), Watched()
    pipeline(setup, model)(setup.frame())
    ((guide, cells),) = model.inputs
    np.testing.assert_array_equal(cells, setup.readings())
    assert guide.shape[1] / 80 == pytest.approx(setup.colour.fx / setup.tof.fx, rel=0.01)


@pytest.mark.parametrize("pose", [rolled(0, x=0.07), rolled(20, y=0.07, z=0.02)])
def test_a_rig_has_one_input_size_however_near_the_scene_is(pose):
    model = Watched()
    running = pipeline(Setup(tof=NARROW, pose=pose), model)
    for distance_m in (2, 1, 0.7, 0.45, 0.3):
        setup = Setup(panels=(Panel(distance_m),), tof=NARROW, pose=pose)
        answered = np.isfinite(running(setup.frame()).depth)
        assert np.mean(answered[setup.in_view()]) > 0.95
    assert len({(guide.shape, cells.shape) for guide, cells in model.inputs}) == 1


@pytest.mark.parametrize(
    "pose", [rolled(0, x=0.1), rolled(0, x=-0.1), rolled(90, y=0.08), rolled(30, 0.06, 0.06, 0.03)]
)
def test_the_guide_shows_a_near_thing_once_and_where_the_tof_has_it(pose):
    setup, model = Setup((WALL, replace(BOX, distance=0.7)), Camera.from_fov(64, 48, 60), pose), Watched()
    running = pipeline(setup, model)
    rig = running(setup.frame()).scene.pair.rig
    is_box = trace(setup.panels, rig.guide, pose)[0] < 2
    assert np.count_nonzero((model.inputs[0][0] == BOX.colour).all(2) != is_box) < 0.03 * is_box.sum()


@pytest.mark.parametrize("x_m", [0.1, -0.1])
def test_an_occlusion_shadow_is_filled_from_the_background_and_doubted(x_m):
    setup = Setup((WALL, replace(BOX, distance=0.7)), Camera.from_fov(80, 60, 80), rolled(0, x=x_m), mixed=True)
    result, truth = pipeline(setup)(setup.frame()), setup.truth()
    box = np.flatnonzero(truth[110] < 2)
    shadow = np.s_[90:130, box[0] - 22 : box[0] - 8] if x_m > 0 else np.s_[90:130, box[-1] + 8 : box[-1] + 22]
    np.testing.assert_allclose(result.depth[shadow], 3, rtol=0.01)
    assert (result.uncertainty[shadow] > 5 * result.uncertainty[20, 160]).all()
    assert np.isnan(result.filtered[shadow]).all()


def test_false_returns_beside_an_edge_do_not_spread_over_its_shadow():
    setup = Setup((WALL, replace(BOX, distance=0.7)), Camera.from_fov(240, 180, 65), rolled(0, x=0.1))
    readings = setup.readings()
    readings[60:100:8, np.flatnonzero(readings[80] < 2)[0] - 4] = 9
    assert np.count_nonzero(pipeline(setup)(setup.frame(readings=readings)).depth > 4) < 100


@pytest.mark.parametrize("y_m", [0.11, -0.14])
def test_a_floor_is_no_shadow_although_one_camera_is_much_nearer_to_it(y_m):
    setup = Setup((WALL, Panel(0.2, normal=(0.0, 1.0, 0.0))), Camera.from_fov(320, 240, 65), rolled(0, y=y_m))
    result, floor = pipeline(setup)(setup.frame()), np.s_[160:190, 20:300]
    assert np.mean(np.abs(result.filtered[floor] / setup.truth()[floor] - 1) < 0.05) > 0.9


def test_each_stream_keeps_its_own_geometry_through_other_streams_and_changes_that_do_not_concern_it():
    setups = [replace(AWKWARD, colour=COLOUR.resized(width, width * 3 // 4)) for width in (160, 240, 320)]
    streams = [(pipeline(setup), setup.frame()) for setup in setups]
    rigs = [running.stream.prepare(frame).pair.rig for running, frame in streams]
    for (running, frame), rig in zip(streams, rigs, strict=True):
        running.settings = running.settings.updated({"cloud.stride": 2, "tof.max_range_m": 9})
        assert running.stream.prepare(frame).pair.rig is rig
        running.settings = running.settings.updated({"tof.pose": rolled(5)})
        assert running.stream.prepare(frame).pair.rig is not rig


def test_a_refused_change_changes_nothing():
    running = pipeline(Setup())
    before = running.settings
    with pytest.raises(OSError, match="absent"):
        running.settings = before.updated({"cloud.stride": 2, "tof.calibration": "absent.yaml"})
    assert running.settings is before


@pytest.mark.parametrize("rectified", [False, True])
def test_registered_depth_is_undistorted_once(rectified):
    lens = replace(COLOUR, lens=Lens((-0.35, 0.1, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)))
    setup = Setup((WALL, replace(BOX, x=(0.3, 0.62), y=(0.1, 0.45))), COLOUR if rectified else lens, colour=lens)
    result = pipeline(setup, **{"tof.registered": True, "tof.rectified": rectified})(setup.frame())
    assert edge_offsets_px(result.depth, setup.truth()).max() <= 2


@pytest.mark.parametrize("camera", ["tof", "colour"])
def test_frames_of_a_new_size_wait_for_their_camera_info(camera):
    whole = Setup(tof=Camera.from_fov(20, 15, 65))
    old = getattr(whole, camera)
    cropped = replace(whole, **{camera: Camera.from_fov(old.width * 3 // 5, old.height * 3 // 5, 42)})
    running, first, info = pipeline(whole), whole.frame(), "tof_info" if camera == "tof" else "rgb_info"
    running(first)
    for stamp in (2 * 10**9, 3 * 10**9):
        with pytest.raises(AdadsError, match=r"has changed from \d+x\d+ to \d+x\d+: waiting for its new CameraInfo"):
            running(replace(cropped.frame(stamp_ns=stamp), **{info: getattr(first, info)}))
    np.testing.assert_array_equal(running(cropped.frame()).depth, pipeline(cropped)(cropped.frame()).depth)


def test_a_camera_info_that_is_repeated_after_the_change_confirms_a_scaled_copy():
    whole, running = Setup(), pipeline(Setup())
    running(whole.frame())
    halved = replace(whole, tof=whole.tof.resized(20, 15)).frame(stamp_ns=2 * 10**9)
    assert running(replace(halved, tof_info=PLAIN.camera_info(halved.tof.header, whole.tof))).valid_fraction == 1


def test_a_shared_frame_id_is_doubted_where_the_cameras_differ():
    def run(setup, frame_id):
        frame, warnings = setup.frame(), []
        frame.rgb.header.frame_id = frame.tof.header.frame_id = frame_id
        running = pipeline(setup, warnings=warnings, **{"tof.pose": []})
        running(frame), running(frame)
        return warnings

    assert run(Setup(), "") == run(Setup(), "camera") == []
    (warning,) = run(Setup(tof=NARROW), "camera")
    assert "share the frame id 'camera'" in warning
    with pytest.raises(AdadsError, match="no extrinsics"):
        run(Setup(tof=NARROW), "")


@pytest.mark.parametrize("shape", [(1, 80), (60, 1)])
@pytest.mark.parametrize("registered", [False, True])
def test_one_row_of_depth_is_refused(shape, registered):
    setup = Setup(tof=COLOUR.resized(*shape[::-1]))
    with pytest.raises(AdadsError, match="at least two rows"):
        pipeline(setup, **{"tof.registered": registered})(setup.frame())


def test_the_uncertainty_includes_the_sensors_accuracy_and_the_cloud_does_not_suffer():
    setup = Setup(panels=(WALL,))
    exact, biased = (pipeline(setup, **{"tof.accuracy": share})(setup.frame()) for share in (0, 0.07))
    np.testing.assert_allclose(biased.uncertainty, np.hypot(exact.uncertainty, 0.07 * 3), rtol=1e-4)
    np.testing.assert_array_equal(biased.cloud, exact.cloud)


def write_calibration(path, camera):
    keys = {"camera_matrix": camera.matrix.ravel().tolist(), "distortion_coefficients": list(camera.lens.coefficients)}
    path.write_text(yaml.safe_dump({"image_width": camera.width, "image_height": camera.height, **keys}))
    return path


def test_arrays_give_what_messages_give_however_the_rig_is_described(tmp_path):
    setup = replace(AWKWARD, colour=replace(COLOUR, lens=BARREL))
    expected, radial = pipeline(setup)(setup.frame()), Settings().updated({"tof.radial": True})
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation_of(setup.pose), setup.pose[:3]
    files = [write_calibration(tmp_path / name, camera) for name, camera in (("c", setup.colour), ("t", setup.tof))]
    cameras = [
        Camera.from_matrix(*each.size, each.matrix, each.lens.coefficients) for each in (setup.colour, setup.tof)
    ]
    for rig in ((*files, setup.pose), (*cameras, matrix)):
        result = Pipeline.for_rig(*rig, Blocky(), radial).process(setup.rgb(), setup.readings())
        np.testing.assert_allclose(result.depth, expected.depth, rtol=1e-5)
        np.testing.assert_allclose(result.cloud["x"], expected.cloud["x"], atol=1e-5)


@pytest.mark.parametrize(
    ("pose", "rgb", "depth", "cause"),
    [
        (None, None, None, "no extrinsics"),
        ([0, 0, 0], None, None, "7 numbers"),
        (2 * np.eye(4), None, None, "not a rotation"),
        (rolled(0), np.zeros((240, 320, 3)), None, "uint8"),
        (rolled(0), None, np.ones((30, 40, 1)), "shape"),
        (rolled(0), None, np.ones((30, 30)), "not a scaled copy"),
    ],
)
def test_the_librarys_mistakes_are_named(pose, rgb, depth, cause):
    setup = Setup()
    with pytest.raises(AdadsError, match=cause):
        Pipeline.for_rig(setup.colour, setup.tof, pose, Blocky()).process(
            setup.rgb() if rgb is None else rgb, setup.readings() if depth is None else depth
        )


def test_a_rig_files_pose_is_used_or_refused_and_never_dropped(tmp_path):
    setup, rig_file = Setup(tof=Camera.from_fov(8, 8, 45), pose=rolled(0, x=0.05)), tmp_path / "rig.yaml"
    rig_file.write_text(yaml.safe_dump({"tof": {"pose": [float(each) for each in setup.pose]}}), encoding="utf-8")
    with pytest.raises(AdadsError, match="nothing describes the ToF"):
        Pipeline.for_rig(setup.colour, None, None, Blocky(), ["vl53l5cx", rig_file])
    rig = Pipeline.for_rig(setup.colour, None, None, Blocky(), ["vl53l5cx", rig_file, {"tof.fov_deg": 45}])
    expected = Pipeline.for_rig(setup.colour, setup.tof, setup.pose, Blocky(), "vl53l5cx")
    np.testing.assert_array_equal(*(each.process(setup.rgb(), setup.readings()).depth for each in (rig, expected)))


def test_the_readmes_lines_run(tmp_path, monkeypatch):
    setup = Setup(pose=rolled(0, x=0.05), mixed=True)
    monkeypatch.chdir(tmp_path)
    write_calibration(tmp_path / "rgb.yaml", setup.colour), write_calibration(tmp_path / "tof.yaml", setup.tof)
    names = {"rgb": setup.rgb(), "depth": np.rint(1000 * setup.readings()).astype(np.uint16)}
    exec(re.search("```python\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text("utf-8"), re.S)[1], names)
    assert np.nanmean(np.abs(names["result"].depth / setup.truth() - 1) < 0.03) > 0.9
    assert len(names["result"].cloud) > 4000


def test_status_names_a_weights_file(tmp_path):
    from adads_ros.model.weights import Weights

    Weights.read("compact").write(path := tmp_path / "mine.safetensors")
    running = pipeline(Setup(), Upsampler.load(path, backend="torch"))
    assert Outputs(PLAIN).status(running(Setup().frame()), latency_s=0, dropped_frames=0).model == str(path)
