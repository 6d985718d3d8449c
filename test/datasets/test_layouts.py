"""Each published layout, generated, and the message for a wrong one."""

import numpy as np
import pytest
from frame_folders import block_means, save, scene, write_folder

from adads_ros.cli.commands.eval import DATASETS
from adads_ros.datasets import hypersim
from adads_ros.datasets.layouts import LAYOUTS, open_dataset, training_split
from adads_ros.errors import AdadsError

h5py = pytest.importorskip("h5py", reason="the eval extra is not installed")
scipy_io = pytest.importorskip("scipy.io", reason="the eval extra is not installed")

RGB, TRUTH = scene()
TOF = block_means(TRUTH, 4)


def opened(root, layout):
    name, entries = open_dataset(root)
    assert name == layout
    return [entry.name for entry in entries], entries[0].read()


def assert_is_the_scene(frame):
    np.testing.assert_allclose(frame.truth, TRUTH, atol=1e-3)
    assert frame.truth.dtype == np.float32 and np.abs(frame.rgb.astype(int) - RGB).mean() < 4


def write_hypersim(root, scene_name, number, distance):
    images = root / scene_name / "images"
    save(images / "scene_cam_01_final_preview" / f"frame.{number:04}.tonemap.jpg", RGB)
    (images / "scene_cam_01_geometry_hdf5").mkdir(exist_ok=True)
    path = images / "scene_cam_01_geometry_hdf5" / f"frame.{number:04}.depth_meters.hdf5"
    with h5py.File(path, "w") as file:
        file["dataset"] = distance.astype(np.float16)
    return path


def distance_to_wall(focal_px, cx=31.5, cy=23.5):
    y, x = np.mgrid[:48, :64]
    return 2 * np.sqrt(1 + ((x - cx) / focal_px) ** 2 + ((y - cy) / focal_px) ** 2)


def test_a_plain_folder_in_frame_order_with_holes_and_npy_metres(tmp_path):
    write_folder(tmp_path, 11, tof=lambda truth: np.where(np.eye(12, 16), np.nan, block_means(truth, 4)))
    (tmp_path / "0_gt.png").unlink()
    np.save(tmp_path / "0_gt.npy", TRUTH)
    (tmp_path / "._0_rgb.png").write_bytes(b"left by a file manager")
    names, frame = opened(tmp_path, "folder")
    assert names == [str(number) for number in range(11)]
    assert_is_the_scene(frame)
    np.testing.assert_allclose(frame.tof, np.where(np.eye(12, 16), np.nan, TOF), atol=1e-3)
    assert [[entry.name for entry in part] for part in training_split(tmp_path)] == [names[:10], ["10"]]


def test_rgbdd_takes_only_test_frames_and_is_never_trained_on(tmp_path):
    for category, split in (("models", "test"), ("models", "train"), ("plants", "test")):
        for name, pixels in (("RGB.jpg", RGB), ("HR_gt.png", TRUTH), ("LR_fill_depth.png", TOF)):
            save(tmp_path / category / f"{category}_{split}" / "a1" / f"a1_{name}", pixels)
    names, frame = opened(tmp_path, "rgbdd")
    assert names == ["models/a1", "plants/a1"] and frame.tof.shape == (12, 16)
    assert_is_the_scene(frame)
    with pytest.raises(AdadsError, match="holds no frames"):
        training_split(tmp_path)


@pytest.mark.parametrize("top", ["TOFDC_split", ""])
def test_tofdsr_scores_its_own_range_inside_a_border(tmp_path, top):
    truth = TRUTH.copy()
    truth[20, 20:22] = 0.05, 5.5
    files = {"RGB/7_rgb_crop.png": RGB, "GT/7_tgv_gt_crop.png": truth, "LR_Filled/7_depth_crop_fill.png": TOF}
    for name, pixels in files.items():
        save(tmp_path / top / "Test" / name, pixels)
    line = ", ".join(f'"TOFDC_split/Test/{name}"' for name in files)
    (tmp_path / "TOFDSR_Test.txt").write_bytes(f"{line},\r\n,,,\r\n\r\n".encode("utf-8-sig"))
    names, frame = opened(tmp_path, "tofdsr")
    assert names == ["7"] and np.isfinite(frame.truth).sum() == (48 - 12) * (64 - 12) - 2
    np.testing.assert_allclose(frame.fuller_truth, truth, atol=1e-3)
    (tmp_path / "TOFDSR_Test.txt").write_text("\n")
    with pytest.raises(AdadsError, match=r"TOFDSR_Test\.txt is empty"):
        opened(tmp_path, "tofdsr")
    (tmp_path / "TOFDSR_Test.txt").write_text("one.png two.png")
    with pytest.raises(AdadsError, match=r"has the line 'one\.png two\.png'.*rgb,gt,lr"):
        open_dataset(tmp_path)


def test_nyu_is_transposed_counted_from_one_and_scored_on_raw_depth(tmp_path):
    raw = np.where(np.eye(48, 64), 0, TRUTH)
    with h5py.File(tmp_path / "nyu_depth_v2_labeled.mat", "w") as file:
        for key, pixels in (("images", RGB), ("rawDepths", raw), ("depths", TRUTH)):
            file[key] = np.stack([0 * pixels.T, pixels.T, 0 * pixels.T])
    with pytest.raises(AdadsError, match=r"splits\.mat is missing"):
        open_dataset(tmp_path)
    (tmp_path / "splits.mat").write_text("<html>")
    with pytest.raises(AdadsError, match="is not NYUv2's split"):
        open_dataset(tmp_path)
    scipy_io.savemat(tmp_path / "splits.mat", {"testNdxs": np.array([[2], [3]], np.uint16)})
    names, frame = opened(tmp_path, "nyu")
    assert names == ["0002", "0003"] and np.array_equal(frame.rgb, RGB) and np.array_equal(frame.fuller_truth, TRUTH)
    assert np.array_equal(np.isnan(frame.truth), np.eye(48, 64))


def test_scannet_gives_500_even_frames_at_the_depths_size(tmp_path):
    for scene_name, count in (("scene0707_00", 600), ("scene0708_00", 399)):
        for kind, suffix in (("color", "jpg"), ("depth", "png")):
            (tmp_path / scene_name / kind).mkdir(parents=True)
            for number in range(count):
                (tmp_path / scene_name / kind / f"{number}.{suffix}").touch()
    save(tmp_path / "scene0707_00/color/0.jpg", RGB.repeat(2, 0).repeat(2, 1))
    save(tmp_path / "scene0707_00/depth/0.png", TRUTH)
    names, frame = opened(tmp_path, "scannet")
    assert names == [f"scene0707_00/{n}" for n in range(0, 600, 2)] + [f"scene0708_00/{n}" for n in range(0, 399, 2)]
    assert_is_the_scene(frame)


def test_hypersims_distance_along_the_ray_becomes_z(tmp_path, caplog):
    distance = distance_to_wall(886.81 / 16)
    distance[0, :2] = np.nan, 300
    path = write_hypersim(tmp_path, "ai_001_002", 7, distance)
    names, frame = opened(tmp_path, "hypersim")
    assert names == ["ai_001_002/cam_01/0007"] and np.isnan(frame.truth[0, :2]).all()
    np.testing.assert_allclose(frame.truth[1:], 2, atol=0.002)
    assert "published split is not used" in caplog.text and "nominal 60-degree camera" in caplog.text
    path.write_bytes(b"cut")
    with pytest.raises(AdadsError, match="is not Hypersim's depth"):
        opened(tmp_path, "hypersim")


def test_hypersims_own_cameras_and_split_are_used(tmp_path):
    for number in range(4):
        write_hypersim(tmp_path, "ai_001_002", number, distance_to_wall(32, cy=23.5 + 8))
    columns = ",".join(f"M_cam_from_uv_{row}{column}" for row in range(3) for column in range(3))
    (tmp_path / hypersim.CAMERAS).write_text(f"scene_name,{columns}\nai_001_002,1,0,0,0,0.75,0.25,0,0,-1\n")
    rows = "".join(
        f"ai_001_002,cam_01,{number},{split}\r\n" for number, split in enumerate([" Train ", "val", "test", ""])
    )
    (tmp_path / hypersim.SPLITS).write_text(
        f"scene_name,camera_name,frame_id,split_partition_name\r\n{rows}", "utf-8-sig"
    )
    names, frame = opened(tmp_path, "hypersim")
    np.testing.assert_allclose(frame.truth, 2, atol=0.002)
    parts = [[entry.name for entry in part] for part in training_split(tmp_path)]
    assert [*parts, names] == [[f"ai_001_002/cam_01/000{number}"] for number in range(3)]
    (tmp_path / hypersim.SPLITS).write_text("scene_name,camera_name,frame_id,split_partition_name\n")
    with pytest.raises(AdadsError, match="no frame of the `train` split"):
        training_split(tmp_path)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        (hypersim.SPLITS, "ai_001_002,cam_01,0,tset", "puts frame '0' of ai_001_002 in 'tset'"),
        (hypersim.SPLITS, "ai_001_002,cam_01,0.5,test", "puts frame '0.5'"),
        (hypersim.SPLITS, "ai_001_002,cam_01,0,t\xe9st", "not comma-separated text in UTF-8"),
        (hypersim.CAMERAS, "ai_001_003,1,0,0,0,1,0,0,0,-1", "nine numbers for ai_001_002, and has no row"),
        (hypersim.CAMERAS, "ai_001_002,nan,0,0,0,1,0,0,0,-1", "nine numbers for ai_001_002"),
        (hypersim.CAMERAS, "ai_001_002,1,0,0", "nine numbers for ai_001_002"),
    ],
)
def test_a_wrong_cell_in_hypersims_tables_is_named(tmp_path, name, rows, message):
    write_hypersim(tmp_path, "ai_001_002", 0, TRUTH)
    matrix = [f"M_cam_from_uv_{row}{column}" for row in range(3) for column in range(3)]
    columns = matrix if name == hypersim.CAMERAS else ["camera_name", "frame_id", "split_partition_name"]
    (tmp_path / name).write_text(f"Scene_Name, {', '.join(columns)}\n{rows}\n", "latin-1")
    with pytest.raises(AdadsError, match=message):
        open_dataset(tmp_path)


def test_the_real_hypersim_sample_has_flat_planes_only_as_z(shared_data):
    """On a plane, inverse z is the mean of its values 64 pixels to the left and right. Inverse distance is not."""

    def flat_share(depth):
        return np.mean(abs(depth[:, 64:-64] * (1 / depth[:, :-128] + 1 / depth[:, 128:]) - 2) < 0.001)

    z = open_dataset(shared_data / "hypersim")[1][1].read().truth
    y, x = np.mgrid[:768, :1024]
    distance = z * np.sqrt(1 + ((x - 511.5) ** 2 + (y - 383.5) ** 2) / 886.81**2)
    assert flat_share(z) > 0.3 and flat_share(distance) < 0.02


@pytest.mark.parametrize("layout", DATASETS)
def test_a_wrong_layout_is_shown_the_right_one(tmp_path, layout):
    assert set(DATASETS) == set(LAYOUTS)
    for names in ([layout], list(LAYOUTS)):
        with pytest.raises(AdadsError) as error:
            open_dataset(tmp_path, names)
        assert LAYOUTS[layout].expected in str(error.value)


def test_frames_that_cannot_be_used_are_named(tmp_path):
    write_folder(tmp_path, 1)
    with pytest.raises(AdadsError, match="needs two"):
        training_split(tmp_path)
    save(tmp_path / "0_lr.png", np.ones((50, 8)))
    with pytest.raises(AdadsError, match="0: the ToF frame is larger"):
        opened(tmp_path, "folder")
    save(tmp_path / "0_gt.png", TOF)
    with pytest.raises(AdadsError, match="0: the truth is 16x12, but the colour image is 64x48"):
        opened(tmp_path, "folder")
    save(tmp_path / "1_rgb.jpg", RGB)
    with pytest.raises(AdadsError, match=r"1_gt\.png is missing\. Expected <id>_rgb"):
        open_dataset(tmp_path)
    save(tmp_path / "1_rgb.png", RGB)
    with pytest.raises(AdadsError, match="keep one"):
        open_dataset(tmp_path)
