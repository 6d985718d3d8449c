"""Whether `adads calibrate` keeps its promises: python test/manual/calibration_sweep.py FOLDER KIND [SEED ...]

KIND is `rigs`, which move, or `books`, which are waved before a still rig. Seeds are numbers or ranges, and default to
0-74 and 0-23. The bags are kept in FOLDER, 18 and 45 MB each. It fails unless 90% of stated values lie within three
deviations, no accepted pose is clearly worse than its guess, and each well waved rig of 32x24 and up is calibrated.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from recordings import write
from rigs import BookRig, Rig

from adads_ros.cli.main import main

WORSE_PX = 2  # than the guess, which is half a degree
CALIBRATED_PX = 1.5


class Outcome(NamedTuple):
    rig: Rig
    found: dict | None
    message: str
    guess_px: float

    @property
    def px(self):
        return self.rig.found_px(self.found) if self.found else np.nan

    @property
    def deviations_out(self):
        return self.rig.deviations_out(self.found) if self.found else {}

    @property
    def group(self):
        return f"{self.rig.tof.width} zones across" if isinstance(self.rig, BookRig) else self.rig.motion


def calibrated(rig, folder):
    bag, out, err = folder / f"{type(rig).__name__}{rig.seed}", io.StringIO(), io.StringIO()
    if not bag.exists():
        write(bag, rig.rows())
    with redirect_stdout(out), redirect_stderr(err):
        status = main(["calibrate", str(bag), "--out", f"{bag}.yaml", "--json", "-p", f"tof.pose:={list(rig.guess)}"])
    found = None if status else rig.as_mounted(json.loads(out.getvalue()))
    return Outcome(rig, found, err.getvalue(), rig.misplacement_px(rig.guess))


def line(outcome):
    rig, found = outcome.rig, outcome.found
    what = f"{rig.motion:8}{rig.scene:6}focal {rig.focal_error:+4.0%}"
    if isinstance(rig, BookRig):
        what = f"{rig.person or 'alone':6}gain {rig.exposure:4.0%}"
    what = f"{rig.seed:3} {rig.tof.width:3} wide, {what}, guess {outcome.guess_px:4.1f} px"
    if not found:
        return f"{what}: {outcome.message.partition(': ')[2][:60]}"
    values = " ".join(f"{name} {out:.1f}" for name, out in outcome.deviations_out.items())
    offset_ms = 1000 * abs(rig.errors(found)["offset"])
    return f"{what}: {'kept' if found['keeps_guess'] else 'found'} {outcome.px:.1f} px, {offset_ms:.0f} ms; {values}"


def summary(name, outcomes):
    accepted = [each for each in outcomes if each.found]
    out = np.array([value for each in accepted for value in each.deviations_out.values()])
    kept = sum(each.found["keeps_guess"] for each in accepted)
    worse = sum(each.px > each.guess_px + WORSE_PX for each in accepted)
    print(
        f"{name}: {len(outcomes)} rigs, {len(outcomes) - len(accepted)} refused, {kept} keep the guess, {worse} worse;"
        f" of {len(out)} values, {np.sum(out <= 1)} within one deviation and {np.sum(out <= 3)} within three"
    )
    return np.sum(out <= 3) >= 0.9 * len(out) and not worse


if __name__ == "__main__":
    kind, seeds = {"rigs": (Rig, "0-74"), "books": (BookRig, "0-23")}[sys.argv[2]]
    ranges, outcomes = [[int(end) for end in word.split("-")] for word in sys.argv[3:] or [seeds]], []
    for seed in (seed for ends in ranges for seed in range(ends[0], ends[-1] + 1)):
        outcomes.append(calibrated(kind.numbered(seed), Path(sys.argv[1])))
        print(line(outcomes[-1]), flush=True)
    for group in dict.fromkeys(each.group for each in outcomes):
        summary(group, [each for each in outcomes if each.group == group])
    waved = [each for each in outcomes if each.rig.motion == "waved" and each.rig.scene != "box"]
    waved_px = [each.px for each in waved if each.rig.tof.width >= 32]
    print("well waved, 32x24 and up:", *(f"{px:.2f}" for px in waved_px), "px")
    sys.exit(not (summary("all", outcomes) and all(px < CALIBRATED_PX for px in waved_px)))
