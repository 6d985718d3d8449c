"""Draws the README's picture: python test/manual/before_and_after.py FOLDER ID docs/pictures/rig.jpg

FOLDER holds a rig's raw <ID>_rgb.jpg and <ID>_tof.png, and its rgb.yaml, tof.yaml and pose.yaml.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from adads_ros import Pipeline, Upsampler
from adads_ros.datasets.frames import read_metres
from adads_ros.decoding.image_files import read_colour
from adads_ros.evaluation.without_truth import shrunk
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.maps.arrays import resize_nearest
from adads_ros.pipeline import previews
from adads_ros.settings_files import load_settings

CROP, RANGE_M, COARSER = np.s_[10:490, 310:690], (1.0, 6.0), 4


def main(folder, name, path, model="compact"):
    folder, upsampler = Path(folder), Upsampler.load(model)
    rgb, raw = read_colour(folder / f"{name}_rgb.jpg"), read_metres(folder / f"{name}_tof.png")
    tof, pose = Intrinsics.of(folder / "tof.yaml").raw, load_settings([folder / "pose.yaml"]).tof.pose
    panels = {}
    for camera in (tof.resized(tof.width // COARSER, tof.height // COARSER), tof):
        result = Pipeline.for_rig(folder / "rgb.yaml", camera, pose, upsampler).process(rgb, shrunk(raw, *camera.size))
        grid, before = result.scene.grid, np.full_like(result.depth, np.nan)
        before[grid.window.slices] = resize_nearest(grid.depth, *grid.window.size)
        panels["photograph"] = result.scene.view.rgb
        for title, depth in (
            (f"ToF, {camera.width}x{camera.height}", before),
            (f"ours, from {camera.width}x{camera.height}", result.depth),
        ):
            panels[title] = previews.depth_preview(depth, RANGE_M)
    tiles = [np.pad(panel[CROP], ((34, 2), (2, 2), (0, 0)), constant_values=255) for panel in panels.values()]
    for title, tile in zip(panels, tiles, strict=True):
        cv2.putText(tile, title, (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 1, cv2.LINE_AA)
    Image.fromarray(np.hstack(tiles)).save(path, quality=88, subsampling=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
