"""Draws the guide's pictures from generated rigs.

PYTHONPATH=test/support python test/manual/guide_pictures.py docs/pictures
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import drives
import numpy as np
import recordings
from costmap import CELL_M
from PIL import Image
from rigs import BookRig

from adads_ros import Camera, Pipeline
from adads_ros.cli.main import main as adads
from adads_ros.maps.arrays import resize_nearest
from adads_ros.pipeline import previews

RIG = BookRig.numbered(14, colour=Camera.from_fov(320, 240, 65), flip="horizontal")
SHOWN_S, RANGE_M = 12.0, (0.4, 3.0)
PX_PER_M, AHEAD_M, ASIDE_M = 240, 1.0, 0.5


def save(path, panels):
    tiles = [np.pad(panel, ((24, 2), (2, 2), (0, 0)), constant_values=255) for panel in panels.values()]
    for title, tile in zip(panels, tiles, strict=True):
        cv2.putText(tile, title, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    Image.fromarray(np.hstack(tiles)).save(path, quality=88, subsampling=0)


def calibration(rows, rig_file):
    if adads(["calibrate", str(recordings.write(rig_file.with_name("book"), rows)), "--out", str(rig_file)]):
        sys.exit(1)
    overlay = np.array(Image.open(rig_file.with_name("rig_overlay.png")).convert("RGB"))
    return dict(zip(("before", "after"), np.array_split(overlay, 2, axis=1), strict=True))


def depth(rows, rig_file):
    def nearest(topic, stamp_ns):
        _, stamp_ns, message = min((row for row in rows if row[0] == topic), key=lambda row: abs(row[1] - stamp_ns))
        return recordings.pixels(message), stamp_ns

    rgb, stamp_ns = nearest(recordings.RGB, recordings.START_NS + SHOWN_S * 1e9)
    millimetres, _ = nearest(recordings.TOF, stamp_ns - RIG.offset_s * 1e9)
    zones = np.where(millimetres, millimetres / 1000, np.nan)
    result = Pipeline.for_rig(None, RIG.tof, settings=["vl53l5cx", rig_file]).process(rgb, zones)
    return {
        "webcam": rgb,
        "zones, as sent": previews.depth_preview(resize_nearest(zones, 240, 240), RANGE_M),
        "~/depth/image": previews.depth_preview(result.depth, RANGE_M),
    }


def from_above(moment, obstacles, ends):
    """The robot is at the bottom, and looks up the picture."""

    def pixel(place):
        ahead, left = place[:2] - moment.place[:2]
        return round((ASIDE_M - left) * PX_PER_M), round((AHEAD_M - 0.05 - ahead) * PX_PER_M)

    picture = np.full((round(AHEAD_M * PX_PER_M), round(2 * ASIDE_M * PX_PER_M), 3), 232, np.uint8)
    for end in ends:
        cv2.line(picture, pixel(moment.place), pixel(end), (160, 220, 160), 2)
    for place in obstacles:
        cv2.rectangle(picture, pixel(place - CELL_M / 2), pixel(place + CELL_M / 2), (200, 40, 40), -1)
    cv2.rectangle(picture, pixel(moment.thing.low), pixel(moment.thing.high), (40, 70, 200), 2)
    return cv2.circle(picture, pixel(moment.place), 6, (0, 0, 0), -1, cv2.LINE_AA)


def costmaps():
    rng, sensor = np.random.default_rng(1), drives.ZONES
    moments = drives.person(rng, hall=True, ahead_m=0.6 * sensor.sure_range_m)
    settings = ["vl53l5cx", {"tof.sure_range_m": sensor.sure_range_m}]
    pipeline = Pipeline.for_rig(drives.COLOUR, sensor.camera, drives.TOF_POSE, settings=settings)
    results, stands = drives.sensed(moments, sensor, pipeline, rng), drives.standing(moments)
    with_free = drives.mapped(moments, [(each.cloud, each.free) for each in results])
    without = drives.mapped(moments, [(each.cloud, each.cloud) for each in results])
    return {
        "a person stands": from_above(moments[stands], with_free[stands], moments[stands].in_map(results[stands].free)),
        "gone, without ~/free": from_above(moments[-1], without[-1], []),
        "gone, with ~/free": from_above(moments[-1], with_free[-1], moments[-1].in_map(results[-1].free)),
    }


def main(folder):
    with TemporaryDirectory() as scratch:
        rows, rig_file = RIG.rows(), Path(scratch, "rig.yaml")
        save(Path(folder, "book.jpg"), calibration(rows, rig_file))
        save(Path(folder, "zones.jpg"), depth(rows, rig_file))
    save(Path(folder, "costmap.jpg"), costmaps())


if __name__ == "__main__":
    main(sys.argv[1])
