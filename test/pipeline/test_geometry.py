"""Registration, on scenes whose right answer is known. The model is a stand-in, so the errors are the pipeline's."""

from dataclasses import replace

import encoders
import numpy as np
import pytest
from analytic import AWKWARD, BARREL, BOX, COLOUR, WALL, Blocky, Panel, Setup, assert_matches_scene, rays_of, rolled

from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.lens import Lens
from adads_ros.geometry.transforms import TransformTree
from adads_ros.pipeline.process import Pipeline
from adads_ros.settings import Settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TOF = Camera.from_fov(80, 60, 55)
FISHEYE = Lens((0.05, -0.01, 0.0, 0.0), fisheye=True)
SETUPS = {
    "awkward": AWKWARD,
    "on its side": Setup(tof=TOF, pose=rolled(90, x=0.05)),
    "upside down": Setup(tof=TOF, pose=rolled(180, y=0.05)),
    "turned aside": Setup(tof=TOF.resized(120, 90), pose=(0.04, 0, 0, 0, 0.1, 0, 0.995)),
    "wider, fisheye": Setup(
        tof=replace(Camera.from_fov(120, 100, 90), lens=FISHEYE), pose=rolled(5, 0.03), radial=True
    ),
    "denser than colour": Setup(tof=Camera.from_fov(512, 424, 60), pose=rolled(0, x=-0.05)),
    "distorted colour": Setup(tof=TOF, pose=rolled(0, x=0.03), colour=replace(COLOUR, lens=BARREL)),
}


def pipeline(setup, **changes):
    return Pipeline(Settings().updated({**setup.parameters(), **changes}), Blocky())


@pytest.mark.parametrize("name", SETUPS)
def test_depth_lands_where_the_colour_camera_sees_it(name):
    setup = SETUPS[name]
    assert_matches_scene(pipeline(setup)(setup.frame()).depth, setup, edge_px=8 if setup is AWKWARD else 5)


def test_colour_is_rectified_to_match_the_depth():
    setup = SETUPS["distorted colour"]
    rgb = pipeline(setup).stream.prepare(setup.frame()).view.rgb
    assert np.mean(np.abs(rgb.astype(int) - replace(setup, colour=COLOUR).rgb()).max(axis=-1) > 40) < 0.004


def test_a_near_object_casts_a_shadow_and_leaves_no_ghost_or_blend():
    setup = Setup(panels=(WALL, replace(BOX, distance=0.8)), tof=TOF, pose=rolled(10, x=0.12))
    grid = pipeline(setup).stream.prepare(setup.frame()).grid
    measured = grid.depth[np.isfinite(grid.depth)]
    assert (np.isclose(measured, 0.8, rtol=1e-3) | np.isclose(measured, 3, rtol=1e-3)).all()
    cells = replace(setup, colour=COLOUR.cropped(grid.window).resized(*grid.depth.shape[::-1]))
    assert np.mean(np.abs(grid.depth - cells.truth()) > 0.1) < 0.01
    row = grid.depth[len(grid.depth) // 2]
    left_edge = np.flatnonzero(row < 1)[0]
    assert np.isnan(row[left_edge - 6 : left_edge - 1]).all()


@pytest.mark.parametrize("roll", [0, 90])
@pytest.mark.parametrize("left_m", np.linspace(-0.26, -0.25, 5))
def test_a_mixed_pixel_leaves_no_ghost_in_the_shadow(left_m, roll):
    box = Panel(0.8, x=(left_m, 0.15))
    setup = Setup(panels=(WALL, box), tof=TOF, pose=rolled(roll, x=0.12), mixed=True)
    grid = pipeline(setup).stream.prepare(setup.frame()).grid
    row = grid.depth[len(grid.depth) // 2]
    assert np.count_nonzero(row < 2.8) > 25
    assert (np.diff(np.flatnonzero(row < 2.8)) == 1).all()


def test_a_floor_at_a_grazing_angle_is_not_taken_for_mixed_pixels():
    floor = Panel(0.1, normal=(0.0, 1.0, 0.0))
    setup = Setup(panels=(WALL, floor), tof=TOF, pose=rolled(0, x=0.12))
    depth = pipeline(setup).stream.prepare(setup.frame()).grid.depth
    assert np.isfinite(depth[:, depth.shape[1] // 2]).all()


def test_the_model_gets_the_sensors_own_density():
    setup = Setup(tof=Camera.from_fov(8, 8, 40), pose=rolled(0, x=0.002))
    scene = pipeline(setup).stream.prepare(setup.frame())
    assert scene.grid.depth.shape == (8, 8)
    assert scene.grid_rgb.shape[1] == pytest.approx(2 * COLOUR.fx * np.tan(np.radians(20)), abs=2)


def test_depth_that_the_driver_enlarged_is_reduced_again():
    setup = Setup()
    frame = setup.frame(readings=np.kron(setup.readings(), np.ones((8, 8), np.float32)))
    scene = pipeline(setup, **{"tof.registered": True, "tof.enlargement": 8}).stream.prepare(
        replace(frame, tof_info=None)
    )
    np.testing.assert_array_equal(scene.grid.depth, setup.readings())


@pytest.mark.parametrize("registered", [False, True])
def test_radial_range_becomes_z(registered):
    setup = Setup(panels=(WALL,), radial=True)
    depth = pipeline(setup, **{"tof.registered": registered})(setup.frame()).depth
    np.testing.assert_allclose(depth, 3, rtol=1e-3)


def test_small_holes_are_filled_with_more_doubt_and_large_ones_are_not():
    setup = Setup(panels=(WALL,), tof=Camera.from_fov(80, 60, 65))
    readings = setup.readings()
    readings[10:12, 10:12] = readings[30:50, 40:70] = 0
    result = pipeline(setup, **{"tof.accuracy": 0})(setup.frame(readings=readings))
    assert result.depth[44, 44] == pytest.approx(3)
    assert result.uncertainty[44, 44] > 3 * result.uncertainty[100, 44]
    assert np.isnan(result.depth[136:184, 176:264]).all()
    np.testing.assert_array_equal(np.isnan(result.depth), np.isnan(result.uncertainty))


def test_output_scale_shrinks_the_image_with_its_camera():
    result = pipeline(AWKWARD, **{"output.scale": 0.5})(AWKWARD.frame())
    assert result.scene.view.camera == AWKWARD.colour.resized(320, 240)
    assert_matches_scene(result.depth, replace(AWKWARD, colour=result.scene.view.camera), edge_px=5)


def test_extrinsics_come_from_tf_and_are_never_assumed():
    setup = SETUPS["on its side"]
    from_tf = pipeline(setup, **{"tof.pose": []})
    with pytest.raises(AdadsError, match="no extrinsics from 'tof' to 'colour'"):
        from_tf(setup.frame())
    tree = TransformTree().updated(encoders.tf_message(("colour", "tof", setup.pose)))
    np.testing.assert_array_equal(
        from_tf(replace(setup.frame(), transforms=tree)).depth, pipeline(setup)(setup.frame()).depth
    )


def test_equal_frame_ids_mean_identity_but_not_a_shared_field_of_view():
    setup = Setup(tof=TOF)
    frame = setup.frame()
    frame.tof.header.frame_id = "colour"
    assert_matches_scene(pipeline(setup, **{"tof.pose": []})(frame).depth, setup, edge_px=4)
    with pytest.raises(AdadsError, match="no CameraInfo on tof/camera_info"):
        pipeline(setup)(replace(frame, tof_info=None))


def test_a_changed_camera_info_applies_to_the_next_frame():
    running = pipeline(Setup())
    for setup in (Setup(), Setup(tof=Camera.from_fov(40, 30, 45))):
        assert_matches_scene(running(setup.frame()).depth, setup, edge_px=6)


def test_a_calibration_file_stands_in_for_camera_info(tmp_path):
    setup = Setup(tof=TOF)
    (path := tmp_path / "tof.yaml").write_text(f"camera_matrix: {TOF.matrix.ravel().tolist()}")
    depth = pipeline(setup, **{"tof.calibration": str(path)})(replace(setup.frame(), tof_info=None)).depth
    np.testing.assert_array_equal(depth, pipeline(setup)(setup.frame()).depth)


def test_an_organised_cloud_gives_the_depth_images_answer_only_in_the_optical_frame():
    setup = SETUPS["on its side"]
    points = rays_of(setup.tof) * setup.readings()[..., None]
    depth = pipeline(setup)(replace(setup.frame(), tof=encoders.cloud(points))).depth
    np.testing.assert_array_equal(depth, pipeline(setup)(setup.frame()).depth)
    with pytest.raises(AdadsError, match="optical frame"):
        pipeline(setup)(replace(setup.frame(), tof=encoders.cloud(points[..., [2, 0, 1]])))


def test_a_cloud_that_states_its_width_as_its_height_is_read_and_a_transposed_one_is_not():
    setup = Setup()
    points = rays_of(setup.tof) * setup.readings()[..., None]
    depth = pipeline(setup)(replace(setup.frame(), tof=encoders.cloud(points.reshape(40, 30, 3)))).depth
    np.testing.assert_array_equal(depth, pipeline(setup)(setup.frame()).depth)
    with pytest.raises(AdadsError, match="does not match its calibration"):
        pipeline(setup)(replace(setup.frame(), tof=encoders.cloud(points.transpose(1, 0, 2))))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"tof.pose": [0, 0, 0, 0, 1, 0, 0]}, "do not overlap"), ({"tof.pose": [50, 0, 0, 0, 0, 0, 1]}, "view")],
)
def test_a_tof_that_looks_elsewhere_gives_no_depth(changes, cause):
    setup = Setup(panels=(Panel(1.0),))
    with pytest.raises(AdadsError, match=cause):
        pipeline(setup, **changes)(setup.frame())


def test_the_overlay_draws_edges_on_the_outline_and_dims_what_is_unmeasured():
    from adads_ros.pipeline.previews import overlay

    scene = pipeline(AWKWARD).stream.prepare(AWKWARD.frame())
    picture = overlay(scene.view.rgb, scene.grid)
    rows, columns = np.nonzero((picture == (0, 255, 0)).all(axis=-1))
    box_rows, box_columns = np.nonzero(AWKWARD.truth() < 2)
    np.testing.assert_allclose([rows.min(), columns.max()], [box_rows.min(), box_columns.max()], atol=8)
    assert (tuple(picture[0, 0]), tuple(picture[350, 320])) == ((85, 85, 80), WALL.colour)
