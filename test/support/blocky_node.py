"""The real node with `Blocky` for a model, which starts without torch. Its depth input can make it misbehave."""

import sys
import time

import numpy as np
from analytic import Blocky

from adads_ros.errors import AdadsError
from adads_ros.inference.per_size import PerSize
from adads_ros.ros.main import main

SLOW_M, STALL_M, OUT_OF_MEMORY_M, CRASH_M, NAN_M, ENGINE_M = 11, 12, 13, 14, 15, 16


class Moody(Blocky):
    def __call__(self, rgb, depth):
        mood = round(float(np.nanmedian(depth)))
        time.sleep({SLOW_M: 0.4, STALL_M: 600}.get(mood, 0))
        if mood == ENGINE_M:
            PerSize(lambda *sizes: time.sleep(600), "building an engine").get(*rgb.shape[:2], *depth.shape)
        if mood in (OUT_OF_MEMORY_M, CRASH_M):
            raise MemoryError("out of memory") if mood == OUT_OF_MEMORY_M else RuntimeError("kernel failed")
        return super().__call__(rgb, depth * np.nan if mood == NAN_M else depth)


def load(settings):
    if settings.model not in ("auto", "compact"):
        raise AdadsError(f"no model {settings.model}")
    return Moody()


if __name__ == "__main__":
    sys.exit(main(load))
