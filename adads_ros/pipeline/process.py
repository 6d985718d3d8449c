"""`Pipeline`, which holds a rig's current `Stream`, and is the library's way in."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adads_ros.alignment.misalignment import Misalignment
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.geometry.transforms import pose_of
from adads_ros.inference.estimate import AnyModel, as_model
from adads_ros.maps.arrays import Array
from adads_ros.pipeline.intake import Frame
from adads_ros.pipeline.results import Result
from adads_ros.pipeline.rig_sources import needs_tf
from adads_ros.pipeline.stream import Stream
from adads_ros.rig_files import with_rig_files
from adads_ros.settings import Settings
from adads_ros.settings_files import Source, to_settings

if TYPE_CHECKING:
    from adads_ros.inference.upsampler import Upsampler


class Pipeline:
    """One for each rig. Several can share a model. A frame that cannot be used raises `AdadsError`."""

    def __init__(
        self,
        settings: Settings,
        upsampler: AnyModel,
        warn: Callable[[str], None] | None = None,
        intrinsics: Sequence[Intrinsics | None] = (),
    ) -> None:
        """`intrinsics` are the colour camera's and the ToF's, for frames that come without CameraInfo."""
        self.upsampler, self.warn = upsampler, _once(warn or logging.getLogger(__name__).warning)
        self.stream, self._run = Stream(settings, as_model(upsampler), self.warn, *intrinsics), 0

    @classmethod
    def for_rig(
        cls,
        rgb: Camera | str | Path | None,
        tof: Camera | str | Path | None,
        pose: Sequence[float] | Array | str | Path | None = None,
        upsampler: AnyModel | None = None,
        settings: Source | Sequence[Source] | None = None,
    ) -> "Pipeline":
        """For `process`. Each camera is a `Camera`, a calibration file, or None if the settings describe it.

        A ToF that the settings neither describe nor place shares the colour camera's view. `pose` is the ToF's in that
        camera's optical frame: [x, y, z, qx, qy, qz, qw], a 4x4 matrix or a file. `settings` are what `--config` takes.
        """
        settings = to_settings(settings)
        if rgb is None and not (settings.rgb.calibration or settings.rgb.fov_deg):
            raise AdadsError("no colour camera: give a Camera or a file, or set rgb.calibration or rgb.fov_deg")
        if tof is None and not (settings.tof.calibration or settings.tof.fov_deg):
            if settings.tof.pose and not settings.tof.registered:
                raise AdadsError(
                    "tof.pose is set, but nothing describes the ToF: give a Camera or a file, or set tof.calibration "
                    "or tof.fov_deg; or set tof.registered if both images share a field of view"
                )
            settings = settings.updated({"tof.registered": True})
        if pose is not None:
            settings = settings.updated(
                with_rig_files({"tof.pose": str(pose) if isinstance(pose, str | Path) else pose_of(pose)})
            )
        elif isinstance(tof, str | Path) and not settings.tof.pose:
            settings = settings.updated({"tof.pose": with_rig_files({"tof.calibration": str(tof)}).get("tof.pose", ())})
        if needs_tf(settings.tof):
            raise AdadsError("no extrinsics: give the ToF's pose in the colour camera's optical frame")
        intrinsics = [
            None if each is None else Intrinsics.of(each, role) for each, role in ((rgb, "rgb"), (tof, "tof"))
        ]
        return cls(settings, upsampler or load_upsampler(settings), None, intrinsics)

    @property
    def settings(self) -> Settings:
        return self.stream.settings

    @settings.setter
    def settings(self, settings: Source | Sequence[Source]) -> None:
        """From the next frame on. A refused change changes nothing."""
        self.stream = self.stream.with_settings(settings if isinstance(settings, Settings) else to_settings(settings))

    @property
    def misalignment(self) -> Misalignment | None:
        """What recent frames say of the calibration. None until they have shown enough outlines."""
        return self.stream.monitor.verdict

    def process(self, rgb: Array, depth: Array | None, confidence: Array | None = None, stamp_ns: int = 0) -> Result:
        """From uint8 RGB and the ToF's own image: float metres or integer millimetres, unless `tof.scale` is set.

        With `output.rate: rgb`, `depth` may be None, and the last answer is carried to this image.
        """
        stream = self.stream
        if depth is None and (stream.settings.output.rate != "rgb" or not stamp_ns):
            raise AdadsError("a colour image without depth needs its stamp_ns, and the setting output.rate: rgb")
        return stream.answer(stream.prepare_arrays(rgb, depth, confidence, stamp_ns))

    def __call__(self, frame: Frame) -> Result:
        """From messages."""
        stream = self.stream_for(frame)
        return stream.answer(stream.prepare(frame))

    def stream_for(self, frame: Frame) -> Stream:
        """A new one if time has started again. Call it from the thread that changes the settings."""
        if frame.run != self._run:
            self.stream, self._run = self.stream.restarted(), frame.run
        return self.stream


def load_upsampler(settings: Settings) -> "Upsampler":
    """The model that the settings ask for."""
    from adads_ros.inference.upsampler import Upsampler

    return Upsampler.load(
        settings.model,
        device=settings.device,
        backend=settings.backend,
        threads=settings.threads,
        second_stage=settings.second_stage,
        align=settings.align,
    )


def _once(warn: Callable[[str], None]) -> Callable[[str], None]:
    said = set[str]()

    def warn_once(message: str) -> None:
        if message not in said:
            said.add(message)
            warn(message)

    return warn_once
