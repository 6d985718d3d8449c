"""What a 640x480 frame costs outside the model, in 1536-square float32 matrix products. Run it with `make overhead`.

Each frame is decoded, rectified, registered and masked, and becomes serialised depth, uncertainty, colour,
CameraInfo and cloud messages. Both lenses distort, and the ToF is rolled, shifted and radial, with 3% of holes.
"""

import time
from dataclasses import replace

import cv2
import numpy as np
import torch
from analytic import AWKWARD, BARREL, Blocky
from rclpy.serialization import serialize_message

from adads_ros.pipeline.outputs import RESULT_TOPICS, Outputs
from adads_ros.pipeline.process import Pipeline
from adads_ros.ros.message_types import MESSAGES
from adads_ros.settings import Settings

TOPICS = [topic for topic in RESULT_TOPICS if not topic.endswith(("preview", "filtered", "free"))]
REPEATS = 15


class Remembered(Blocky):
    """Answers at once from its second call on, so that only the pipeline is timed."""

    estimate = None

    def __call__(self, rgb, depth):
        self.estimate = self.estimate or super().__call__(rgb, depth)
        return self.estimate


def overhead_s(pipeline, frame):
    started_s = time.process_time()
    for _, message in Outputs(MESSAGES).of_result(pipeline(frame), TOPICS):
        serialize_message(message)
    return time.process_time() - started_s


def product_s(matrix):
    started_s = time.process_time()
    matrix @ matrix
    return time.process_time() - started_s


def main():
    matrix = torch.randn(1536, 1536)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    print(f"Median CPU time of {REPEATS} runs, on one thread")
    for width, height in ((8, 8), (80, 60), (240, 180), (640, 576)):
        setup = replace(AWKWARD, tof=AWKWARD.tof.resized(width, height), colour=replace(AWKWARD.colour, lens=BARREL))
        readings = np.where(np.random.default_rng(0).random((height, width)) < 0.03, 0, setup.readings())
        frame = setup.frame(MESSAGES, readings=readings)
        pipeline = Pipeline(Settings().updated({**setup.parameters(), "align": False}), Remembered())
        ours, peer = np.median([(overhead_s(pipeline, frame), product_s(matrix)) for _ in range(REPEATS)], axis=0)
        print(f"ToF {width}x{height}: {ours * 1e3:.1f} ms, product {peer * 1e3:.1f} ms, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
