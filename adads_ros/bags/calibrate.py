"""A recording's views for calibration. A bounded number are kept, however long it is."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.bags.topics import is_static
from adads_ros.errors import AdadsError
from adads_ros.extrinsics.clocks import MAX_PERIOD_S, Activity, offset_by_activity
from adads_ros.extrinsics.flatness import looks_radial, radial_votes
from adads_ros.extrinsics.solve import LEAST_VIEWS, Solution, find_rough, no_evidence, solve
from adads_ros.extrinsics.views import View, make_view
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.rectification import Rectifier
from adads_ros.geometry.transforms import TransformTree, frame_name, pose_matrix
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.captures import ColourDecoder, DepthCapture, DepthDecoder
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_CONFIDENCE, TOF_IMAGE, Frame, stuck_stamps
from adads_ros.pipeline.pairing import NearestPairer
from adads_ros.pipeline.rig_sources import NoExtrinsicsError, needs_tf, tof_pose
from adads_ros.settings import Settings
from adads_ros.stamps import stamp_ns

_MAX_WIDTH_PX, _MAX_TRANSFORMS = 1000, 1000
_VIEWS, _COARSE_VIEWS, _COARSE_CELLS = 48, 120, 400  # a sensor of few cells needs more views
_SAME_OFFSET_S = 0.02
_QUARTER_TURNS = [pose_matrix([0, 0, 0, 0, 0, np.sin(half), np.cos(half)]) for half in np.radians([0, 45, 90, 135])]


@dataclass(frozen=True)
class Calibrated:
    solution: Solution
    guess: Array
    tof: Camera
    """With the focal length that was given."""
    radial: bool | None
    clearest: Frame
    """The pair with the most outlines."""
    transforms: TransformTree
    """The recording's, whether or not they gave the guess."""


class Calibrator:
    """Reads the recording once for its motion, and again for the views of each offset that it tries."""

    def __init__(self, source: FrameSource, settings: Settings, report: Callable[[str], object]) -> None:
        if settings.tof.registered:
            raise AdadsError("tof.registered leaves no pose to find: record the driver's raw depth, and unset it")
        self._source, self._settings, self._report = source, settings, report
        self._first = source.first_frame()
        self._colour, self._tof = (
            ColourDecoder(settings.rgb, source.warnings.append),
            DepthDecoder(settings.tof, source.warnings.append),
        )
        self._calibration = self._colour.from_message(self._first.rgb, self._first.rgb_info).calibration
        self._rectify = Rectifier(self._calibration, min(_MAX_WIDTH_PX / self._calibration.raw.width, 1))
        self._activity = {RGB_IMAGE: Activity(), TOF_IMAGE: Activity()}
        self._camera: Camera | None = None
        self._clearest, self._most_outlines = self._first, 0.0
        self._votes: list[bool] = []

    def run(self, focal: bool) -> Calibrated:
        self._report("reading")
        offsets_s, poses, roughs = self._offsets(), self._guesses(), []
        assert self._camera
        for offset_s in offsets_s:
            self._report("searching")
            if len(views := self._views(offset_s)) >= LEAST_VIEWS:
                roughs.append(find_rough(views, self._rectify.camera, self._camera, poses, offset_s, focal))
        if not roughs:
            raise AdadsError(f"fewer than {LEAST_VIEWS} pairs of frames show an outline: {no_evidence()}")
        rough = max(roughs, key=lambda each: each.agreement)
        self._report("refining")
        views = self._views(rough.offset_s, votes=focal)
        solution = solve(
            rough, views if len(views) >= LEAST_VIEWS else rough.problem.views, lambda: self._report("checking")
        )
        return Calibrated(solution, poses[0], self._camera, looks_radial(self._votes), self._clearest, self._tree())

    def _tree(self) -> TransformTree:
        tree = TransformTree()
        for topic in dict.fromkeys([*self._source.finder.transforms(""), *self._source.transforms]):
            for entry in islice(self._source.bag.entries([topic]), _MAX_TRANSFORMS):
                tree = tree.updated(entry.message, static=is_static(topic))
        return tree

    def _guesses(self) -> list[Array]:
        """The settings' pose or TF's. With neither, a ToF in the camera's place, each way up."""
        first, tof = self._first, self._settings.tof
        frames = first.rgb.header.frame_id, first.tof.header.frame_id
        if not (needs_tf(tof) and frame_name(frames[0]) == frame_name(frames[1])):
            with suppress(NoExtrinsicsError):
                return [tof_pose(tof, first.transforms, *frames, stamp_ns(first.rgb), stamp_ns(first.rgb))]
        return _QUARTER_TURNS

    def _offsets(self) -> list[float]:
        """Those worth a try: the one given, the one that the frames' arrivals suggest, and the one of their motion."""
        source, sync = self._source, self._settings.sync
        roles, pairer = {source.inputs[role]: role for role in self._activity}, NearestPairer(sync)
        for topic, time_ns, message in source.bag.entries(roles, source.start_ns, source.stop_ns):
            pairer.add(roles[topic], stamp_ns(message), None, time_ns)
            with source.rejecting():
                if roles[topic] == RGB_IMAGE:
                    values = self._colour.from_message(message, self._first.rgb_info).rgb[..., 1]
                else:
                    values = self._depth(message, None).depth
                self._activity[roles[topic]].add(stamp_ns(message), values)
        if not all(activity.stamps_ns for activity in self._activity.values()):
            raise source.nothing_usable()
        if pairer.stuck:
            raise AdadsError(stuck_stamps([source.inputs[role] for role in pairer.stuck]))
        offsets_s = [sync.offset_s]
        for other_s in (sync.offset_s - (pairer.clock_gap_s or 0), offset_by_activity(*self._activity.values())):
            if other_s is not None and min(abs(other_s - known_s) for known_s in offsets_s) > _SAME_OFFSET_S:
                offsets_s.append(other_s)
        return offsets_s

    def _views(self, offset_s: float, votes: bool = False) -> list[View]:
        """Spread over the recording. Each is made as soon as its messages have been read."""
        source, views, held = self._source, [], {}
        waiting = self._chosen(offset_s)
        users: dict[tuple[str, int], list[list[tuple[str, int]]]] = defaultdict(list)
        for keys in waiting:
            for key in keys:
                users[key].append(keys)
        roles = {topic: role for role, topic in source.inputs.items() if role in (RGB_IMAGE, TOF_IMAGE, TOF_CONFIDENCE)}
        for topic, _, message in source.bag.entries(roles, source.start_ns, source.stop_ns):
            if users.get(key := (roles[topic], stamp_ns(message))):
                held[key] = message
                for keys in [keys for keys in users[key] if all(each in held for each in keys)]:
                    with suppress(AdadsError):  # the first reading has counted it
                        views.append(self._view([held[each] for each in keys], [role for role, _ in keys], votes))
                    for each in keys:
                        users[each].remove(keys)
                held = {each: value for each, value in held.items() if users[each]}
        return [view for view in views if view]

    def _chosen(self, offset_s: float) -> list[list[tuple[str, int]]]:
        """For each view the role and stamp of its depth, its colour, and the next colour frame if that follows soon."""
        assert self._camera
        colours, depths = (np.unique(activity.stamps_ns) for activity in self._activity.values())
        wanted = depths + round(offset_s * 1e9)
        after = np.searchsorted(colours, wanted).clip(0, len(colours) - 1)
        before = np.maximum(after - 1, 0)
        nearest = np.where(wanted - colours[before] < colours[after] - wanted, before, after)
        period_s = float(np.median(np.diff(colours))) / 1e9 if len(colours) > 1 else np.inf
        tolerance_s = max(self._settings.sync.tolerance_s, period_s / 2 if period_s <= MAX_PERIOD_S else 0)
        paired = np.flatnonzero(np.abs(colours[nearest] - wanted) <= tolerance_s * 1e9)
        most = _COARSE_VIEWS if self._camera.width * self._camera.height < _COARSE_CELLS else _VIEWS
        chosen = []
        for index in paired[np.linspace(0, len(paired) - 1, min(most, len(paired))).astype(int)]:
            stamps = colours[nearest[index] :][:2].tolist()
            keys = [(TOF_IMAGE, int(depths[index]))]
            keys += [(RGB_IMAGE, stamp) for stamp in stamps if stamp - stamps[0] <= MAX_PERIOD_S * 1e9]
            chosen.append(keys + [(TOF_CONFIDENCE, keys[0][1])] * (TOF_CONFIDENCE in self._source.inputs))
        return chosen

    def _view(self, messages: list[Any], roles: list[str], votes: bool) -> View | None:
        confidence = messages.pop() if roles[-1] == TOF_CONFIDENCE else None
        tof = self._depth(messages[0], confidence)
        colour, *later = (self._colour.from_message(message, self._first.rgb_info) for message in messages[1:])
        following = [(self._rectify(each.rgb).rgb, (each.stamp_ns - colour.stamp_ns) / 1e9) for each in later]
        skew_s = (tof.stamp_ns - colour.stamp_ns) / 1e9
        view = make_view(self._rectify(colour.rgb).rgb, tof.depth, tof.camera, skew_s, next(iter(following), None))
        if votes:
            self._votes += radial_votes(
                tof.depth / tof.camera.z_per_range if self._settings.tof.radial else tof.depth, tof.camera
            )
        if view and view.points[5].sum() > self._most_outlines * 0.99:
            self._most_outlines = max(view.points[5].sum(), self._most_outlines)
            self._clearest = replace(self._first, rgb=messages[1], tof=messages[0], confidence=confidence)
        return view

    def _depth(self, message: Any, confidence: Any) -> DepthCapture:
        capture = self._tof.from_message(message, self._first.tof_info, self._calibration, confidence)
        self._camera = self._camera or capture.camera
        return capture
