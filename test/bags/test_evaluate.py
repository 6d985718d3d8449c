import json
from dataclasses import replace

import numpy as np
import pytest
from analytic import Blocky, Panel, trace
from films import Film, panned
from recordings import PERIOD_NS, RGB, SMALL, START_NS, TOF, copied, image, info, scene_rows, transform, write

from adads_ros import Upsampler
from adads_ros.evaluation.without_truth import shrunk
from adads_ros.geometry.camera import Camera
from adads_ros.inference.estimate import DepthEstimate

ALIGNED = replace(SMALL, pose=(0.0,) * 6 + (1.0,))


class Knowing(Blocky):
    """Answers with the scene's true depth, plus an error of a known size."""

    def __init__(self, error_m):
        self.error_m = np.float32(error_m)

    def __call__(self, rgb, depth):
        truth = ALIGNED.truth()
        return DepthEstimate(truth + self.error_m, np.full_like(truth, 0.02), 1, 0.1)


def truth_rows(frames, depth, frame_id="colour", topic="/sim/truth", late_ns=0):
    stamps = [START_NS + index * PERIOD_NS + late_ns for index in range(frames)]
    return [(topic, stamp, image(stamp, frame_id, depth)) for stamp in stamps]


@pytest.fixture
def evaluate(adads, tmp_path):
    def run(rows, *arguments):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        result = adads("eval", write(folder / "bag", rows), "--json", folder / "figures.json", *arguments)
        if result.status != 1:
            (result.report,) = json.loads((folder / "figures.json").read_text())["reports"]
            result.figures = result.report["figures"]
        return result

    return run


@pytest.mark.parametrize(("error_m", "outcome", "covered"), [(0.01, "helped", 1), (0.5, "did_not_help", 0)])
def test_a_known_error_is_measured_and_judged(adads, evaluate, error_m, outcome, covered):
    adads.model = Knowing(error_m)
    result = evaluate(scene_rows(4, ALIGNED) + truth_rows(3, ALIGNED.truth()), "--truth", "/sim/truth")
    assert (result.status, result.report["basis"], result.report["verdict"]["outcome"]) == (0, "truth", outcome)
    expected = {"frames": 3, "rmse_m": error_m, "mae_m": error_m, "skew_s": 0.002, "paired_fraction": 1}
    expected |= {"delta_1.05": covered, "floating": 1 - covered, "within_2_sigma": covered, "flicker_m": 0}
    assert {name: result.figures[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    assert result.figures["bicubic.floating"] > 0.005
    assert result.figures["rmse_ratio"] == pytest.approx(error_m / result.figures["bicubic.rmse_m"], rel=1e-3)
    assert 0 < result.figures["latency_s"] <= result.figures["latency_p95_s"]
    assert any("1 of 4 frames left out: no truth" in note for note in result.report["notes"])
    assert result.report["verdict"]["headline"] in result.out


def test_truth_from_another_camera_is_registered_with_its_own_settings(adads, evaluate):
    adads.model, camera, pose = Knowing(0), Camera.from_fov(160, 120, 70), (-0.1, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
    fifths_of_mm = (trace(ALIGNED.panels, camera, pose)[0] * 5000).round().astype(np.uint16)
    rows = (
        scene_rows(2, ALIGNED)
        + truth_rows(2, fifths_of_mm, "kinect")
        + [("/sim/camera_info", START_NS, info("kinect", camera))]
    )
    arguments = "--truth", "/sim/truth", "--truth-param", "scale:=0.0002"
    assert "or set --truth-param pose" in evaluate(rows, *arguments).err
    rows.append(("/tf_static", START_NS, transform("colour", "kinect", pose)))
    assert evaluate(rows, *arguments).figures["delta_1.05"] > 0.99


def test_tof_frames_that_share_a_colour_frame_all_get_its_truth(evaluate):
    rows = scene_rows(3, ALIGNED) + truth_rows(3, ALIGNED.readings(), "tof", TOF, late_ns=10**7)
    assert evaluate(rows + truth_rows(3, ALIGNED.truth()), "--truth", "/sim/truth").figures["frames"] == 6


def test_one_stream_gets_a_proxy(evaluate):
    result = evaluate(scene_rows(3, replace(ALIGNED, tof=Camera.from_fov(64, 48, 65))), "--require", "rmse_m<1")
    assert result.report["basis"] == "proxy"
    assert "proxy" in result.report["verdict"]["reason"]
    assert "rmse_m" not in result.figures
    assert 0.05 < result.figures["proxy_rmse_m"] < 0.5
    assert result.figures["bicubic.proxy_floating"] > result.figures["proxy_floating"]
    assert result.figures["sensor_agreement"] == 1
    assert result.status == 3
    assert "rmse_m<1 fails: it was not measured" in result.out


def test_a_coarse_sensor_gets_no_proxy_but_still_a_page(evaluate, tmp_path):
    rows = scene_rows(3, replace(ALIGNED, tof=Camera.from_fov(8, 6, 65)))
    result = evaluate(rows, "--report", tmp_path / "page.html", "--require", "valid_fraction>0.99")
    assert (result.status, result.report["basis"]) == (0, "none")
    assert not [name for name in result.figures if "rmse" in name]
    assert "too coarse for a proxy" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_flicker_is_jitter_and_not_steady_motion(evaluate):
    wall = replace(ALIGNED, panels=(Panel(2.0),))
    assert evaluate(scene_rows(5, wall)).figures["flicker_m"] == pytest.approx(0, abs=1e-5)
    rows = [row for row in scene_rows(5, wall) if row[0] != TOF]
    for index in range(5):
        stamp = START_NS + index * PERIOD_NS
        rows.append((TOF, stamp, image(stamp, "tof", wall.readings() + np.float32(0.02 * (index % 2)))))
    figures = evaluate(rows).figures
    assert [figures["flicker_m"], figures["bicubic.flicker_m"]] == pytest.approx([0.02, 0.02], abs=1e-4)


def test_a_topic_name_with_markup_stays_text(evaluate, tmp_path):
    name = "/camera/color/<img src=x onerror=\"alert('&')\">{{7*7}}"
    rows = scene_rows(2)
    result = evaluate([row for row in rows if row[0] != RGB] + copied(rows, RGB, name), "--report", tmp_path / "p.html")
    assert result.report["facts"]["rgb/image"] == name
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "&lt;img src=x onerror=&#34;alert(&#39;&amp;&#39;)&#34;&gt;{{7*7}}" in page


@pytest.mark.parametrize(
    ("truth", "arguments", "cause"),
    [
        ({}, [], "several depth topics, so choose with --tof"),
        ({}, ["--truth", "/typo", "--tof", TOF], "--truth /typo has no message"),
        ({}, ["--truth", "/typo"], "--truth /typo has no message"),
        ({}, ["--truth", TOF, "--tof", TOF], "is one of the inputs"),
        ({}, ["--truth-param", "scale:=1"], "needs --truth"),
        ({}, ["--truth", "/sim/truth", "--truth-param", "scal:=1"], "did you mean 'tof.scale'"),
        ({}, ["--truth", "/sim/truth", "--truth-param", "scale:=1000"], "/sim/truth: depth looks like the wrong unit"),
        ({"frame_id": "other"}, ["--truth", "/sim/truth"], "no CameraInfo for /sim/truth"),
        ({"late_ns": 5 * 10**7}, ["--truth", "/sim/truth"], "no message on /sim/truth is within"),
        ({}, ["--require", "rmse<=1"], "did you mean 'rmse_m'"),
        ({}, ["--report", "bag.mcap"], "must name a .html file"),
    ],
)
def test_a_mistake_is_named(evaluate, truth, arguments, cause):
    result = evaluate(scene_rows(2) + truth_rows(2, SMALL.truth(), **truth), *arguments)
    assert result.status == 1
    assert cause in result.err


def waved_rows():
    """By a noisy ToF that mixes surfaces."""
    film, rng, rows = Film(pose=lambda t: panned(5 * np.sin(4 * t))), np.random.default_rng(0), []
    for index in range(8):
        stamp, (rgb, z) = START_NS + index * PERIOD_NS, film.look(index / 10)
        rows += [(RGB, stamp, image(stamp, "colour", rgb))]
        rows += [(TOF, stamp, image(stamp, "tof", shrunk(z, 40, 30) * np.float32(rng.normal(1, 0.01, (30, 40)))))]
    cameras = {
        "/camera/color/camera_info": info("colour", film.colour),
        "/camera/depth/camera_info": info("tof", film.colour.resized(40, 30)),
    }
    return rows + [(topic, START_NS, message) for topic, message in cameras.items()]


def test_without_truth_a_calibrated_rig_gets_a_verdict_beside_the_raw_sensor(adads, evaluate, tmp_path):
    adads.model = Upsampler.load(backend="torch")
    result = evaluate(waved_rows(), "-p", f"tof.pose:={list(panned(0))}", "--report", tmp_path / "p.html")
    assert (result.report["calibration"]["state"], result.report["verdict"]["outcome"]) == ("calibrated", "helped")
    assert result.figures["outline_agreement"] > 1.5 * result.figures["sensor.outline_agreement"]
    for name in ("mid_air", "roughness_m", "flicker_m"):
        assert result.figures[name] < 0.7 * result.figures[f"sensor.{name}"]
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert page.index("The rig is calibrated") < page.index("AdaDS improved") < page.index('type="range"')
    assert "The clouds from the side" in page


def test_a_frame_whose_answer_is_withheld_counts_against_us_and_is_not_left_out(adads, evaluate):
    calls, plain = iter(range(99)), adads.model

    def unsure_of_most(rgb, depth):
        estimate = plain(rgb, depth)
        return replace(estimate, support=np.full_like(estimate.depth, next(calls) < 3))

    adads.model = unsure_of_most
    result = evaluate(waved_rows(), "-p", f"tof.pose:={list(panned(0))}")
    assert (result.figures["frames"], result.report["notes"]) == (8, [])
    assert 0.1 < result.figures["valid_fraction"] < 0.5


def test_a_model_that_changes_nothing_has_not_helped(evaluate):
    result = evaluate(waved_rows(), "-p", f"tof.pose:={list(panned(0))}")
    assert result.report["verdict"]["outcome"] == "did_not_help"


def test_a_wrong_pose_comes_first_and_nothing_is_said_in_our_favour(evaluate, tmp_path):
    result = evaluate(waved_rows(), "-p", f"tof.pose:={list(panned(10))}", "--report", tmp_path / "p.html")
    assert (result.report["calibration"]["state"], result.report["verdict"]["outcome"]) == ("not_calibrated", "unknown")
    assert result.figures["misalignment_px"] == pytest.approx(50, abs=10)
    assert not [name for name in result.figures if "proxy" in name or "." in name]
    assert "adads calibrate" in result.out
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert page.index("not calibrated") < page.index("Is the calibration right?") < page.index("<h2>Figures")


@pytest.mark.parametrize("pan_deg", [0, 10])
def test_replay_warns_of_a_wrong_pose_as_eval_does(adads, tmp_path, pan_deg):
    outputs = "--out", tmp_path / "out", "--topics", "status"
    result = adads("replay", write(tmp_path / "in", waved_rows()), *outputs, "-p", f"tof.pose:={list(panned(pan_deg))}")
    assert result.status == 0
    assert ("not calibrated" in result.err) == bool(pan_deg)
