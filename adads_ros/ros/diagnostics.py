"""`/diagnostics`, as REP 107 asks, and the same faults in the log."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from adads_ros.errors import cause_of
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_IMAGE
from adads_ros.ros.health import Health, health_of
from adads_ros.ros.session import Session

_REPEAT_S = 10.0


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned_s: dict[str, float] = {}

    def warn(self, message: str) -> None:
        """Log it, unless the same with other numbers was logged lately. One cause never hides another."""
        cause, now_s = cause_of(message), time.monotonic()
        recent = {known: time_s for known, time_s in self._warned_s.copy().items() if now_s - time_s < _REPEAT_S}
        if cause not in recent:
            self._warned_s = {**recent, cause: now_s}
            self._node.get_logger().warning(message)

    def publish(self, session: Session | None, refusal: str) -> None:
        """`refusal` is why the last transition failed, if it did."""
        if session and session.active:
            health = health_of(session)
            failure = session.processor.failure
            if health.logged and not (failure and failure.message == health.message):
                self.warn(health.message)
        elif refusal:
            health = Health(DiagnosticStatus.ERROR, refusal)
        else:
            health = Health(DiagnosticStatus.WARN, "inactive: activate it" if session else "unconfigured: configure it")
        figures = _figures(session) if session else {}
        status = DiagnosticStatus(
            level=health.level,
            name=f"{self._node.get_fully_qualified_name()[1:]}: depth",
            message=health.message,
            hardware_id=figures.get("device", "none"),
            values=[KeyValue(key=key, value=_text(value)) for key, value in figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)


def _figures(session: Session) -> dict[str, Any]:
    processor, meters, model = session.processor, session.inputs.meters, session.pipeline.stream.last_model
    misalignment = session.pipeline.misalignment
    return {
        "model": model.name,
        "device": model.device,
        "backend": model.backend,
        "sync_policy": session.intake.pairer.name,
        "rgb_rate_hz": meters[RGB_IMAGE].rate_hz,
        "tof_rate_hz": meters[TOF_IMAGE].rate_hz,
        "pair_rate_hz": session.pairs.rate_hz,
        "output_rate_hz": processor.latency.rate_hz,
        "model_rate_hz": processor.inference.rate_hz,
        "measurement_age_s": processor.age.median,
        "misalignment_px": misalignment.pixels if misalignment else float("nan"),
        "latency_s": processor.latency.median,
        "inference_s": processor.inference.median,
        "skew_s": session.pairs.median,
        "lost_frames": sum(meter.count for meter in session.inputs.losses.values()),
        "unpaired_frames": session.intake.pairer.unpaired,
        "dropped_frames": sum(processor.dropped.values()),
        **{f"dropped_{cause}": count for cause, count in processor.dropped.items()},
    }


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
