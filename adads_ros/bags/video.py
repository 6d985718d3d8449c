"""A replay as a film: colour, the raw ToF, our depth and its uncertainty side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from adads_ros.errors import AdadsError, needs_extra
from adads_ros.files import OutputFiles
from adads_ros.maps.arrays import Array, resize_nearest
from adads_ros.pipeline import previews
from adads_ros.pipeline.results import Result

_COMMENT = "adads replay"
_PANEL_PX, _MILLISECOND = 480, Fraction(1, 1000)
_MAX_PAUSE_MS, _USUAL_MS = 1000, 100
_ADAPTATION = 0.1  # of the colour scale, in each frame


class Video:
    """H.264, which every browser plays. Each frame is shown for as long as its stamps say."""

    def __init__(self, container: Any) -> None:
        self._container, self._stream = (
            container,
            container.add_stream("libx264", 30, options={"preset": "veryfast", "crf": "20", "bf": "0"}),
        )
        self._stream.pix_fmt, self._stream.codec_context.time_base = "yuv420p", _MILLISECOND
        self._last_ns: int | None = None
        self._time_ms, self._range_m, self._adaptation = 0, np.zeros(2), 1.0

    def add(self, result: Result) -> None:
        import av

        scene, stream = result.scene, self._stream
        range_m = np.array(previews.depth_range_m(scene.grid.depth))
        if self._last_ns is None:
            width, height = (
                max(2 * round(side * _PANEL_PX / max(result.depth.shape) / 2), 2) for side in scene.view.camera.size
            )
            stream.width, stream.height, self._range_m = 4 * width, height, range_m
        else:
            pause_ms = round((scene.colour.stamp_ns - self._last_ns) / 1e6)
            self._time_ms += min(pause_ms, _MAX_PAUSE_MS) if pause_ms > 0 else _USUAL_MS
        if np.isfinite(scene.grid.depth).any():  # a frame with nothing in range says nothing of the scale
            self._range_m += self._adaptation * (range_m - self._range_m)
            self._adaptation = _ADAPTATION
        self._last_ns = scene.colour.stamp_ns
        frame = av.VideoFrame.from_ndarray(self._picture(result, (stream.width // 4, stream.height)), "rgb24")
        frame.pts, frame.time_base = self._time_ms, _MILLISECOND
        self._container.mux(stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())

    def _picture(self, result: Result, size: tuple[int, int]) -> Array:
        grid, (near_m, far_m) = result.scene.grid, self._range_m
        raw = np.full_like(result.depth, np.nan)
        raw[grid.window.slices] = resize_nearest(grid.depth, *grid.window.size)
        raw, depth, uncertainty = (resize_nearest(each, *size) for each in (raw, result.depth, result.uncertainty))
        panels = {
            "colour": cv2.resize(result.scene.view.rgb, size, interpolation=cv2.INTER_AREA),
            "raw ToF": previews.depth_preview(raw, (near_m, far_m)),
            f"AdaDS, {near_m:.1f} m (red) to {far_m:.1f} m": previews.depth_preview(depth, (near_m, far_m)),
            f"uncertainty, up to {previews.FULL_UNCERTAINTY:.0%} (yellow)": previews.uncertainty_preview(
                uncertainty, depth
            ),
        }
        for label, panel in panels.items():
            panel[:24] //= 3
            cv2.putText(panel, label, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
        return np.hstack(list(panels.values()))


@contextmanager
def write_video(path: Path, files: OutputFiles) -> Iterator[Video]:
    with needs_extra("video"):
        import av

    with (
        files.writing(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", options={"movflags": "faststart"}) as container,
    ):
        container.metadata["comment"] = _COMMENT
        yield (video := Video(container))
        video.finish()


def check_video(path: Path, files: OutputFiles) -> None:
    """The rule of `files.py` for a film. Like a bag, it may be a recording, so `--overwrite` takes only a replay."""
    if path.suffix.lower() != ".mp4":
        raise AdadsError(f"--video {path} must name an .mp4 file")
    files.refuse_input(path)
    if path.is_file() and not _is_a_replay(path):
        raise AdadsError(f"{path} was not written by `adads replay`, so it is never replaced")
    files.check(path)


def _is_a_replay(path: Path) -> bool:
    with needs_extra("video"):
        import av

    try:
        with av.open(f"file:{path}", format="mp4") as container:
            return container.metadata.get("comment") == _COMMENT
    except av.FFmpegError:
        return False
