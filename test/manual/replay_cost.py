"""How `adads replay` scales, and what reading and writing cost beside a 1536x1536 float32 matrix product.

    PYTHONPATH=test/support python test/manual/replay_cost.py [--frames 20] [--storage sqlite3]

Times are CPU time, so that other work on the machine changes them little.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import recordings
import torch

from adads_ros.bags.destinations import Destinations
from adads_ros.bags.frames import FrameSource, Selection
from adads_ros.bags.reader import open_bag
from adads_ros.bags.replay import replay
from adads_ros.geometry.camera import Camera
from adads_ros.pipeline.process import Pipeline, load_upsampler
from adads_ros.pipeline.stream import Stream
from adads_ros.settings import Settings

SETUP = replace(recordings.SMALL, colour=Camera.from_fov(640, 480, 65), tof=Camera.from_fov(80, 60, 65))


class Timed(Stream):
    """With one thread for the model, each step's cost is its own thread's CPU time."""

    spent_s: tuple = ()

    def prepare(self, frame):
        return self._timed(super().prepare, frame)

    def answer(self, scene):
        return self._timed(super().answer, scene)

    def _timed(self, step, argument):
        started = time.thread_time()
        outcome = step(argument)
        self.spent_s += (time.thread_time() - started,)
        return outcome


def product_s():
    torch.set_num_threads(1)
    matrix, times = torch.rand(1536, 1536), []
    for _ in range(7):
        started = time.thread_time()
        matrix @ matrix
        times.append(time.thread_time() - started)
    return statistics.median(times)


def measure(path):
    settings = Settings().updated({"threads": 1, "device": "cpu", **SETUP.parameters()})
    pipeline = Pipeline(settings, model := load_upsampler(settings))
    pipeline.stream = Timed(settings, model, pipeline.warn)
    pipeline(SETUP.frame())
    pipeline.stream.spent_s, started = (), time.process_time()
    with open_bag(path) as bag:
        frames = replay(FrameSource(bag, settings, Selection()), pipeline, Destinations(path.with_name("out"))).frames
    total_s = time.process_time() - started
    peak_mb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    products = (total_s - sum(pipeline.stream.spent_s)) / frames / product_s()
    return {"frames": frames, "cpu_s": total_s, "peak_mb": peak_mb, "reading_and_writing_in_products": products}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=20, help="of the short bag")
    parser.add_argument("--storage", choices=("mcap", "sqlite3", "ros1"), default="mcap")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args.measure)))
        return
    runs = []
    for frames in (args.frames, 10 * args.frames):
        with tempfile.TemporaryDirectory() as folder:
            bag = recordings.write(Path(folder, "in.bag"), recordings.scene_rows(frames, SETUP), args.storage)
            runs.append(json.loads(subprocess.check_output([sys.executable, __file__, "--measure", bag])))
        print("  ".join(f"{name} {value:.3g}" for name, value in runs[-1].items()))
    short, long = runs
    time_ratio, memory_ratio = (long[name] / short[name] for name in ("cpu_s", "peak_mb"))
    print(f"ten times the bag: time x{time_ratio:.1f}, memory x{memory_ratio:.2f}")


if __name__ == "__main__":
    main()
