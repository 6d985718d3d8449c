"""The cloud's contract in many random rooms: PYTHONPATH=test/support python test/manual/contract.py [ROOMS]"""

import sys
from collections import defaultdict

import numpy as np
import rooms

from adads_ros import Upsampler


def main(count="500", first="0", model="auto"):
    upsampler, by_sensor = Upsampler.load(model), defaultdict(list)
    for seed in range(int(first), int(first) + int(count)):
        room, verdict = rooms.numbered(seed, upsampler)
        by_sensor[room.tof.size].append(verdict)
        if verdict.lost or verdict.behind_black or verdict.phantoms > 0.005 * verdict.points:
            print(f"room {seed}, {room.tof.size}: {verdict}", flush=True)
    for name, verdicts in (*sorted(by_sensor.items()), ("all", [v for each in by_sensor.values() for v in each])):
        total = rooms.Verdict(*np.sum(verdicts, axis=0))
        print(
            f"{name}: {len(verdicts)} rooms, {total.lost} of {total.obstacles} obstacles lost, "
            f"{total.phantoms / total.points:.3%} of {total.points} points in mid-air, "
            f"{total.behind_black} behind black"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
