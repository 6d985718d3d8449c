"""A real sequence, made coarse and fused into voxels by its poses: python test/manual/fusion.py FOLDER [MODEL]

FOLDER holds TUM RGB-D frames as <id>_rgb.png and <id>_gt.png, and frames.csv with their camera-to-world poses.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from adads_ros import Camera, Pipeline, Upsampler
from adads_ros.datasets.frames import read_metres
from adads_ros.decoding.image_files import read_colour
from adads_ros.geometry.transforms import pose_matrix
from adads_ros.maps.arrays import local_max, local_min

CAMERA, VOXEL_M = Camera(640, 480, 525.0, 525.0, 319.5, 239.5), 0.05
AXES = np.array([1, 2**20, 2**40])
AROUND = (np.array(list(np.ndindex(3, 3, 3))) - 1) @ AXES


def sensed(truth, size, rng):
    """Mixed by returned light, with noise of 0.5%. A zone reads its median."""
    if size == (8, 8):
        return np.ma.median(np.ma.masked_invalid(truth.reshape(8, 60, 8, 80)), (1, 3)).filled(np.nan)
    light = np.nan_to_num(truth**-2)
    total, weighted, share = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA)
        for each in (light, np.nan_to_num(1 / truth), np.sign(light))
    )
    return weighted / np.where(share > 0.5, total, np.nan) * rng.normal(1, 0.005, size[::-1]).astype(np.float32)


def without_jumps(depth, share):
    """A simple edge filter: drop each cell that differs by this share from one of its eight neighbours."""
    highest, lowest = local_max(np.nan_to_num(depth)), local_min(np.nan_to_num(depth, nan=1e3))
    return np.where(np.maximum(highest - depth, depth - lowest) > share * depth, np.nan, depth)


def points_of(depth):
    x, y = CAMERA.resized(*depth.shape[::-1]).rays
    return np.dstack([x * depth, y * depth, depth])[depth > 0]


def voxels(points, pose):
    return np.unique(np.floor((points @ pose[:3, :3].T + pose[:3, 3]) / VOXEL_M).astype(np.int64) @ AXES)


def with_truth(points, truth):
    """Those on pixels that the full sensor measured. Elsewhere a true surface may have no voxel."""
    columns, rows = np.rint(CAMERA.project(*(points[:, :2] / points[:, 2:]).T)).astype(int)
    return points[truth[rows.clip(0, CAMERA.height - 1), columns.clip(0, CAMERA.width - 1)] > 0]


def main(folder, model="auto", sizes=((240, 180), (80, 60), (8, 8))):
    upsampler, rng = Upsampler.load(model), np.random.default_rng(0)
    rows = list(csv.DictReader(Path(folder, "frames.csv").read_text().splitlines()))
    for size in sizes:
        stream, fused = Pipeline.for_rig(CAMERA, None, upsampler=upsampler), defaultdict(list)
        for row in rows:
            truth = read_metres(Path(folder, f"{row['id']}_gt.png"))
            raw = sensed(truth, size, rng)
            result = stream.process(read_colour(Path(folder, f"{row['id']}_rgb.png")), raw)
            clouds = {
                "truth": points_of(truth),
                "raw ToF": points_of(raw),
                **{
                    f"raw ToF without jumps of {share:.0%}": points_of(without_jumps(raw, share))
                    for share in (0.1, 0.2)
                },
                "depth/image": points_of(result.depth),
                "depth/filtered": points_of(result.filtered),
                "points": np.stack([result.cloud[axis] for axis in "xyz"], 1),
            }
            pose = pose_matrix([float(row[key]) for key in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")])
            for name, points in clouds.items():
                fused[name].append((voxels(points, pose), voxels(with_truth(points, truth), pose)))
        true = np.unique(np.concatenate([every for every, _ in fused.pop("truth")]))
        for name, each in fused.items():
            ours, checked = (np.unique(np.concatenate(frames)) for frames in zip(*each, strict=True))
            phantoms, certain = (np.count_nonzero(~np.isin(some, true[:, None] + AROUND)) for some in (ours, checked))
            covered = np.isin(true, ours).mean()
            print(f"{size} {name}: {phantoms} phantom voxels ({certain} with truth), covers {covered:.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
