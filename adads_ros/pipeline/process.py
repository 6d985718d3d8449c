"""One rig's stream: decode, register, align, run the model, check its answer against the readings, carry it."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adads_ros.alignment.displacement import Alignment, find_alignment
from adads_ros.alignment.misalignment import Misalignment, MisalignmentMonitor
from adads_ros.decoding import readings
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.rectification import ColourView, Rectifier
from adads_ros.geometry.registration import Registration
from adads_ros.geometry.rig import Rig, rig_for
from adads_ros.geometry.transforms import TransformTree, frame_name, pose_of
from adads_ros.inference.estimate import DepthEstimate
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline import answers, doubts
from adads_ros.pipeline.captures import ColourCapture, ColourDecoder, DepthCapture, DepthDecoder
from adads_ros.pipeline.carrier import Carrier
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.results import ColourScene, Result, Scene
from adads_ros.pipeline.rig_sources import check_frame_ids, check_shared_frame, needs_tf, tof_pose
from adads_ros.rig_files import with_rig_files
from adads_ros.settings import FILL_PX_DEG, Settings

Model = Callable[[Array, Array], DepthEstimate]
"""An `Upsampler`, or anything that is called like one and has its `name`, `device` and `backend`."""


class _Setup(NamedTuple):
    """Replaced whole, so that a frame never sees half of a change."""

    settings: Settings
    colour: ColourDecoder
    tof: DepthDecoder


class Pipeline:
    """Owns one rig's geometry and sizes. Several can share a model. A frame that cannot be used raises `AdadsError`."""

    def __init__(self, settings: Settings, upsampler: Model, warn: Callable[[str], None] | None = None) -> None:
        self.upsampler: Any = upsampler
        self.model: Any = upsampler
        """What answered the last frame. `auto` chooses by the sensor."""
        self._warn, self._warned = warn or logging.getLogger(__name__).warning, set[str]()
        self._setup = _Setup(settings, ColourDecoder(settings.rgb, self.warn), DepthDecoder(settings.tof, self.warn))
        self._rectifier: Rectifier | None = None
        self._rig: Rig | None = None
        self._carrier, self._watch = Carrier(), MisalignmentMonitor()

    @classmethod
    def for_rig(
        cls,
        rgb: Camera | str | Path,
        tof: Camera | str | Path | None,
        pose: Sequence[float] | Array | str | Path | None = None,
        upsampler: Model | None = None,
        settings: Settings | None = None,
    ) -> "Pipeline":
        """For `process`. Each camera is a `Camera` or a calibration file, and `tof=None` means `tof.registered`.

        `pose` is the ToF's in the colour camera's optical frame: [x, y, z, qx, qy, qz, qw], a 4x4 matrix or a file.
        """
        settings = (settings or Settings()).updated({"tof.registered": True} if tof is None else {})
        if pose is not None:
            settings = settings.updated(
                with_rig_files({"tof.pose": str(pose) if isinstance(pose, str | Path) else pose_of(pose)})
            )
        elif isinstance(tof, str | Path) and not settings.tof.pose:
            settings = settings.updated({"tof.pose": with_rig_files({"tof.calibration": str(tof)}).get("tof.pose", ())})
        if needs_tf(settings.tof):
            raise AdadsError("no extrinsics: give the ToF's pose in the colour camera's optical frame")
        colour, depth = (
            None if camera is None else Intrinsics.of(camera, role) for camera, role in ((rgb, "rgb"), (tof, "tof"))
        )
        pipeline = cls(settings, upsampler or load_upsampler(settings))
        warn = pipeline.warn
        pipeline._setup = _Setup(
            settings, ColourDecoder(settings.rgb, warn, colour), DepthDecoder(settings.tof, warn, depth)
        )
        return pipeline

    @property
    def settings(self) -> Settings:
        return self._setup.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        """From the next frame on. What the change does not concern is kept, and a refused one changes nothing."""
        old, colour, tof = self._setup
        if settings.rgb != old.rgb:
            colour = ColourDecoder(settings.rgb, self.warn, colour.source.given)
        if settings.tof != old.tof:
            tof = DepthDecoder(settings.tof, self.warn, tof.source.given)
        self._setup = _Setup(settings, colour, tof)
        if settings.tof.pose != old.tof.pose:
            self._rig = None
        if (settings.rgb, settings.tof, settings.sync.offset_s) != (old.rgb, old.tof, old.sync.offset_s):
            self._carrier, self._watch = Carrier(), MisalignmentMonitor()

    @property
    def misalignment(self) -> Misalignment | None:
        """What recent frames say of the calibration. None until they have shown enough outlines."""
        return self._watch.verdict

    def forget(self) -> None:
        """Drop what earlier frames have left."""
        self._rig, self._carrier, self._watch = None, Carrier(), MisalignmentMonitor()
        self._setup.colour.source.forget()
        self._setup.tof.source.forget()

    def __call__(self, frame: Frame) -> Result:
        """From messages."""
        return self.carry(self.look(frame)) if frame.tof is None else self.estimate(self.prepare(frame))

    def process(self, rgb: Array, depth: Array | None, confidence: Array | None = None, stamp_ns: int = 0) -> Result:
        """From uint8 RGB and the ToF's own image: float metres or integer millimetres, unless `tof.scale` is set.

        With `output.rate: rgb`, `depth` may be None, and the last answer is carried to this image.
        """
        settings, colour_decoder, tof_decoder = self._setup
        colour = colour_decoder.from_array(rgb, stamp_ns)
        if depth is None:
            if settings.output.rate != "rgb" or not stamp_ns:
                raise AdadsError("a colour image without depth needs its stamp_ns, and the setting output.rate: rgb")
            return self.carry(ColourScene(settings, colour, self._view(settings, colour)))
        tof = tof_decoder.from_array(
            depth, colour.calibration, confidence, stamp_ns - round(settings.sync.offset_s * 1e9)
        )
        return self.estimate(self._register(settings, colour, tof, TransformTree()))

    def prepare(self, frame: Frame) -> Scene:
        """All that comes before the model."""
        settings, colour_decoder, tof_decoder = self._setup
        colour = colour_decoder.from_message(frame.rgb, frame.rgb_info)
        tof = tof_decoder.from_message(frame.tof, frame.tof_info, colour.calibration, frame.confidence)
        scene = replace(self._register(settings, colour, tof, frame.transforms), frame=frame)
        return self._carrier.at_tof_time(scene) if settings.output.rate == "rgb" else scene

    def look(self, frame: Frame) -> ColourScene:
        """The same for a colour frame by itself."""
        settings, colour_decoder, _ = self._setup
        colour = colour_decoder.from_message(frame.rgb, frame.rgb_info)
        self._carrier.see(scene := ColourScene(settings, colour, self._view(settings, colour)))
        return scene

    def _view(self, settings: Settings, colour: ColourCapture) -> ColourView:
        rectifier = self._rectifier
        if not (rectifier and rectifier.serves == (colour.calibration, settings.output.scale)):
            rectifier = self._rectifier = Rectifier(colour.calibration, settings.output.scale)
        return rectifier(colour.rgb)

    def _register(self, settings: Settings, colour: ColourCapture, tof: DepthCapture, tf: TransformTree) -> Scene:
        tof_ns = tof.stamp_ns + round(settings.sync.offset_s * 1e9)
        pose = tof_pose(settings.tof, tf, colour.frame_id, tof.frame_id, colour.stamp_ns, tof_ns)
        if needs_tf(settings.tof) and frame_name(colour.frame_id) == frame_name(tof.frame_id):
            check_shared_frame(colour.frame_id, colour.calibration.raw, tof.camera, self.warn)
        check_frame_ids(colour.frame_id, tof.frame_id if needs_tf(settings.tof) else None, tf, self.warn)
        view = self._view(settings, colour)
        rig = self._rig = rig_for(tof.camera, view.camera, pose, self._rig)
        return Scene(settings, colour, tof, view, Registration.of(rig, tof.depth))

    def estimate(self, scene: Scene) -> Result:
        """A pair's answer, for its colour frame."""
        result = self.measure(scene)
        return self.carry(scene.taken) if scene.taken else result

    def carry(self, scene: ColourScene) -> Result:
        """The last answer, moved to this frame. One thread may `look` and `carry` while another runs the model."""
        return self._carrier.answer(scene)

    def to_act_on(self, result: Result) -> Result | None:
        """For a live stream, in which no answer but a carried one is published. See `Carrier.to_act_on`."""
        return self._carrier.to_act_on(result)

    def check_calibration(self, scene: Scene) -> Misalignment | None:
        """Add this pair to the evidence for `misalignment`, as `measure` does."""
        registration = scene.registration
        return self._watch.add(scene.tof_view, registration.cells, registration.rig.guide, scene.view_ns, scene.tof_ns)

    def measure(self, scene: Scene) -> Result:
        """The answer for the moment that the ToF measured. With nothing in range, the answer is to say so."""
        carrier = self._carrier
        if scene.lack:
            self.warn(scene.lack)
        result = answers.without_depth(scene) if scene.lack else self._sharpen(scene)
        if scene.settings.output.rate == "rgb":
            carrier.remember(result)
        return result

    def _sharpen(self, scene: Scene) -> Result:
        """Run the model on the ToF's own cells, and keep its answer only where the readings support it."""
        settings, rig = scene.settings, scene.registration.rig
        all_cells, far_m = readings.with_far_stand_in(scene.tof.depth)
        cells, as_read = (_no_denser_than(each[rig.cells.slices], rig.guide) for each in (all_cells, scene.tof.depth))
        misalignment = self.check_calibration(scene)
        ours = hasattr(type(self.upsampler), "for_rig")
        model = self.model = self.upsampler.for_sensor(cells.shape) if ours else self.upsampler

        started = time.perf_counter()
        aligns = settings.align and getattr(model, "align", False)
        alignment = find_alignment(scene.tof_view, cells) if aligns else Alignment()
        registration, guide = _aligned(scene, alignment)
        estimate = (model.for_rig() if ours else model)(guide, cells)
        inference_s = time.perf_counter() - started
        if not np.isfinite(estimate.depth).any():
            raise AdadsError("the model gave no finite depth for this frame")

        state, doubt = doubts.in_holes(estimate, guide, as_read, rig, settings.output.fill_px * FILL_PX_DEG)
        doubts.mark_too_far(state, estimate.depth, as_read, far_m)
        doubts.mark_too_near(state, as_read, rig)
        doubt = alignment.widened(doubt, estimate.depth)
        if misalignment and misalignment.fault and not (misalignment.is_small and alignment.displacement is not None):
            doubt = doubts.when_misaligned(doubt, estimate.depth, misalignment.pixels, rig.guide.fx)
        return answers.thrown_back(scene, registration, guide, replace(estimate, uncertainty=doubt), state, inference_s)

    def cloud(self, result: Result) -> Array:
        """Points of dtype `sensor.cloud.POINT`, in the colour camera's optical frame."""
        return (
            result.cloud if self.settings.cloud == result.scene.settings.cloud else result.points(self.settings.cloud)
        )

    def warn(self, message: str) -> None:
        """Say it once."""
        if message not in self._warned:
            self._warned.add(message)
            self._warn(message)


def load_upsampler(settings: Settings) -> Model:
    """The model that the settings ask for. This imports torch, and takes some seconds."""
    from adads_ros.inference.upsampler import Upsampler

    return Upsampler.load(
        settings.model,
        device=settings.device,
        backend=settings.backend,
        threads=settings.threads,
        second_stage=settings.second_stage,
        align=settings.align,
    )


def _aligned(scene: Scene, alignment: Alignment) -> tuple[Registration, Array]:
    """The map to the guide, and the guide."""
    if alignment.displacement is None:
        return scene.registration, scene.tof_view
    registration = Registration(scene.registration.rig, scene.registration.cells, alignment.displacement)
    return registration, registration.to_guide(scene.view.rgb)


def _no_denser_than(cells: Array, guide: Camera) -> Array:
    size = min(cells.shape[1], guide.width), min(cells.shape[0], guide.height)
    return np.ascontiguousarray(cells) if size == cells.shape[::-1] else resize_nearest(cells, *size)
