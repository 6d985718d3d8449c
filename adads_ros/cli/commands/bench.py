"""Time the whole path and its steps on this machine.

The ToF is 4 cm beside the camera, and has an eighth of its width and height, or --tof-size. The `whole path` goes from
messages to the filtered depth and the cloud. Its peer registers as depth_image_proc does, and runs OpenCV's fast
global smoother. Each time is also given in 1536x1536 float32 matrix products on the CPU, which makes machines roughly
comparable. Last comes the CPU time that a second of a 30 Hz camera beside a 10 Hz ToF of 8x8 zones takes.

examples:
  adads bench
  adads bench --size 640x480 --live
  adads bench --size 640x480 --tof-size 8x8 --live
  adads bench --size 640x480 -p threads:=2 -p backend:=torch --json
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict

from adads_ros.cli.options import add_settings_arguments, image_size, settings_from
from adads_ros.errors import AdadsError
from adads_ros.evaluation.speed import PEER, WHOLE_PATH, Bench
from adads_ros.ros.program import NO_RCLPY, has_rclpy
from adads_ros.settings import Settings

SIZES = ((320, 240), (640, 480), (1280, 720))
LEAST_SIDE = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--size",
        type=image_size,
        action="append",
        metavar="WxH",
        help="a colour image's size; may be repeated (default: 320x240, 640x480 and 1280x720)",
    )
    parser.add_argument("--tof-size", type=image_size, metavar="WxH", help="the ToF's size, such as 8x8")
    parser.add_argument("--repeats", type=int, default=40, metavar="N", help="timed runs of each step (default: 40)")
    parser.add_argument(
        "--live",
        type=float,
        nargs="?",
        const=10.0,
        metavar="SECONDS",
        help="also run the node at the last size, with a 30 Hz camera and a 10 Hz ToF (default: 10 s; needs ROS)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    sizes = args.size or SIZES
    if args.repeats < 1 or min(map(min, sizes)) < LEAST_SIDE:
        raise AdadsError(f"--repeats must be 1 or more, and each side of --size {LEAST_SIDE} or more")
    if args.tof_size and not all(
        2 <= cells <= pixels for size in sizes for cells, pixels in zip(args.tof_size, size, strict=True)
    ):
        raise AdadsError("each side of --tof-size must be from 2 to that of --size")
    if args.live is not None and not 1 <= args.live <= 3600:
        raise AdadsError("--live must be from 1 to 3600 seconds")
    if args.live and not has_rclpy():
        raise AdadsError(NO_RCLPY)
    settings = settings_from(args)

    bench = Bench(settings, args.tof_size)
    costs, runs = bench.costs(sizes, args.repeats), _live_runs(settings, sizes[-1], args.tof_size, args.live)
    zones = ((rate, bench.zones_cpu_s(sizes[-1], rate)) for rate in ("tof", "rgb"))
    if args.json:
        figures = {**bench.describe(), "sizes": [asdict(cost) for cost in costs], "zones_cpu_s": dict(zones)}
        print(json.dumps({**figures, "live": dict(runs)} if args.live else figures, indent=2))
        return 0
    print("{processor}: {model} on {device}, backend {backend}, CPU threads: {threads}".format(**bench.describe()))
    for cost in costs:
        print(f"\n{f'{cost.width}x{cost.height}':<26}{'median ms':>10}{'p95 ms':>10}{'products':>10}")
        for name, timing in cost.steps.items():
            print(f"{name:<26}{timing.median_ms:>10.1f}{timing.p95_ms:>10.1f}{timing.products:>10.2f}")
        if PEER in cost.steps:
            print(
                f"the whole path takes {cost.steps[WHOLE_PATH].products / cost.steps[PEER].products:.1f} times {PEER}"
            )
        print(f"peak memory of the process: {cost.peak_memory_mb:.0f} MB", flush=True)
    print()
    for rate, cpu_s in zones:
        print(
            "8x8 zones at {}x{}, output.rate {}: {:.2f} s of CPU a second".format(*sizes[-1], rate, cpu_s), flush=True
        )
    for rate, run in runs:
        print(
            "live, output.rate {}: {rate_hz:.1f} Hz, latency {median_ms:.0f} ms, p95 {p95_ms:.0f} ms".format(
                rate, **run
            )
        )
    return 0


def _live_runs(
    settings: Settings, size: tuple[int, int], tof_size: tuple[int, int] | None, seconds: float | None
) -> Iterator[tuple[str, dict[str, float]]]:
    if seconds:
        from adads_ros.ros.bench import measure_live

        for rate in ("tof", "rgb"):
            yield rate, measure_live(settings.updated({"output.rate": rate}), *size, seconds, tof_size)
