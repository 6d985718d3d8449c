"""A recording's frames for calibration. A bounded number are kept, however long it is."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.calibration import is_coarse
from adads_ros.extrinsics.clocks import MAX_PERIOD_S, Activity, nearest_frames, offset_by_activity
from adads_ros.extrinsics.outlines.views import OutlineView, make_view
from adads_ros.extrinsics.refusals import LEAST_VIEWS
from adads_ros.extrinsics.waving.starts import Clip, few_zones
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.rectification import Rectifier
from adads_ros.maps.arrays import Array, local_min, resize_nearest
from adads_ros.pipeline.captures import ColourDecoder, DepthCapture, DepthDecoder
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_CONFIDENCE, TOF_IMAGE
from adads_ros.pipeline.pairing import Pairer, stuck_stamps
from adads_ros.settings import TofSettings
from adads_ros.stamps import stamp_ns

_MAX_WIDTH_PX = 1000
_VIEWS, _COARSE_VIEWS = 48, 120
_SAME_OFFSET_S = 0.02
_CLIP_WIDTH_PX, _CLIP_S, _CLIP_PERIOD_NS = 160, 30, 25_000_000


class _Group(NamedTuple):
    """Stamps: of a run of ToF frames, and of the colour frame at its middle and the next, if that follows soon."""

    tof_ns: tuple[int, ...]
    colour_ns: tuple[int, ...]


class Decoders:
    """Both cameras, as a recording's first frame describes them."""

    def __init__(self, source: FrameSource, tof: TofSettings) -> None:
        self.first, warn = source.first_frame(), source.warnings.append
        self._colour, self._tof = ColourDecoder(source.settings.rgb, warn), DepthDecoder(tof, warn)
        self._intrinsics = self._colour.from_message(self.first.rgb, self.first.rgb_info).calibration

    def colour(self, message: Any) -> Array:
        return self._colour.from_message(message, self.first.rgb_info).rgb

    def depth(self, message: Any, confidence: Any = None) -> DepthCapture:
        return self._tof.from_message(message, self.first.tof_info, self._intrinsics, confidence)

    def rectifier(self, most_px: int) -> Rectifier:
        return Rectifier(self._intrinsics, min(most_px / self._intrinsics.raw.width, 1))


class RecordedFootage:
    """Reads the recording once when it is made, and again for each thing that is asked of it.

    The depth is as the driver sent it, whatever `tof.flip` says.
    """

    def __init__(self, source: FrameSource, report: Callable[[str], object]) -> None:
        self._source, self._report = source, report
        self._decode = Decoders(source, source.settings.tof.model_copy(update={"flip": "none"}))
        self.first, self._rectify = self._decode.first, self._decode.rectifier(_MAX_WIDTH_PX)
        self.colour = self._rectify.camera
        self._span_ns = max(source.runs_ns, key=lambda span: min(span[1], source.bag.end_ns) - span[0])
        if len(source.runs_ns) > 1:  # frames are known by their stamps, which the runs share
            source.warnings.append("the recording's time starts again, and only its longest run is used")
        self._activity = {RGB_IMAGE: Activity(), TOF_IMAGE: Activity()}
        self._views: dict[_Group, OutlineView | None] = {}
        """Offsets that are close choose the same frames."""
        self.offsets_s: Sequence[float] = self._survey()

    def views(self, offset_s: float, depth_frames: int) -> list[OutlineView]:
        self._report("matching outlines")
        groups = self._groups(offset_s, depth_frames)
        new = [group for group in groups if group not in self._views]
        depths = self._depths(stamp for group in new for stamp in group.tof_ns)
        colours = self._colours((stamp for group in new for stamp in group.colour_ns), self._rectify)
        for group in (group for group in new if depths.keys() >= set(group.tof_ns)):
            now_ns = (group.tof_ns[0] + group.tof_ns[-1]) // 2
            timed = [(colours[stamp], (stamp - now_ns) / 1e9) for stamp in group.colour_ns]
            self._views[group] = make_view(timed, [depths[stamp] for stamp in group.tof_ns], self.tof)
        return [view for group in groups if (view := self._views.get(group))]

    def clip(self) -> Clip | None:
        """It has the colour frames that any of the offsets would pair with its depth."""
        self._report("looking for something waved")
        tof_ns, zones = _thinned(self._activity[TOF_IMAGE].busiest_stamps(_CLIP_S)), few_zones(self.tof)
        stamps = np.unique(self._activity[RGB_IMAGE].stamps_ns)
        shifted = stamps[:, None] - np.rint(np.multiply(self.offsets_s, 1e9)).astype(np.int64)
        colour_ns = _thinned(stamps[((shifted > tof_ns[0] - 10**9) & (shifted < tof_ns[-1] + 10**9)).any(1)])
        colours, depths = self._colours(colour_ns, self._decode.rectifier(_CLIP_WIDTH_PX)), self._depths(tof_ns, zones)
        if min(len(depths), len(colours)) < LEAST_VIEWS:
            return None
        return Clip(*_in_order(colours, tof_ns[0]), *_in_order(depths, tof_ns[0]), zones)

    def examples(self, offset_s: float) -> tuple[list[Array], Array]:
        """Depth from all over the recording, with the most outline first, and the colour of that first."""
        groups = self._groups(offset_s) or self._groups(offset_s, least_tolerance_s=np.inf)
        colour_ns = {group.tof_ns[0]: group.colour_ns[0] for group in groups}
        ranked = sorted(self._depths(colour_ns).items(), key=lambda each: -_near_outlines(each[1]))
        (rgb,) = self._colours([colour_ns[ranked[0][0]]], self._rectify).values()
        return [depth for _, depth in ranked], rgb

    def _survey(self) -> list[float]:
        """The offset that is given, the one that the frames' arrivals suggest, and the one of their motion."""
        self._report("reading")
        source, sync = self._source, self._source.settings.sync
        roles, pairer = {source.inputs[role]: role for role in self._activity}, Pairer(sync)
        for topic, time_ns, message in source.bag.entries(roles, *self._span_ns):
            pairer.add(roles[topic], stamp := stamp_ns(message), None, time_ns)
            with source.rejecting():
                if roles[topic] == RGB_IMAGE:
                    values = self._decode.colour(message)[..., 1]
                else:
                    capture = self._decode.depth(message)
                    self.tof, values = capture.camera, capture.depth
                self._activity[roles[topic]].add(stamp, values)
        if not all(activity.stamps_ns for activity in self._activity.values()):
            raise source.nothing_usable()
        if stuck := stuck_stamps(source.inputs[role] for role in pairer.stuck):
            raise AdadsError(stuck)
        offsets_s = [sync.offset_s]
        for other_s in (sync.offset_s - (pairer.clock_gap_s or 0), offset_by_activity(*self._activity.values())):
            if other_s is not None and min(abs(other_s - known_s) for known_s in offsets_s) > _SAME_OFFSET_S:
                offsets_s.append(other_s)
        return offsets_s

    def _groups(self, offset_s: float, depth_frames: int = 1, least_tolerance_s: float = 0) -> list[_Group]:
        """From all over the recording."""
        colours, depths = (np.unique(activity.stamps_ns) for activity in self._activity.values())
        firsts, lasts = depths[: len(depths) + 1 - depth_frames], depths[depth_frames - 1 :]
        nearest = nearest_frames(colours, wanted := (firsts + lasts) // 2 + round(offset_s * 1e9))
        period_s = float(np.median(np.diff(colours))) / 1e9 if len(colours) > 1 else np.inf
        tolerances_s = self._source.settings.sync.tolerance_s, period_s / 2 if period_s <= MAX_PERIOD_S else 0
        is_paired = np.abs(colours[nearest] - wanted) <= max(least_tolerance_s, *tolerances_s) * 1e9
        paired = np.flatnonzero(is_paired & (lasts - firsts <= MAX_PERIOD_S * 1e9))
        count = min(_COARSE_VIEWS if is_coarse(self.tof) else _VIEWS, len(paired))
        return [
            _Group(tuple(depths[at:][:depth_frames].tolist()), _soon(colours[nearest[at] :][:2]))
            for at in paired[np.linspace(0, len(paired) - 1, count).astype(int)]
        ]

    def _colours(self, stamps: Iterable[int], rectify: Rectifier) -> dict[int, Array]:
        return self._read(RGB_IMAGE, stamps, lambda message: rectify(self._decode.colour(message)).rgb)

    def _depths(self, stamps: Iterable[int], camera: Camera | None = None) -> dict[int, Array]:
        """At this camera's size. A frame that lacks the confidence image which it needs is left out."""
        size, confidences = (camera or self.tof).size, dict.fromkeys(stamps)
        if TOF_CONFIDENCE in self._source.inputs:
            confidences = self._read(TOF_CONFIDENCE, confidences, lambda message: message)

        def depth(message: Any) -> Array:
            return resize_nearest(self._decode.depth(message, confidences[stamp_ns(message)]).depth, *size)

        return self._read(TOF_IMAGE, confidences, depth)

    def _read(self, role: str, stamps: Iterable[int], decode: Callable[[Any], Any]) -> dict[int, Any]:
        wanted, found = set(stamps), {}
        for _, _, message in self._source.bag.entries([self._source.inputs[role]], *self._span_ns) if wanted else ():
            if (stamp := stamp_ns(message)) in wanted and stamp not in found:
                with suppress(AdadsError):  # the survey has counted it
                    found[stamp] = decode(message)
        return found


def _near_outlines(depth: Array) -> float:
    """The steps in 1 / z, since a wrong pose shows most on near things."""
    nearness = np.fmax(1 / resize_nearest(depth, 32, 24), 0)
    return float(np.square(nearness - local_min(nearness)).clip(0, 4).sum())


def _soon(stamps_ns: Array) -> tuple[int, ...]:
    return tuple(stamps_ns[stamps_ns - stamps_ns[0] <= MAX_PERIOD_S * 1e9].tolist())


def _thinned(stamps_ns: Array) -> list[int]:
    """One in each of the clip's periods at most."""
    return stamps_ns[np.unique(stamps_ns // _CLIP_PERIOD_NS, return_index=True)[1]].tolist()


def _in_order(frames: dict[int, Array], since_ns: int) -> tuple[Array, Array]:
    stamps = sorted(frames)
    return np.array([frames[stamp] for stamp in stamps]), np.subtract(stamps, since_ns) / 1e9
