"""What is wrong with a running node, and its likely cure. Causes come before their effects."""

import time
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus

from adads_ros.inference.per_size import in_preparation
from adads_ros.pipeline.intake import TOF_CONFIDENCE
from adads_ros.pipeline.pairing import stuck_stamps
from adads_ros.pipeline.rig_sources import NoCameraInfoError, NoExtrinsicsError
from adads_ros.ros.inputs import Inputs
from adads_ros.ros.processor import Processor
from adads_ros.ros.session import Session

PATIENCE_S = 2.5
"""With diagnostics at 1 Hz, this names a fault within five seconds."""
_TOLERATED_LOSS = 0.15


class Health(NamedTuple):
    level: bytes
    message: str
    serious: bool = False

    @property
    def logged(self) -> bool:
        return self.serious or self.level == DiagnosticStatus.ERROR


def health_of(session: Session) -> Health:
    if doing := in_preparation():
        return Health(DiagnosticStatus.WARN, doing)
    if stall := _stall(session.processor):
        return stall
    if fault := _silence(session.inputs) or _no_pairs(session):
        return Health(DiagnosticStatus.ERROR, fault)
    processor, now_s = session.processor, time.monotonic()
    if processor.failure and now_s - processor.failure.time_s < PATIENCE_S:
        some_succeed = now_s - processor.succeeded_s < PATIENCE_S
        return Health(DiagnosticStatus.WARN if some_succeed else DiagnosticStatus.ERROR, _failure(session))
    if (lack := processor.lack) and now_s - lack.since_s > PATIENCE_S:
        return Health(DiagnosticStatus.WARN if lack.sees_far else DiagnosticStatus.ERROR, lack.message, serious=True)
    if not session.pairs.count:
        return Health(DiagnosticStatus.WARN, "waiting for the first pair")
    if stuck := _stuck(session):
        return Health(DiagnosticStatus.WARN, f"{stuck}; frames are paired as they arrive")
    misalignment = session.pipeline.misalignment
    if warning := _losses(session.inputs) or (misalignment and misalignment.advice) or _unanswered(session):
        return Health(DiagnosticStatus.WARN, warning, serious=True)
    return Health(DiagnosticStatus.OK, "idle: no output has a subscriber" if processor.idle else "running")


def _stall(processor: Processor) -> Health | None:
    if (busy_s := max(processor.worker.busy_s, processor.carrier.busy_s)) < PATIENCE_S:
        return None
    if not processor.inference.count:
        cause = "the model is loaded and prepared for it; if it has stalled, check the device's load"
        return Health(DiagnosticStatus.WARN, f"the first frame has taken {busy_s:.0f} s, as {cause}", serious=True)
    cure = "lower output.scale, or check the device's load"
    return Health(DiagnosticStatus.ERROR, f"the worker has stalled on one frame for {busy_s:.0f} s: {cure}")


def _unanswered(session: Session) -> str:
    processor = session.processor
    measures = session.intake.carries and processor.inference.count > 1 and processor.inference.rate_hz
    if not measures or processor.latency.silent_s < PATIENCE_S:
        return ""
    return (
        "the model's answers are too old to carry when they are ready: raise output.max_carry_s, or lower output.scale"
    )


def _losses(inputs: Inputs) -> str:
    for topic, meter in inputs.losses.items():
        lost, came = meter.rate_hz, inputs.meters[topic].rate_hz
        if meter.count > 2 and lost > _TOLERATED_LOSS * (lost + came):
            return (
                f"{lost / (lost + came):.0%} of the frames on {inputs.name(topic)} are lost in transport: have the "
                "driver publish reliably, give it the DDS profile for large images, or lower its resolution"
            )
    return ""


def _silence(inputs: Inputs) -> str:
    silent = [topic for topic, meter in inputs.meters.items() if meter.silent_s > PATIENCE_S]
    return ". ".join(f"no messages on {inputs.name(topic)}: {_why_silent(inputs, topic)}" for topic in silent)


def _why_silent(inputs: Inputs, topic: str) -> str:
    mismatch = inputs.mismatch(topic)
    if mismatch is None:
        return f"it has no publisher; start the driver, or remap {topic}"
    return mismatch or "its publisher is silent, or large images get lost; check the driver and the DDS profile"


def _no_pairs(session: Session) -> str:
    if session.pairs.silent_s < PATIENCE_S + 0.5:  # later than a silent topic, which would be the cause
        return ""
    inputs, sync = session.inputs, session.settings.sync
    if session.intake.confidence_pairer.misses > 2:
        return f"{inputs.name(TOF_CONFIDENCE)} does not carry the depth's stamps: remap it, or unset tof.confidence"
    if stuck := _stuck(session):
        return stuck
    gap_s = (session.intake.pairer.clock_gap_s or 0) - sync.offset_s
    return (
        f"no pairs, as the clocks disagree: ToF stamps are {gap_s:+.3f} s from colour stamps; "
        f"put both drivers on one clock, set sync.offset_s to {-gap_s:.3f}, or raise sync.tolerance_s "
        f"({sync.tolerance_s:g}); if one camera only arrives late, raise sync.queue_size"
    )


def _stuck(session: Session) -> str:
    return stuck_stamps(map(session.inputs.name, session.intake.pairer.stuck))


def _failure(session: Session) -> str:
    failure, inputs = session.processor.failure, session.inputs
    assert failure
    if failure.kind is NoCameraInfoError:
        topic = f"{failure.camera}/camera_info"
        if mismatch := inputs.mismatch(topic):
            return f"no CameraInfo on {inputs.name(topic)}: {mismatch}"
        return str(NoCameraInfoError(failure.camera, inputs.name(topic)))
    if failure.kind is NoExtrinsicsError and inputs.tf_problem:
        return f"{failure.message}; {inputs.tf_problem}"
    return failure.message
