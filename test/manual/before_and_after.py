"""Draws the README's picture: python test/manual/before_and_after.py FOLDER docs/pictures/before-and-after.jpg

FOLDER holds an Azure Kinect's raw 0000_rgb.jpg and 0000_tof.png, and its rgb.yaml, tof.yaml and pose.yaml.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from adads_ros import Camera, Pipeline
from adads_ros.datasets.frames import read_metres
from adads_ros.decoding.image_files import read_colour
from adads_ros.demo.motorcycle import motorcycle
from adads_ros.evaluation.baselines import classical
from adads_ros.maps.arrays import resize_nearest
from adads_ros.pipeline import previews

MUG, SIDE_PX = np.s_[312:712, 200:600], 400


def mug_in_zones(folder):
    """The photograph, and 8x8 zones that each read the median of the Kinect's registered readings."""
    files = [folder / f"{name}.yaml" for name in ("rgb", "tof", "pose")]
    rgb, raw = read_colour(folder / "0000_rgb.jpg"), read_metres(folder / "0000_tof.png")
    result = Pipeline.for_rig(*files[:2], settings=files[2]).process(rgb, raw)
    grid, readings = result.scene.grid, np.full_like(result.depth, np.nan)
    readings[grid.window.slices] = resize_nearest(grid.depth, *grid.window.size)
    cells = np.ma.masked_invalid(readings[MUG].reshape(8, SIDE_PX // 8, 8, SIDE_PX // 8))
    return np.ascontiguousarray(result.scene.view.rgb[MUG]), np.ma.median(cells, (1, 3)).filled(np.nan)


def row(rgb, readings, shown=np.s_[:]):
    height, width = rgb.shape[:2]
    ours = Pipeline.for_rig(Camera.from_fov(width, height, 36), None).process(rgb, readings).depth
    depths = {
        f"the ToF, {readings.shape[1]}x{readings.shape[0]}": resize_nearest(readings, width, height),
        "OpenCV's guided smoother": classical(rgb, readings),
        "adads_ros": ours,
    }
    range_m = previews.depth_range_m(readings)
    panels = {"the camera": rgb} | {title: previews.depth_preview(depth, range_m) for title, depth in depths.items()}
    return np.hstack([tile(title, panel[shown]) for title, panel in panels.items()])


def tile(title, panel):
    padded = np.pad(panel, ((36, 2), (2, 2), (0, 0)), constant_values=255)
    return cv2.putText(padded, title, (4, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 1, cv2.LINE_AA)


def main(folder, path):
    still, _ = motorcycle()
    rows = row(*mug_in_zones(Path(folder))), row(still.rgb, still.depth / np.float32(1000), np.s_[30:330, 200:600])
    Image.fromarray(np.vstack(rows)).save(path, quality=88, subsampling=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
