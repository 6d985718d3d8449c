"""Draws the model card's picture of failures: python test/manual/failures.py docs/pictures/failures.jpg

Each row changes the demo's photograph, or what an 80x60 ToF reads of it, in one way.
"""

import sys

import cv2
import numpy as np
from PIL import Image

from adads_ros import Upsampler
from adads_ros.demo.motorcycle import motorcycle
from adads_ros.maps.arrays import fill_holes, resize_nearest
from adads_ros.pipeline import previews

CROP = np.s_[40:240, 300:560]


def cases(rgb, truth, rng):
    """The name, the colour image, the depth that the ToF sees, and the true depth."""
    pane = np.zeros(truth.shape, bool)
    pane[70:210, 340:480] = True
    glazed = np.where(pane[..., None], 0.8 * rgb + (30, 45, 50), rgb).astype(np.uint8)
    yield "glass", glazed, truth, np.where(pane, 1.9, truth)

    wires = np.zeros(truth.shape, np.uint8)
    for x, width in ((330, 1), (400, 2), (470, 4)):
        cv2.line(wires, (x, 0), (x + 120, 480), 1, width)
    wired = np.where(wires, 1.9, truth)
    yield "thin parts", np.where(wires[..., None], np.uint8(70), rgb), wired, wired
    yield "darkness", rng.normal(4, 2, rgb.shape).clip(0, 255).astype(np.uint8), truth, truth
    yield "ToF 25 px out", rgb, np.roll(truth, (15, 20), (0, 1)), truth


def main(path):
    (still, truth), upsampler, rng = motorcycle(), Upsampler.load(), np.random.default_rng(0)
    rows = []
    for name, rgb, seen, true in cases(still.rgb, fill_holes(truth)[0], rng):
        low = cv2.resize(seen, (80, 60), interpolation=cv2.INTER_AREA) * rng.normal(1, 0.005, (60, 80))
        estimate = upsampler(rgb, low)
        depths = {"input": resize_nearest(low, 640, 480), "ours": estimate.depth, "truth": true}
        panels = {name: rgb} | {title: previews.depth_preview(depth, (1.8, 4.8)) for title, depth in depths.items()}
        panels["uncertainty"] = previews.uncertainty_preview(estimate.uncertainty, estimate.depth)
        tiles = [np.pad(panel[CROP], ((24, 2), (2, 2), (0, 0)), constant_values=255) for panel in panels.values()]
        for title, tile in zip(panels, tiles, strict=True):
            cv2.putText(tile, title, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
        rows.append(np.hstack(tiles))
    Image.fromarray(np.vstack(rows)).save(path, quality=88, subsampling=0)


if __name__ == "__main__":
    main(sys.argv[1])
