"""`sync.policy: message_filters`, held to the contract of `pipeline.pairing.Pairer`."""

from types import SimpleNamespace

from builtin_interfaces.msg import Time

from adads_ros.pipeline.pairing import Pairer, Stamped
from adads_ros.ros.message_types import import_ros_package
from adads_ros.settings import SyncSettings

_MAX_STAMP_NS = 2**31 * 10**9


def make_pairer(settings: SyncSettings) -> Pairer:
    """The pairer that `sync.policy` names."""
    return MessageFiltersPairer(settings) if settings.policy == "message_filters" else Pairer(settings)


class MessageFiltersPairer(Pairer):
    """`ApproximateTimeSynchronizer`, which pairs as soon as two stamps are within the tolerance, nearest or not.

    Alone it stops for good after stamps jump back, so `_forget` empties its queues. An exception in its
    callback leaves its lock held, so the callback only appends to a list.
    """

    name = "message_filters"

    def __init__(self, settings: SyncSettings) -> None:
        super().__init__(settings)
        library = import_ros_package("message_filters", "sync.policy message_filters")
        self._sources = {stream: library.SimpleFilter() for stream in (self.lead, self.partner)}
        self._matches: list[tuple[Stamped, Stamped]] = []
        slop_s = (self._tolerance_ns + 1.5) / 1e9  # it truncates to nanoseconds and excludes the limit
        self._synchroniser = library.ApproximateTimeSynchronizer(
            list(self._sources.values()), queue_size=settings.queue_size, slop=slop_s
        )
        self._synchroniser.registerCallback(lambda lead, partner: self._matches.append((lead.frame, partner.frame)))

    def _match(self, stream: str, frame: Stamped) -> list[tuple[Stamped, Stamped]]:
        if 0 <= frame.stamp_ns < _MAX_STAMP_NS:  # an offset can carry a stamp out of what rclpy's Time takes
            stamp = Time(sec=frame.stamp_ns // 10**9, nanosec=frame.stamp_ns % 10**9)
            self._sources[stream].signalMessage(SimpleNamespace(header=SimpleNamespace(stamp=stamp), frame=frame))
        matches, self._matches = self._matches, []
        return matches

    def _forget(self, stream: str) -> None:
        self._synchroniser.queues[list(self._sources).index(stream)].clear()
