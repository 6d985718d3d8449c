"""A topic of better depth, brought into the colour camera by the same code as the ToF's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.errors import AdadsError
from adads_ros.geometry.registration import Registration
from adads_ros.geometry.rig import Rig, rig_for
from adads_ros.geometry.transforms import TransformTree
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline.captures import DepthDecoder
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_IMAGE, Frame
from adads_ros.pipeline.pairing import Pair, Pairer
from adads_ros.pipeline.rig_sources import NoExtrinsicsError, tof_pose
from adads_ros.pipeline.scenes import Scene
from adads_ros.settings import TofSettings
from adads_ros.stamps import stamp_ns

_FRAMES = "frames"


class Truth:
    def __init__(self, source: FrameSource, sensor: TofSettings) -> None:
        """`sensor` describes the truth's camera, as the `tof.` settings describe the ToF."""
        self._source = source
        self.notes: list[str] = []
        self.topic = source.truth
        if self.topic in (source.inputs[RGB_IMAGE], source.inputs[TOF_IMAGE]):
            raise AdadsError(f"--truth {self.topic} is one of the inputs")
        self._info = None
        if not (sensor.registered or sensor.calibration):
            if info := source.finder.info_of(self.topic, "--truth-param calibration:=FILE"):
                self._info = source.finder.firsts[info].message
            elif self._matches_colour():
                sensor = sensor.model_copy(update={"registered": True})
                self.notes.append(f"{self.topic} has the colour image's frame and size, and is taken to share its view")
            else:
                raise AdadsError(
                    f"the bag has no CameraInfo for {self.topic}: pass --truth-param calibration:=FILE, "
                    "or --truth-param registered:=true if it has the colour image's field of view"
                )
        self._decoder = DepthDecoder(sensor, self.notes.append)
        self._rig: Rig | None = None
        self._pairer = Pairer(source.sync.model_copy(update={"offset_s": 0.0}), lead=_FRAMES, partner=self.topic)

    def frames(self) -> Iterator[tuple[Frame, Any]]:
        """Each of the source's frames that has truth near its colour stamp, with that message."""
        return ((frame, message) for frame, message, *_ in self._pairs())

    def depth(self, message: Any, transforms: TransformTree, scene: Scene) -> Array:
        """Metres in the rectified colour image, NaN where the truth has none."""
        try:
            colour = scene.colour
            truth = self._decoder.from_message(message, self._info, colour.calibration)
            frames = colour.frame_id, truth.frame_id, colour.stamp_ns, truth.stamp_ns
            pose = tof_pose(self._decoder.settings, transforms, *frames)
            self._rig = rig_for(truth.camera, scene.view.camera, pose, self._rig)
            grid = Registration.of(self._rig, truth.depth).grid()
        except AdadsError as error:
            kind = NoExtrinsicsError if isinstance(error, NoExtrinsicsError) else AdadsError
            raise kind(f"{self.topic}: {str(error).replace(' tof.', ' --truth-param ')}") from error
        window = grid.window
        coarse = f"{self.topic} is coarser than the output, so it cannot judge edges finer than its own pixels"
        if window.width > 1.5 * grid.depth.shape[1] and coarse not in self.notes:
            self.notes.append(coarse)
        whole = np.full(scene.view.rgb.shape[:2], np.nan, np.float32)
        whole[window.slices] = resize_nearest(grid.depth, window.width, window.height)
        return whole

    def _pairs(self) -> Iterator[Pair]:
        for item in self._source.read([self.topic]):
            if isinstance(item, Frame):
                yield from self._pairer.add(_FRAMES, stamp_ns(item.rgb), item, item.arrived_ns)
            elif item.topic == self.topic:
                yield from self._pairer.add(self.topic, stamp_ns(item.message), item.message, item.time_ns)
        yield from self._pairer.flush()
        tolerance = f"within sync.tolerance_s ({self._pairer.settings.tolerance_s:g} s)"
        if not self._pairer.paired:
            raise AdadsError(f"no message on {self.topic} is {tolerance} of a colour frame")
        if self._pairer.unpaired:
            total = self._pairer.paired + self._pairer.unpaired
            self.notes.append(f"{self._pairer.unpaired} of {total} frames left out: no truth {tolerance}")

    def _matches_colour(self) -> bool:
        finder = self._source.finder
        views = [
            (finder.firsts[topic].message.header.frame_id, finder.sizes[topic])
            for topic in (self.topic, self._source.inputs[RGB_IMAGE])
            if topic in finder.firsts
        ]
        return len(views) == 2 and views[0] == views[1]
