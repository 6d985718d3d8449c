"""A recording's frames for calibration. A bounded number are kept, however long it is."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.calibration import is_coarse
from adads_ros.extrinsics.clocks import MAX_PERIOD_S, Activity, nearest_frames, offset_by_activity
from adads_ros.extrinsics.flatness import radial_votes
from adads_ros.extrinsics.outlines.views import OutlineView, make_view
from adads_ros.extrinsics.refusals import LEAST_VIEWS
from adads_ros.extrinsics.waving.starts import Clip, few_zones
from adads_ros.geometry.rectification import Rectifier
from adads_ros.maps.arrays import Array, local_min, resize_nearest
from adads_ros.pipeline.captures import ColourDecoder, DepthCapture, DepthDecoder
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_CONFIDENCE, TOF_IMAGE
from adads_ros.pipeline.pairing import Pairer, stuck_stamps
from adads_ros.stamps import stamp_ns

_MAX_WIDTH_PX = 1000
_VIEWS, _COARSE_VIEWS = 48, 120
_SAME_OFFSET_S = 0.02
_CLIP_WIDTH_PX, _CLIP_S, _CLIP_PERIOD_NS = 160, 30, 25_000_000

Key = tuple[str, int]
"""A message's role and stamp."""
Decoded = tuple[list[DepthCapture], list[tuple[Array, int]]]
"""A group's depth, and its colour images with their stamps."""


class RecordedFootage:
    """Reads the recording once when it is made, and again for each thing that is asked of it.

    The depth is as the driver sent it, whatever `tof.flip` says.
    """

    def __init__(self, source: FrameSource, report: Callable[[str], object]) -> None:
        self._source, self._report, self.first = source, report, source.first_frame()
        self._colours = ColourDecoder(source.settings.rgb, source.warnings.append)
        self._depths = DepthDecoder(source.settings.tof.model_copy(update={"flip": "none"}), source.warnings.append)
        self._intrinsics = self._colours.from_message(self.first.rgb, self.first.rgb_info).calibration
        self._rectify = self._rectifier(_MAX_WIDTH_PX)
        self.colour = self._rectify.camera
        self._activity = {RGB_IMAGE: Activity(), TOF_IMAGE: Activity()}
        self._outlines: dict[int, float] = {}
        """How much outline each ToF frame has, by its stamp."""
        self._views: dict[frozenset[Key], OutlineView | None] = {}
        """By their messages, since offsets that are close choose the same frames."""
        self.offsets_s: Sequence[float] = self._survey()

    def views(self, offset_s: float, depth_frames: int) -> list[OutlineView]:
        self._report("matching outlines")
        groups = [frozenset(keys) for keys in self._spread_out(self._pairs(offset_s, depth_frames))]
        for tofs, colours in self._read([sorted(keys) for keys in groups if keys not in self._views]):
            keys = [key for tof in tofs for key in self._depth_keys(tof.stamp_ns)]
            now_ns = (tofs[0].stamp_ns + tofs[-1].stamp_ns) // 2
            timed = [(rgb, (stamp - now_ns) / 1e9) for rgb, stamp in colours]
            view = make_view(timed, [tof.depth for tof in tofs], tofs[0].camera)
            self._views[frozenset(keys + [(RGB_IMAGE, stamp) for _, stamp in colours])] = view
        return [view for keys in groups if (view := self._views.get(keys))]

    def clip(self) -> Clip | None:
        """It has the colour frames that any of the offsets would pair with its depth."""
        self._report("looking for something waved")
        tof_ns = _thinned(self._activity[TOF_IMAGE].busiest_stamps(_CLIP_S))
        stamps = np.unique(self._activity[RGB_IMAGE].stamps_ns)
        shifted = stamps[:, None] - np.rint(np.multiply(self.offsets_s, 1e9)).astype(np.int64)
        colour_ns = _thinned(stamps[((shifted > tof_ns[0] - 10**9) & (shifted < tof_ns[-1] + 10**9)).any(1)])
        wanted = [*map(self._depth_keys, tof_ns), *([(RGB_IMAGE, stamp)] for stamp in colour_ns)]
        zones, depths, colours = few_zones(self.tof), dict[float, Array](), dict[float, Array]()
        for tofs, images in self._read(wanted, self._rectifier(_CLIP_WIDTH_PX)):
            depths |= {(tof.stamp_ns - tof_ns[0]) / 1e9: resize_nearest(tof.depth, *zones.size) for tof in tofs}
            colours |= {(stamp - tof_ns[0]) / 1e9: rgb for rgb, stamp in images}
        if min(len(depths), len(colours)) < LEAST_VIEWS:
            return None
        return Clip(*_in_order(colours), *_in_order(depths), zones)

    def clearest(self, offset_s: float) -> tuple[Array, Array]:
        """The colour and the depth of the pair with the most outline."""
        pairs = self._pairs(offset_s) or self._pairs(offset_s, least_tolerance_s=np.inf)
        tofs, colours = next(self._read([max(pairs, key=lambda keys: self._outlines[keys[0][1]])]))
        return colours[0][0], tofs[0].depth

    def radial_votes(self, offset_s: float) -> list[bool]:
        gain = self.tof.z_per_range if self._source.settings.tof.radial else 1
        depths = self._read(
            [[key for key in keys if key[0] != RGB_IMAGE] for keys in self._spread_out(self._pairs(offset_s))]
        )
        return [vote for (tof,), _ in depths for vote in radial_votes(tof.depth / gain, tof.camera)]

    def _survey(self) -> list[float]:
        """The offset that is given, the one that the frames' arrivals suggest, and the one of their motion."""
        self._report("reading")
        source, sync = self._source, self._source.settings.sync
        roles, pairer = {source.inputs[role]: role for role in self._activity}, Pairer(sync)
        for topic, time_ns, message in source.bag.entries(roles, source.start_ns, source.stop_ns):
            pairer.add(roles[topic], stamp := stamp_ns(message), None, time_ns)
            with source.rejecting():
                if roles[topic] == RGB_IMAGE:
                    values = self._colours.from_message(message, self.first.rgb_info).rgb[..., 1]
                else:
                    capture = self._depth(message, None)
                    self.tof, values = capture.camera, capture.depth
                    self._outlines[stamp] = _near_outlines(values)
                self._activity[roles[topic]].add(stamp, values)
        if not all(activity.stamps_ns for activity in self._activity.values()):
            raise source.nothing_usable()
        if pairer.stuck:
            raise AdadsError(stuck_stamps([source.inputs[role] for role in pairer.stuck]))
        offsets_s = [sync.offset_s]
        for other_s in (sync.offset_s - (pairer.clock_gap_s or 0), offset_by_activity(*self._activity.values())):
            if other_s is not None and min(abs(other_s - known_s) for known_s in offsets_s) > _SAME_OFFSET_S:
                offsets_s.append(other_s)
        return offsets_s

    def _pairs(self, offset_s: float, depth_frames: int = 1, least_tolerance_s: float = 0) -> list[list[Key]]:
        """Each run of ToF frames, the colour frame at its middle, and the next if that follows soon."""
        colours, depths = (np.unique(activity.stamps_ns) for activity in self._activity.values())
        firsts, lasts = depths[: len(depths) + 1 - depth_frames], depths[depth_frames - 1 :]
        nearest = nearest_frames(colours, wanted := (firsts + lasts) // 2 + round(offset_s * 1e9))
        period_s = float(np.median(np.diff(colours))) / 1e9 if len(colours) > 1 else np.inf
        tolerances_s = self._source.settings.sync.tolerance_s, period_s / 2 if period_s <= MAX_PERIOD_S else 0
        paired = np.abs(colours[nearest] - wanted) <= max(least_tolerance_s, *tolerances_s) * 1e9
        return [
            [key for stamp in depths[at:][:depth_frames].tolist() for key in self._depth_keys(stamp)]
            + [(RGB_IMAGE, stamp) for stamp in _soon(colours[nearest[at] :][:2])]
            for at in np.flatnonzero(paired & (lasts - firsts <= MAX_PERIOD_S * 1e9))
        ]

    def _depth_keys(self, stamp: int) -> list[Key]:
        return [(role, stamp) for role in (TOF_IMAGE, TOF_CONFIDENCE) if role in self._source.inputs]

    def _spread_out(self, pairs: list[list[Key]]) -> list[list[Key]]:
        most = _COARSE_VIEWS if is_coarse(self.tof) else _VIEWS
        return [pairs[index] for index in np.linspace(0, len(pairs) - 1, min(most, len(pairs))).astype(int)]

    def _read(self, wanted: list[list[Key]], rectify: Rectifier | None = None) -> Iterator[Decoded]:
        """Each group, as soon as its messages have been read."""
        source, held = self._source, {}
        users: dict[Key, list[list[Key]]] = defaultdict(list)
        for keys in wanted:
            for key in keys:
                users[key].append(keys)
        roles = {topic: role for role, topic in source.inputs.items() if role in (RGB_IMAGE, TOF_IMAGE, TOF_CONFIDENCE)}
        for topic, _, message in source.bag.entries(roles, source.start_ns, source.stop_ns):
            if users.get(key := (roles[topic], stamp_ns(message))):
                held[key] = message
                for keys in [keys for keys in users[key] if all(each in held for each in keys)]:
                    with suppress(AdadsError):  # the survey has counted it
                        yield self._decoded({each: held[each] for each in keys}, rectify or self._rectify)
                    for each in keys:
                        users[each].remove(keys)
                held = {each: value for each, value in held.items() if users[each]}

    def _decoded(self, messages: dict[Key, Any], rectify: Rectifier) -> Decoded:
        depths, colours = [], []
        for (role, stamp), message in messages.items():
            if role == TOF_IMAGE:
                depths.append(self._depth(message, messages.get((TOF_CONFIDENCE, stamp))))
            elif role == RGB_IMAGE:
                colours.append((rectify(self._colours.from_message(message, self.first.rgb_info).rgb).rgb, stamp))
        return depths, colours

    def _depth(self, message: Any, confidence: Any) -> DepthCapture:
        return self._depths.from_message(message, self.first.tof_info, self._intrinsics, confidence)

    def _rectifier(self, most_px: int) -> Rectifier:
        return Rectifier(self._intrinsics, min(most_px / self._intrinsics.raw.width, 1))


def _near_outlines(depth: Array) -> float:
    """The steps in 1 / z, since a wrong pose shows most on near things."""
    nearness = np.fmax(1 / resize_nearest(depth, 32, 24), 0)
    return float(np.square(nearness - local_min(nearness)).clip(0, 4).sum())


def _soon(stamps_ns: Array) -> list[int]:
    return stamps_ns[stamps_ns - stamps_ns[0] <= MAX_PERIOD_S * 1e9].tolist()


def _thinned(stamps_ns: Array) -> list[int]:
    """One in each of the clip's periods at most."""
    return stamps_ns[np.unique(stamps_ns // _CLIP_PERIOD_NS, return_index=True)[1]].tolist()


def _in_order(frames: dict[float, Array]) -> tuple[Array, Array]:
    times_s = sorted(frames)
    return np.array([frames[time_s] for time_s in times_s]), np.array(times_s)
