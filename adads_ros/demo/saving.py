"""An answer as files in a folder."""

from contextlib import ExitStack
from pathlib import Path

from adads_ros.decoding import image_files
from adads_ros.demo.picture import comparison
from adads_ros.demo.stills import Answer
from adads_ros.files import OutputFiles
from adads_ros.maps.arrays import Array

NAMES = ("comparison.png", "cloud.ply", "depth.png", "depth.npy", "uncertainty.npy", "rgb.png")


def claim(folder: Path, files: OutputFiles) -> None:
    files.claim(*(folder / name for name in NAMES))


def save(folder: Path, files: OutputFiles, answer: Answer, truth: Array | None = None) -> None:
    """All of the files, or none."""
    with ExitStack() as stack:
        picture, cloud, millimetres, metres, uncertainty, rgb = (
            stack.enter_context(files.writing(folder / name)) for name in NAMES
        )
        image_files.write_png(picture, comparison(answer, truth))
        image_files.write_ply(cloud, answer.cloud)
        image_files.write_png(millimetres, answer.depth)
        image_files.write_npy(metres, answer.depth)
        image_files.write_npy(uncertainty, answer.uncertainty)
        image_files.write_png(rgb, answer.rgb)
