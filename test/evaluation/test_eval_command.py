"""`adads eval` on data sets."""

import json

import cv2
import numpy as np
import pytest
from frame_folders import block_means, save, scene, write_compact, write_folder
from PIL import Image

from adads_ros import Upsampler
from adads_ros.cli.main import main
from adads_ros.evaluation.baselines import bicubic

pytest.importorskip("scipy", reason="the eval extra is not installed")
pytestmark = pytest.mark.skipif(not hasattr(cv2, "ximgproc"), reason="OpenCV has no contrib modules")


@pytest.fixture(autouse=True)
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_compact(tmp_path / "model.safetensors")
    write_compact(tmp_path / "c.safetensors", variant="c")
    return write_folder(tmp_path / "frames")


def evaluate(arguments):
    return main(["eval", "-pmodel:=model.safetensors", "-pbackend:=torch", *arguments.split()])


@pytest.fixture
def reports(tmp_path):
    def run(arguments):
        assert evaluate(f"{arguments} --json scores.json") == 0
        return json.loads((tmp_path / "scores.json").read_text())["reports"]

    return run


def test_figures_are_the_models_own_errors_on_valid_pixels(tmp_path, reports, capsys):
    rgb, truth = scene()
    low, truth[:9] = block_means(truth, 8).round(3), np.nan
    for name, pixels in (("rgb", rgb), ("gt", truth), ("lr", low)):
        save(tmp_path / "real" / f"a_{name}.png", pixels)
    [report] = reports("real --report page.html")
    depth = Upsampler.load("model.safetensors", backend="torch")(rgb, low).depth
    assert report["facts"]["protocol"] == "tof"
    assert report["figures"]["rmse_m"] == pytest.approx(np.sqrt(np.nanmean((depth - truth) ** 2)), rel=1e-3)
    assert report["figures"]["bicubic.mae_m"] == pytest.approx(np.nanmean(abs(bicubic(rgb, low) - truth)), rel=1e-3)
    assert "classical.delta_1.05" in report["figures"] and (tmp_path / "page.html").exists()
    assert f"{1000 * report['figures']['mae_m']:.1f} mm" in capsys.readouterr().out


def test_holes_in_the_truth_are_filled_before_degrading_and_not_scored(frames, reports):
    rgb, truth = scene()
    unbroken = bicubic(rgb, np.array(Image.fromarray(truth).resize((8, 6), Image.BICUBIC)))
    truth[20:28, 18:26] = np.nan  # within the disc
    save(frames / "0_gt.png", truth)
    [holed] = reports("frames --limit 1")
    assert holed["figures"]["bicubic.mae_m"] == pytest.approx(np.nanmean(abs(unbroken - truth)), rel=0.002)
    assert holed["notes"] == ["Only 1 of the 3 frames were used."]


def test_a_benchmark_gets_its_table_and_the_papers_labelled_figures(tmp_path, reports):
    rgb, truth = scene(0, 144, 192)
    for name, pixels in (("RGB.jpg", rgb), ("HR_gt.png", truth), ("LR_fill_depth.png", truth)):
        save(tmp_path / "set" / "plants" / "plants_test" / "p" / f"p_{name}", pixels)
    first, _, last = reports("set")
    assert (first["facts"]["protocol"], last["facts"]["protocol"]) == ("tof:192x144", "tof:32x24")
    assert "The paper's own figure" in first["notes"][0] and "60.7 mm" in first["notes"][0]


def test_table_3s_rows_and_a_sweep_of_tau_repeat_exactly(reports):
    arguments = "frames --limit 1 --variant b c d e f --regression c.safetensors --tau 0.01 100"
    [report], [again], [first_stage] = map(reports, (arguments, arguments, "frames --limit 1 -p second_stage:=false"))
    errors = {name.removesuffix(".rmse_m"): value for name, value in report["figures"].items() if ".rmse_m" in name}
    assert len(set(errors.values())) == 2 + 5 + 2
    assert errors["(b) first stage"] == pytest.approx(first_stage["figures"]["rmse_m"])
    assert "tau 0.01, not retrained" in errors and "without retraining" in report["notes"][1]
    assert report["figures"] == again["figures"]


def test_row_a_is_depth_anything_aligned_with_the_truth(tmp_path, reports, monkeypatch):
    import tiny_paper

    tiny_paper.depth_anything(tiny_paper.SIZES).save_pretrained(tmp_path / "published")
    monkeypatch.setattr("adads_ros.evaluation.ablated_models.BackboneSizes", lambda: tiny_paper.SIZES)
    [report] = reports("frames --limit 1 --variant a --depth-anything published")
    assert report["figures"]["bicubic.rmse_m"] < report["figures"]["(a) monocular.rmse_m"] < 1
    assert "aligned with the truth" in report["notes"][0]


def test_empty_frames_and_unused_settings_are_reported(frames, reports):
    save(frames / "1_gt.png", np.zeros((48, 64)))
    [report] = reports("frames -p tof.scale:=0.01")
    assert [frame["name"] for frame in report["frames"]] == ["0", "2"]
    assert "tof.scale" in report["notes"][0] and "left out" in report["notes"][1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent", "absent does not exist"),
        ("frames --dataset nyu", "nyu_depth_v2_labeled.mat"),
        ("frames --protocol table1", "needs a recorded ToF frame"),
        ("frames --variant c", "need --regression WEIGHTS"),
        ("frames --variant f -p model:=c.safetensors", "has no noise sampler"),
        ("frames --tau 0", "--tau must be above 0"),
        ("frames --limit 0", "--limit"),
        ("frames --stride 2", "--stride is for a bag"),
        ("model.safetensors --protocol x8", "--protocol is for a data set"),
        ("frames -p model:=paper", "adads train paper"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, capsys):
    assert evaluate(arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
