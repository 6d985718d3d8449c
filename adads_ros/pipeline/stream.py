"""A frame's path: decode, rectify, register, sharpen, and carry. The node, replay and the library all take it."""

import copy
from collections.abc import Callable

import numpy as np

from adads_ros.alignment.misalignment import MisalignmentMonitor
from adads_ros.errors import AdadsError
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.rectification import Rectifier
from adads_ros.geometry.rig import Rig, rig_for
from adads_ros.geometry.transforms import TransformTree
from adads_ros.inference.estimate import Model
from adads_ros.inference.sharpening import sharpen
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.captures import ColourCapture, ColourDecoder, DepthCapture, DepthDecoder
from adads_ros.pipeline.carrier import Carrier
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.rig_sources import check_optical_frame, check_tof_frame, needs_tf, tof_pose
from adads_ros.pipeline.scenes import ColourScene, Scene
from adads_ros.settings import Settings
from adads_ros.trust.states import State
from adads_ros.trust.steadiness import hold_back_new_rims

_WIDE_RIG_M = 1.0  # cameras that are closer lose sight of each other's scene only when it is very near


class Stream:
    """One rig, under one set of settings, while time runs forward. Any change makes another stream.

    A frame stays with the stream that it began in, so no thread sees half of a change, and nothing crosses a reset.
    Each method takes pairs from one thread at a time, and colour frames by themselves from one more.
    """

    def __init__(
        self,
        settings: Settings,
        model: Model,
        warn: Callable[[str], None],
        rgb: Intrinsics | None = None,
        tof: Intrinsics | None = None,
    ) -> None:
        self.settings, self._model, self._warn = settings, model, warn
        self.last_model = model
        """What answered the last pair. `auto` chooses by the sensor."""
        self._colour, self._tof = ColourDecoder(settings.rgb, warn, rgb), DepthDecoder(settings.tof, warn, tof)
        self._rectifier: Rectifier | None = None
        self._rig: Rig | None = None
        self._was_sure: Array | None = None
        self._carrier, self.monitor = Carrier(), MisalignmentMonitor()

    def prepare(self, frame: Frame) -> ColourScene:
        """All that comes before the model, from messages. It is a `Scene` if the frame has depth."""
        colour = self._colour.from_message(frame.rgb, frame.rgb_info)
        if frame.tof is None:
            return self._rectified(colour)
        tof = self._tof.from_message(frame.tof, frame.tof_info, colour.calibration, frame.confidence)
        tof_ns = tof.stamp_ns + round(self.settings.sync.offset_s * 1e9)
        return self._registered(self._rectified(colour), tof, tof_ns, frame.transforms)

    def prepare_arrays(self, rgb: Array, depth: Array | None, confidence: Array | None, stamp_ns: int) -> ColourScene:
        frame = self._rectified(self._colour.from_array(rgb, stamp_ns))
        if depth is None:
            return frame
        tof = self._tof.from_array(depth, frame.colour.calibration, confidence, stamp_ns)
        return self._registered(frame, tof, stamp_ns, TransformTree())

    def answer(self, scene: ColourScene) -> Result:
        """For the moment that the colour frame was taken."""
        if isinstance(scene, Scene):
            result = self.measure(scene)
            if scene.pair_ns == scene.colour.stamp_ns:
                return result
        return self._carrier.answer(scene)

    def measure(self, scene: Scene) -> Result:
        """The first half of `answer`: for the moment that the ToF measured. Later colour frames are carried from it."""
        settings, pair = self.settings, scene.pair
        if scene.lack:
            self._warn(scene.lack)
        answer = sharpen(
            pair, self._model, align=settings.align, fill_deg=settings.output.fill_deg, misalignment=scene.misalignment
        )
        if (apart_m := np.linalg.norm(pair.rig.pose[:3, 3])) > _WIDE_RIG_M and answer.state.min() == State.OUTSIDE_VIEW:
            raise AdadsError(
                f"the two cameras' views do not overlap, as they are {apart_m:.3g} m apart: check the pose"
            )
        result, self.last_model = Result(**vars(answer), scene=scene), answer.model
        if not answer.model.outlines_silence:  # such outlines waver by more than the pixel that this holds back
            self._was_sure = hold_back_new_rims(result.state, result.sure(), self._was_sure)
        if settings.output.rate == "rgb":
            self._carrier.remember(result)
        return result

    def restarted(self) -> "Stream":
        """One that remembers no frame."""
        stream = copy.copy(self)
        stream._rig, stream._carrier, stream.monitor = None, Carrier(), MisalignmentMonitor()
        stream._was_sure = None
        return stream

    def with_settings(self, new: Settings) -> "Stream":
        """One that keeps whatever the change does not concern."""
        stream, old = copy.copy(self), self.settings
        stream.settings, stream._was_sure = new, None
        if new.rgb != old.rgb:
            stream._colour = ColourDecoder(new.rgb, self._warn, self._colour.source.given)
        if new.tof != old.tof:
            stream._tof = DepthDecoder(new.tof, self._warn, self._tof.source.given)
        if new.tof.pose != old.tof.pose:
            stream._rig = None
        if (new.rgb, new.tof, new.sync.offset_s) != (old.rgb, old.tof, old.sync.offset_s):
            stream._carrier, stream.monitor = Carrier(), MisalignmentMonitor()
        return stream

    def _rectified(self, colour: ColourCapture) -> ColourScene:
        settings, rectifier = self.settings, self._rectifier
        if not (rectifier and rectifier.serves == (colour.calibration, settings.output.scale)):
            rectifier = self._rectifier = Rectifier(colour.calibration, settings.output.scale)
        frame = ColourScene(settings, colour, rectifier(colour.rgb))
        if settings.output.rate == "rgb":
            self._carrier.see(frame)
        return frame

    def _registered(self, frame: ColourScene, tof: DepthCapture, tof_ns: int, transforms: TransformTree) -> Scene:
        settings, colour = self.settings, frame.colour
        pose = tof_pose(settings.tof, transforms, colour.frame_id, tof.frame_id, colour.stamp_ns, tof_ns)
        if needs_tf(settings.tof):
            check_tof_frame(colour.frame_id, tof.frame_id, colour.calibration.raw, tof.camera, self._warn)
        check_optical_frame(colour.frame_id, transforms, self._warn)
        rig = self._rig = rig_for(tof.camera, frame.view.camera, pose, self._rig)
        view, pair_ns = (
            self._carrier.view_at(frame, tof_ns) if settings.output.rate == "rgb" else (frame.view, colour.stamp_ns)
        )
        pair = ImagePair(view, tof.depth, rig)
        if pair.has_readings:
            self.monitor.add(pair.guide, pair.registration.cells, rig.guide, pair_ns, tof_ns)
        return Scene(settings, colour, frame.view, tof, tof_ns, pair, pair_ns, self.monitor.verdict)
