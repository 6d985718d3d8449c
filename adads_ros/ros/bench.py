"""The running node's rate and latency, fed by a 30 Hz camera and a 10 Hz ToF from this process."""

import itertools
import statistics
import time
from dataclasses import replace
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.evaluation.moving_scene import PERIOD_TICKS, RATE_HZ, TICKS_A_TOF_FRAME, moving_frame
from adads_ros.pipeline.messages import POINT_CLOUD
from adads_ros.pipeline.outputs import TOPICS
from adads_ros.ros.client import NodeClient
from adads_ros.ros.message_types import MESSAGES, message_class
from adads_ros.settings import Settings
from adads_ros.stamps import stamp_ns

_WARM_UP_S = 3.0


def measure_live(
    settings: Settings, width: int, height: int, seconds: float, tof_size: tuple[int, int] | None = None
) -> dict[str, float]:
    """Latency runs from a colour frame's publishing to its depth's arrival here. The cloud is subscribed to too."""
    frames = [moving_frame(MESSAGES, width, height, tick, tof_size) for tick in range(PERIOD_TICKS)]
    ticks, arrivals = itertools.count(), list[tuple[int, int]]()

    def send() -> None:
        frame = frames[(tick := next(ticks)) % PERIOD_TICKS]
        frame.rgb.header.stamp = MESSAGES.header(time.time_ns(), "").stamp  # all of its messages share the header
        client.send(replace(frame, tof=None, tof_info=None) if tick % TICKS_A_TOF_FRAME else frame)

    def receive(depth: Any) -> None:
        arrivals.append((stamp_ns(depth), time.time_ns()))

    with NodeClient(settings.updated({"tof.registered": True, "autostart": True}).values()) as client:
        client.node.create_subscription(message_class(TOPICS["depth/image"]), "adads/depth/image", receive, 10)
        client.node.create_subscription(message_class(POINT_CLOUD), "adads/points", lambda _: None, 10, raw=True)
        client.wait(lambda: arrivals, meanwhile=send)
        start_ns = time.time_ns() + round(_WARM_UP_S * 1e9)
        end_ns = start_ns + round(seconds * 1e9)
        client.wait(lambda: time.time_ns() > end_ns, seconds + 60, send, 1 / RATE_HZ)
    latencies_ms = [(came_ns - sent_ns) / 1e6 for sent_ns, came_ns in arrivals if came_ns > start_ns]
    if len(latencies_ms) < 2:
        raise AdadsError("the node could not keep up at all: try a smaller --size")
    return {
        "rate_hz": len(latencies_ms) / seconds,
        "median_ms": statistics.median(latencies_ms),
        "p95_ms": statistics.quantiles(latencies_ms, n=20)[-1],
    }
