"""Feed the real node at 30 Hz, with bad frames, dropouts and clock jumps mixed in. Run it with `make soak`.

It fails if the node ends, logs a traceback, publishes wrong depth or falls silent, if its memory grows by
over 5% after warm-up, or if its latency grows by over half.
"""

import argparse
import itertools
import sys
import time
from collections import Counter

import numpy as np
import psutil
from analytic import BOX, WALL, Setup, rolled
from live import LiveNode, pixels

from adads_ros.geometry.camera import Camera
from adads_ros.ros.message_types import MESSAGES

RATE_HZ, WINDOWS = 30, 10


class Driver:
    """Two cameras that go wrong at random."""

    def __init__(self, node, setup, tof_every):
        self.tof_ticks = itertools.cycle(range(tof_every))
        self.node, self.setup, self.faults = node, setup, Counter()
        self.random = np.random.default_rng(0)
        self.rgb, self.readings = setup.rgb(), setup.readings()
        self.stamp_ns, self.dropout = 10**15, {}

    def step(self):
        self.stamp_ns += 10**9 // RATE_HZ
        noisy = self.readings * self.random.normal(1, 0.005, self.readings.shape).astype(np.float32)
        messages = self.setup.frame(MESSAGES, self.stamp_ns, rgb=self.rgb, readings=noisy).messages()
        if self.random.random() < 0.05:
            self.spoil(messages)
        if self.random.random() < 0.002:
            self.faults["clock jumps"] += 1
            self.stamp_ns += int(self.random.uniform(-100, 100) * 1e9)
        if self.random.random() < 0.001:
            self.faults["dropouts"] += 1
            self.dropout[self.random.choice(["rgb/image", "tof/image"])] = time.monotonic() + self.random.uniform(1, 5)
        if next(self.tof_ticks):
            del messages["tof/image"]
        for topic, message in messages.items():
            if time.monotonic() > self.dropout.get(topic, 0):
                self.node.publish(topic, message)

    def spoil(self, messages):
        self.faults["bad frames"] += 1
        tof, rgb = messages["tof/image"], messages["rgb/image"]
        owner, field, value = [
            (tof, "data", tof.data[:-5]),
            (tof, "encoding", "mono8"),
            (tof, "data", MESSAGES.image(tof.header, self.readings * np.nan).data),
            (tof, "data", MESSAGES.image(tof.header, self.readings * 1000).data),
            (rgb, "width", 10**6),
            (messages["tof/camera_info"], "k", np.zeros(9)),
        ][self.random.integers(6)]
        setattr(owner, field, value)


def watch(node, driver, seconds):
    """One window's figures."""
    truth, latencies, errors, end_s = driver.setup.truth(), [], [], time.monotonic() + seconds

    def step():
        latencies.extend(status.latency_s for status in node.received["status"])
        answers = [pixels(depth) for depth in node.received["depth/image"]]
        errors.extend(np.nanmedian(np.abs(depth / truth - 1)) for depth in answers if np.isfinite(depth).any())
        for messages in node.received.values():
            messages.clear()
        driver.step()

    node.wait(lambda: time.monotonic() > end_s, seconds + 60, step, 1 / RATE_HZ)
    if not (latencies and errors):
        sys.exit("FAILED: the node fell silent")
    memory_mb = psutil.Process(node.process.pid).memory_info().rss / 1e6
    return len(latencies) / seconds, *np.percentile(latencies, [25, 50]) * 1e3, memory_mb, max(errors) * 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--width", type=int, default=128, help="of the colour image; the ToF has an eighth of it")
    parser.add_argument("--max-rate-hz", type=float, default=0, help="caps the node's work, for a busy machine")
    parser.add_argument("--rate", choices=("tof", "rgb"), default="tof", help="output.rate; with rgb the ToF has 10 Hz")
    args = parser.parse_args()
    colour = Camera.from_fov(args.width, args.width * 3 // 4, 65)
    tof = Camera.from_fov(colour.width // 8, colour.height // 8, 60)
    setup = Setup((WALL, BOX), tof, rolled(10, x=0.03), colour, radial=True)

    parameters = {**setup.parameters(), "max_age_s": 0.5, "max_rate_hz": args.max_rate_hz, "output.rate": args.rate}
    with LiveNode(parameters, real=True, listen=["depth/image", "points", "status"]) as node:
        node.show(setup)
        driver, rows = Driver(node, setup, 3 if args.rate == "rgb" else 1), []
        print("window   out Hz  latency ms: quartile  median   memory MB  worst frame's median error %")
        for window in range(WINDOWS):
            rows.append(watch(node, driver, args.minutes * 60 / WINDOWS))
            print("{:6} {:8.1f} {:21.1f} {:7.1f} {:11.1f} {:8.2f}".format(window + 1, *rows[-1]), flush=True)
        clean_exit = node.stop() == 0 and "Traceback" not in node.log

    # The first window is warm-up. The lower quartile shows a growing queue, and mostly ignores other programs' load.
    _, quartile, _, memory, error = np.array(rows[1:]).T
    memory_growth, latency_growth = memory.max() / memory[0] - 1, quartile[-3:].min() / quartile[:3].min() - 1
    passed = clean_exit and memory_growth <= 0.05 and latency_growth <= 0.5 and error.max() < 5
    print(f"{dict(driver.faults)}; memory {memory_growth:+.1%}, latency {latency_growth:+.1%}, clean exit {clean_exit}")
    print("passed" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
