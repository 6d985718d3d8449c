"""A bag's messages as the frames that the node would have made of them."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice, pairwise

from tqdm import tqdm

from adads_ros.bags.colour_rate import ColourOrder
from adads_ros.bags.realsense_sdk import recorded_settings
from adads_ros.bags.recording import END_OF_TIME_NS, Entry, Recording
from adads_ros.bags.topics import DEPTH_TYPES, Choices, Finder
from adads_ros.bags.types import TF_MESSAGE
from adads_ros.errors import AdadsError, cause_of
from adads_ros.names import is_static
from adads_ros.pipeline import process
from adads_ros.pipeline.intake import RGB_IMAGE, RGB_INFO, TF, TF_STATIC, TOF_IMAGE, TOF_INFO, Frame, Intake
from adads_ros.pipeline.pairing import TOGETHER_NS, stuck_stamps
from adads_ros.pipeline.rig_sources import NoExtrinsicsError, implied_by_topic, needs_tf, topic_warning
from adads_ros.settings import Settings, SyncSettings
from adads_ros.stamps import stamp_ns

_MAX_LAG_S = 5.0
_MAX_REASONS = 5
_MAX_EARLY_TRANSFORMS = 1000


@dataclass(frozen=True)
class Selection:
    """Which part of a bag to use. Times count from its first message."""

    topics: Choices = field(default_factory=Choices)
    start_s: float = 0.0
    end_s: float = math.inf
    stride: int = 1
    stated: frozenset[str] = frozenset()
    """The settings that the user named, which the topics' names do not change."""

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < self.end_s:
            raise AdadsError("--start must be 0 or more, and less than --end")
        if self.stride < 1:
            raise AdadsError("--stride must be 1 or more")


class FrameSource:
    """Finds the topics when it is made, so that a bag of no use is refused before the model loads."""

    def __init__(self, bag: Recording, settings: Settings, selection: Selection, truth: str = "") -> None:
        self.bag, self.finder, self._selection = bag, Finder(bag), selection
        self.truth = self.finder.named(truth, "--truth", DEPTH_TYPES) or bag.truth
        self.inputs = self.finder.inputs(selection.topics, settings, besides=[self.truth])
        self._images = self.inputs[RGB_IMAGE], self.inputs[TOF_IMAGE]
        self.warnings: list[str] = []
        self.settings = settings = self._completed(settings)
        """The given ones, and what the bag itself says of its cameras."""
        self.transforms = self.finder.transforms(selection.topics.tf)
        if not (truth or needs_tf(settings.tof)):
            self.transforms = []
        self._infos = [topic for role, topic in self.inputs.items() if role in (RGB_INFO, TOF_INFO)]
        self._read_ahead_ns: dict[str, int] = {}
        """How far into the recording each TF topic has been read ahead."""
        self.start_ns, self.stop_ns = (
            round(min(seconds * 1e9, END_OF_TIME_NS - bag.start_ns - 1024)) + bag.start_ns
            for seconds in (selection.start_s, selection.end_s)
        )
        if self.start_ns >= bag.end_ns:
            raise AdadsError(f"--start is past the bag's end: it lasts {(bag.end_ns - bag.start_ns) / 1e9:.3f} s")
        resets_ns = [each for each in bag.resets_ns if self.start_ns < each < self.stop_ns]
        self.runs_ns = list(pairwise([self.start_ns, *resets_ns, self.stop_ns]))
        """Each stretch in which the recorder's clock does not start again."""
        self.sync = self._with_longer_queues(settings.sync)
        self._refuse_unstamped()
        self._intake = Intake(settings.model_copy(update={"sync": self.sync}))
        self._roles = [
            *self.inputs.items(),
            *((TF_STATIC if is_static(each) else TF, each) for each in self.transforms),
        ]
        self._seen: Counter[str] = Counter()
        self._pairs = 0
        self._colours = ColourOrder(self.sync.queue_size + 1)
        self._rejections: Counter[str] = Counter()
        self._first_of_cause: dict[str, str] = {}

    def read(self, also: Collection[str] = ()) -> Iterator[Entry | Frame]:
        """The entries of the inputs and of `also`, each followed by the frames that it completes."""
        yield from self._context()
        for start_ns, stop_ns in self.runs_ns:
            if start_ns > self.start_ns:
                self._intake.restart()
                self._begin_run(start_ns)
            for entry in self.bag.entries({*self.inputs.values(), *self.transforms, *also}, start_ns, stop_ns):
                self._seen[entry.topic] += 1
                yield entry
                yield from self._chosen(self._add(entry))
            yield from self._chosen(self._intake.flush())
        yield from self._colours.flush()
        if not self._pairs:
            raise AdadsError(self._why_no_pair())

    def first_frame(self) -> Frame:
        """Each camera's first image, paired or not, with the CameraInfo and TF that describe it."""
        for _ in self._context():
            pass
        rgb, tof = (next(self.bag.entries([topic], self.start_ns, self.stop_ns), None) for topic in self._images)
        if rgb is None or tof is None:
            raise AdadsError("a camera has no readable message between --start and --end")
        return self._intake.frame_of(rgb.message, tof.message)

    def pipeline(self) -> process.Pipeline:
        """With its model loaded. It warns through `losses`."""
        return process.Pipeline(self.settings, process.load_upsampler(self.settings), self.warnings.append)

    def progress_bar(self) -> tqdm:
        """Its total assumes that every frame is answered."""
        share = (min(self.stop_ns, self.bag.end_ns) - self.start_ns) / (self.bag.end_ns - self.bag.start_ns)
        role, stride = (RGB_IMAGE, 1) if self._intake.carries else (TOF_IMAGE, self._selection.stride)
        total = math.ceil(self.bag.topics[self.inputs[role]].count * share / stride)
        return tqdm(total=total, unit="frame", leave=False, mininterval=0.5, disable=None)

    @property
    def paired_fraction(self) -> float:
        return self._pairs / self._seen[self.inputs[TOF_IMAGE]]

    @property
    def rejected(self) -> int:
        return self._rejections.total()

    @contextmanager
    def rejecting(self) -> Iterator[None]:
        """A frame that cannot be used is counted and left out, as in the node. Unknown geometry ends the run."""
        try:
            yield
        except NoExtrinsicsError as error:
            moving = [name for name in self.finder.of_type([TF_MESSAGE]) if name not in self.transforms]
            hint = f", or pass --tf {moving[0]} if the pose is on that topic" if moving else ""
            raise AdadsError(f"{error}{hint}") from error
        except AdadsError as error:
            why = self._first_of_cause.setdefault(cause_of(str(error)), str(error))
            listed = why in self._rejections or len(self._rejections) < _MAX_REASONS
            self._rejections[why if listed else "other reasons"] += 1

    def losses(self) -> list[str]:
        """What was left out, and why."""
        colours, depths = (self._seen[topic] for topic in self._images)
        losses = [*self.bag.warnings, *self.warnings]
        if depths > 1 and (stuck := self._stuck()):
            losses.append(stuck)
        if unpaired := depths - self._pairs:
            tolerance = f"sync.tolerance_s ({self.sync.tolerance_s:g} s)"
            losses.append(f"{unpaired} of {depths} ToF frames had no partner within {tolerance}")
        total = f"{colours} colour frames" if self._intake.carries else f"{self._pairs} pairs"
        return losses + [f"{count} of {total} left out: {why}" for why, count in self._rejections.most_common()]

    def nothing_usable(self) -> AdadsError:
        return AdadsError(f"no frame could be used: {'; '.join(self._rejections)}")

    def _completed(self, settings: Settings) -> Settings:
        for camera, topic in zip(("rgb", "tof"), self._images, strict=True):
            settings = settings.updated(implied_by_topic(camera, topic, self._selection.stated))
            info = self.finder.firsts.get(self.inputs.get(f"{camera}/camera_info", ""))
            if info and (doubt := topic_warning(camera, topic, info.message, getattr(settings, camera))):
                self.warnings.append(doubt)
        given, recorded = settings.values(), recorded_settings(self.bag, *self._images)
        if settings.tof.scale and settings.tof.scale != recorded.get("tof.scale", settings.tof.scale):
            self.warnings.append(
                f"tof.scale is {settings.tof.scale:g}, but the bag's own unit is {recorded['tof.scale']:g}"
            )
        return settings.updated({name: value for name, value in recorded.items() if not given[name]})

    def _context(self) -> Iterator[Entry]:
        """Take in what was recorded before --start, and return the last of each kind."""
        resets_ns = [each for each in self.bag.resets_ns if each <= self.start_ns]
        topics = [*self._infos, *self.finder.transforms(self._selection.topics.tf)]
        for entry in (self.finder.firsts[topic] for topic in self._infos if topic in self.finder.firsts):
            self._add(entry)
        latest: dict[object, Entry] = {}
        for start_ns, stop_ns in pairwise([0, *resets_ns, self.start_ns]):
            self._begin_run(start_ns)
            for entry in self.bag.entries(topics, start_ns, stop_ns):
                self._add(entry)
                children = tuple(each.child_frame_id for each in getattr(entry.message, "transforms", ()))
                latest[entry.topic, children] = entry._replace(time_ns=self.start_ns)
        yield from (entry for entry in latest.values() if entry.topic != TF or self._selection.topics.tf)

    def _begin_run(self, start_ns: int) -> None:
        """A recorder often gets CameraInfo and TF after the first images, which they describe no less."""
        stop_ns = next((each for each in self.bag.resets_ns if each > start_ns), END_OF_TIME_NS)
        self._intake.forget_joints()
        self._read_ahead_ns = {}
        for topic in self._infos if start_ns else ():
            for entry in islice(self.bag.entries([topic], start_ns, stop_ns), 1):
                self._add(entry)
        for topic in self.transforms:
            for entry in islice(_until_time_jumps(self.bag.entries([topic], start_ns, stop_ns)), _MAX_EARLY_TRANSFORMS):
                self._add(entry)
                self._read_ahead_ns[topic] = entry.time_ns

    def _add(self, entry: Entry) -> list[Frame]:
        roles = [role for role, topic in self._roles if topic == entry.topic]
        if TF in roles and entry.time_ns < self._read_ahead_ns.get(entry.topic, 0):
            return []  # a second time, it would look like a jump back
        return [frame for role in roles for frame in self._intake.add(role, entry.message, entry.time_ns)]

    def _chosen(self, frames: list[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self._pairs += frame.tof is not None
            if frame.tof is None or (self._pairs - 1) % self._selection.stride == 0:
                yield from self._colours.add(frame) if self._intake.carries else [frame]

    def _with_longer_queues(self, sync: SyncSettings) -> SyncSettings:
        """Lengthen the queues by as much as one stream reached the recorder after the other."""
        firsts = [self.finder.firsts[topic] for topic in self._images if topic in self.finder.firsts]
        delays_s = [(first.time_ns - stamp_ns(first.message)) / 1e9 for first in firsts]
        if len(delays_s) < 2 or (lag_s := abs(delays_s[0] - delays_s[1] + sync.offset_s)) > _MAX_LAG_S:
            return sync
        lasts_s = max((self.bag.end_ns - self.bag.start_ns) / 1e9 - lag_s, 1e-3)
        rate_hz = max(self.bag.topics[topic].count for topic in self._images) / lasts_s
        return sync.model_copy(update={"queue_size": min(sync.queue_size + int(lag_s * rate_hz), 1000)})

    def _stuck(self) -> str:
        return stuck_stamps(self.inputs[role] for role in self._intake.pairer.stuck)

    def _refuse_unstamped(self) -> None:
        """Without stamps, frames go together only if they were recorded together."""
        firsts = [list(islice(self.bag.entries([topic], self.start_ns), 2)) for topic in self._images]
        is_unstamped = all(firsts) and not any(stamp_ns(entry.message) for two in firsts for entry in two)
        if is_unstamped and abs(firsts[0][0].time_ns - firsts[1][0].time_ns) > TOGETHER_NS:
            raise AdadsError(stuck_stamps(self._images))

    def _why_no_pair(self) -> str:
        for role, topic in self.inputs.items():
            if role not in (RGB_INFO, TOF_INFO) and not self._seen[topic]:
                return f"{topic} has no readable message between --start and --end"
        if stuck := self._stuck():
            return stuck
        skew_s = self._intake.pairer.clock_gap_s
        if skew_s is None:
            return "no frames pair: the confidence images' stamps differ from the depth's"
        apart = f"{abs(skew_s) * 1000:.0f} ms" if abs(skew_s) < 10 else f"{abs(skew_s):.0f} s"
        return (
            f"no ToF frame has a colour frame within sync.tolerance_s ({self.sync.tolerance_s:g} s): the nearest "
            f"stamps are {apart} apart; raise the tolerance, or if the cameras' clocks differ "
            f"try -p sync.offset_s:={self.sync.offset_s - skew_s:.3f}"
        )


def _until_time_jumps(transforms: Iterator[Entry]) -> Iterator[Entry]:
    """Stamps can start again under a recorder's clock that does not, and those after are not the first images'."""
    latest_ns: dict[str, int] = {}
    for entry in transforms:
        stamps_ns = {each.child_frame_id: stamp_ns(each) for each in entry.message.transforms}
        if any(stamp < latest_ns.get(child, stamp) for child, stamp in stamps_ns.items()):
            return
        latest_ns.update(stamps_ns)
        yield entry
