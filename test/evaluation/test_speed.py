import json

import numpy as np
import pytest

from adads_ros import Camera, Settings
from adads_ros.cli.main import main
from adads_ros.evaluation.baselines import registered
from adads_ros.evaluation.speed import PEER, PRODUCT, WARM_UPS, WHOLE_PATH, time_jobs
from adads_ros.geometry.transforms import pose_matrix


def test_figures_leave_warm_ups_out_and_are_ratios_to_the_product():
    now_s, durations_ms = [0.0], iter(([900] * WARM_UPS + [10, 10, 10, 30]) * 5)

    def spend(milliseconds):
        now_s[0] += milliseconds / 1e3

    timings = time_jobs({"job": lambda: spend(next(durations_ms)), PRODUCT: lambda: spend(40)}, 20, lambda: now_s[0])
    assert vars(timings["job"]) == pytest.approx({"median_ms": 10, "p95_ms": 30, "products": 0.25})


def test_bench_reports_every_step_at_each_size(capsys):
    assert main(["bench", "--size", "96x72", "--size", "64x64", "--repeats", "1", "-pmodel:=compact", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["model"], report["backend"]) == ("compact", "onnxruntime")
    assert [(size["width"], size["height"]) for size in report["sizes"]] == [(64, 64), (96, 72)]
    assert {WHOLE_PATH, PEER, "model", "carried frame", PRODUCT} < report["sizes"][0]["steps"].keys()
    assert report["zones_cpu_s"].keys() == {"tof", "rgb"}
    assert 50 < report["sizes"][0]["peak_memory_mb"] < 50_000  # a wrong unit would be a thousand times out


def test_the_peers_registration_moves_near_things_most_and_lets_them_hide_far_ones():
    camera, depth = Camera(10, 2, 10.0, 10.0, 4.5, 0.5), np.tile(np.float32([1, 1, 1, *[100] * 7]), (2, 1))
    moved = registered(depth, camera, camera, pose_matrix([0.2, 0, 0, 0, 0, 0, 1]))
    np.testing.assert_array_equal(moved[0], [np.nan, np.nan, 1, 1, 1, *[100] * 5])


@pytest.mark.parametrize("size", ["640", "0x480", "9000x480", "640x-1"])
def test_a_bad_size_is_refused(capsys, size):
    with pytest.raises(SystemExit):
        main(["bench", "--size", size])
    assert "not a size such as 640x480" in capsys.readouterr().err


def test_the_live_benchmark_reports_a_rate_and_latencies():
    pytest.importorskip("rclpy")
    from adads_ros.ros.bench import measure_live

    figures = measure_live(Settings().updated({"output.rate": "rgb", "threads": 1}), 96, 72, 1)
    assert figures.keys() == {"rate_hz", "median_ms", "p95_ms"}
    assert 0 < figures["median_ms"] <= figures["p95_ms"]
