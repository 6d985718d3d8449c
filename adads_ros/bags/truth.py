"""A topic of better depth, brought into the colour camera by the same code as the ToF's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from adads_ros.bags.frames import FrameSource
from adads_ros.errors import AdadsError
from adads_ros.pipeline.geometry import NoExtrinsicsError
from adads_ros.pipeline.intake import RGB_IMAGE, TOF_IMAGE, Frame
from adads_ros.pipeline.process import Pipeline
from adads_ros.sensor.arrays import Array, resize_nearest
from adads_ros.sensor.pairing import RGB, TOF, NearestPairer, Pair, stamp_ns
from adads_ros.settings import TofSettings


class Truth:
    def __init__(self, source: FrameSource, pipeline: Pipeline, sensor: TofSettings) -> None:
        """`sensor` describes the truth's camera, as the `tof.` settings describe the ToF."""
        self._source = source
        self.notes: list[str] = []
        self.topic = source.truth
        if self.topic in (source.inputs[RGB_IMAGE], source.inputs[TOF_IMAGE]):
            raise AdadsError(f"--truth {self.topic} is one of the inputs")
        settings = pipeline.settings.model_copy(update={"tof": sensor})
        self._info = None
        if not (sensor.registered or sensor.calibration):
            if info := source.finder.info_of(self.topic, "--truth-param calibration:=FILE"):
                self._info = source.finder.firsts[info].message
            elif self._matches_colour():
                settings = settings.updated({"tof.registered": True})
                self.notes.append(f"{self.topic} has the colour image's frame and size, and is taken to share its view")
            else:
                raise AdadsError(
                    f"the bag has no CameraInfo for {self.topic}: pass --truth-param calibration:=FILE, "
                    "or --truth-param registered:=true if it has the colour image's field of view"
                )
        self._pipeline = Pipeline(settings, pipeline.upsampler)
        self._pairer = NearestPairer(source.sync.model_copy(update={"offset_s": 0.0}))

    def frames(self) -> Iterator[tuple[Frame, Any]]:
        """Each of the source's frames that has truth near its colour stamp, with that message."""
        return ((frame, message) for message, frame, _ in self._pairs())

    def depth(self, frame: Frame, message: Any) -> Array:
        """Metres in the rectified colour image, NaN where the truth has none."""
        try:
            scene = self._pipeline.prepare(replace(frame, tof=message, tof_info=self._info, confidence=None))
        except AdadsError as error:
            kind = NoExtrinsicsError if isinstance(error, NoExtrinsicsError) else AdadsError
            raise kind(f"{self.topic}: {str(error).replace(' tof.', ' --truth-param ')}") from error
        window = scene.grid.window
        coarse = f"{self.topic} is coarser than the output, so it cannot judge edges finer than its own pixels"
        if window.width > 1.5 * scene.grid.depth.shape[1] and coarse not in self.notes:
            self.notes.append(coarse)
        whole = np.full(scene.view.rgb.shape[:2], np.nan, np.float32)
        whole[window.slices] = resize_nearest(scene.grid.depth, window.width, window.height)
        return whole

    def _pairs(self) -> Iterator[Pair]:
        """The pairer gives each of its `TOF` items the nearest `RGB` one: here, each frame the nearest truth."""
        last_ns = repeats = 0
        for item in self._source.read([self.topic]):
            if isinstance(item, Frame):
                # Two ToF frames can share a colour frame, and a pairer takes a repeated stamp for a restart.
                repeats = repeats + 1 if stamp_ns(item.rgb) == last_ns else 0
                last_ns = stamp_ns(item.rgb)
                yield from self._pairer.add(TOF, last_ns + repeats, item)
            elif item.topic == self.topic:
                yield from self._pairer.add(RGB, stamp_ns(item.message), item.message)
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
