"""Where a replay's outputs go, claimed before any work is done."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from adads_ros.bags.folder import find_frames
from adads_ros.bags.video import check_video
from adads_ros.bags.writer import check_bag
from adads_ros.errors import AdadsError
from adads_ros.files import OutputFiles
from adads_ros.pipeline.outputs import TOPICS

_FRAME_FILE = re.compile(r"\d{6,7}_-?\d+_(rgb\.png|depth\.png|uncertainty\.png|points\.ply)")


@dataclass(frozen=True)
class Destinations:
    bag: Path | None
    topics: tuple[str, ...] = tuple(TOPICS)
    """Of the node's, relative to it."""
    keep_inputs: bool = False
    compress: bool = False
    png_folder: Path | None = None
    ply_folder: Path | None = None
    video: Path | None = None
    files: OutputFiles = field(default_factory=lambda: OutputFiles("replay"))

    def claim(self, source: Path) -> None:
        if unknown := [topic for topic in self.topics if topic not in TOPICS]:
            raise AdadsError(f"the node has no topic {unknown[0]!r}: choose from {', '.join(TOPICS)}")
        source = source.resolve()
        if self.bag:
            if source.is_relative_to(self.bag.resolve()) or self.bag.resolve().is_relative_to(source):
                raise AdadsError(f"--out {self.bag} overlaps the input, which is never replaced")
            self.files.reserve(self.bag)
            check_bag(self.bag, self.files)
        if self.video:
            self.files.reserve(self.video)
            check_video(self.video, self.files)
        for folder in filter(None, (self.png_folder, self.ply_folder)):
            self.files.share(folder)
        if self.png_folder and _holds_frames_of(self.png_folder.resolve(), source):
            raise AdadsError(f"--png {self.png_folder} is the input, to which no frame is ever added")
        for file in self._frame_files():  # the stamps are not known yet, so any of these may be in the way
            self.files.check(file)

    def remove_earlier_frames(self) -> None:
        """Another replay's must not mix with this one's. A name alone proves nothing, so only marked files go."""
        for file in self._frame_files():
            if self.files.is_own(file):
                file.unlink()

    def _frame_files(self) -> Iterator[Path]:
        for folder, suffix in ((self.png_folder, ".png"), (self.ply_folder, ".ply")):
            files = sorted(folder.iterdir()) if folder and folder.exists() else ()
            yield from (file for file in files if file.suffix == suffix and _FRAME_FILE.fullmatch(file.name))


def _holds_frames_of(folder: Path, source: Path) -> bool:
    frames = find_frames(source).values() if source.is_dir() else ()
    parents = {file.parent for frame in frames for file in frame.values()}
    return bool(parents) and folder in {source, *map(Path.resolve, parents)}
