"""What Nav2's voxel grid makes of seeded drives, from the raw ToF and from our clouds.

PYTHONPATH=test/support python test/manual/obstacles.py [zones|dense] [SEEDS]
"""

import logging
import sys
from collections import defaultdict

import drives
import numpy as np

from adads_ros import Pipeline, Upsampler
from adads_ros.settings_files import to_settings
from adads_ros.trust.free_space import free_rays

SENSORS = {"zones": (drives.ZONES, "vl53l5cx"), "dense": (drives.DENSE, {})}


def raw(result, silent_m=np.nan):
    """Each cell's own point."""
    z, (x, y) = np.nan_to_num(result.scene.tof.depth, nan=silent_m, posinf=np.nan), result.scene.tof.camera.rays
    return np.dstack([x * z, y * z, z])[z > 0] + drives.TOF_POSE[:3]


def sources(results, sure_range_m, preset):
    """Each row's name, its points to mark and to clear with, and its marking range."""
    ours, near_m = [(each.cloud, each.free) for each in results], round(sure_range_m - 0.2, 2)
    by_preset = [(each.cloud, free_rays(each.scene.pair, each.scene.tof.silent, preset.tof)) for each in results]
    yield "The raw ToF", [(raw(each), raw(each)) for each in results], None
    yield "The same, with silence taken as free", [(raw(each), raw(each, 4.0)) for each in results], None
    yield "`~/points` alone", [(each.cloud, each.cloud) for each in results], None
    yield f"With `~/free`, sure to {preset.tof.sure_range_m:g} m", by_preset, None
    yield f"With `~/free`, sure to {sure_range_m:g} m", ours, None
    yield f"The same, marking to {near_m:g} m", ours, near_m


def of_person(moments, maps, sensor):
    """Seconds from entering the view to being marked, and from leaving the spot to its being cleared. NaN is never."""
    stood = drives.standing(moments)
    spot = drives.middle_of(moments[stood].thing)
    enters = next(n for n, moment in enumerate(moments) if moment.shows_thing(sensor))
    seen = next((n for n, moment in enumerate(moments) if drives.holds(maps[n], moment.thing)), np.nan)
    leaves = next(n for n in range(stood, len(maps)) if moments[n].thing.distance_m(spot.low[None, :2])[0] > 0.15)
    cleared = next((n for n in range(leaves, len(maps)) if not drives.holds(maps[n], spot)), np.nan)
    return {
        "seen": (seen - enters) * drives.PERIOD_S,
        "cleared": np.nan if np.isnan(seen) else (cleared - leaves) * drives.PERIOD_S,
        "cells left": drives.false_cells(maps[-1], moments[-1]),
    }


def of_thing(moments, maps, _):
    return {
        "kept": drives.holds(maps[-1], moments[-1].thing),
        "false cells": drives.false_cells(maps[-1], moments[-1]),
    }


def summary(figure, values):
    if figure == "kept":
        return f"{sum(values)}"
    if "cells" in figure:
        return f"{np.mean(values):.1f}"
    return f"{np.isfinite(values).sum()}" + (f", {np.nanmean(values):.2f} s" if np.isfinite(values).any() else "")


def main(name="zones", seeds="12"):
    logging.disable(logging.WARNING)
    (sensor, preset), model = SENSORS[name], Upsampler.load(device="cpu", threads=1)
    sure_m, rows = sensor.sure_range_m, defaultdict(lambda: defaultdict(list))
    for seed in range(int(seeds)):
        rng, hall = np.random.default_rng(seed), seed % 2 == 1
        for kind, moments, judge in (
            ("near person", drives.person(rng, hall, sure_m * rng.uniform(0.5, 0.65)), of_person),
            ("far person", drives.person(rng, hall, sure_m * rng.uniform(1.2, 1.6)), of_person),
            ("low box", drives.low_box(rng, hall), of_thing),
            ("black post", drives.black_post(rng, hall), of_thing),
        ):
            settings = [preset, {"tof.sure_range_m": sure_m}]
            pipeline = Pipeline.for_rig(drives.COLOUR, sensor.camera, drives.TOF_POSE, model, settings)
            results = drives.sensed(moments, sensor, pipeline, rng)
            for row, clouds, marking_range_m in sources(results, sure_m, to_settings(preset)):
                for figure, value in judge(moments, drives.mapped(moments, clouds, marking_range_m), sensor).items():
                    rows[row][kind, figure].append(value)
    print(f"{seeds} drives of each kind, with the model {results[0].model.name}")
    print("| source |", " | ".join(": ".join(column) for column in next(iter(rows.values()))), "|")
    for row, columns in rows.items():
        print(f"| {row} |", " | ".join(summary(figure, values) for (_, figure), values in columns.items()), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
