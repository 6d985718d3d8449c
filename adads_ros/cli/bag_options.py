"""Options of the commands that read a bag."""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adads_ros.bags.folder import find_frames
from adads_ros.bags.frames import FrameSource, Selection
from adads_ros.bags.reader import open_bag
from adads_ros.bags.storage import METADATA, is_bag, is_storage_file
from adads_ros.bags.topics import Choices
from adads_ros.bags.truth import Truth
from adads_ros.cli.options import stated_settings
from adads_ros.cli.outputs import with_named_files
from adads_ros.errors import AdadsError
from adads_ros.pipeline.process import Pipeline
from adads_ros.ros.drivers import usual_endings
from adads_ros.settings import Settings
from adads_ros.settings_files import load_settings, preset_name


def add_bag_arguments(parser: argparse.ArgumentParser) -> None:
    topics = parser.add_argument_group("a bag's topics, needed only where several could be meant")
    for flag, meaning in (
        ("--rgb", "the colour image, raw or compressed"),
        ("--tof", "the depth image, raw or compressed, or a cloud"),
        ("--rgb-info", "the colour camera's CameraInfo"),
        ("--tof-info", "the ToF camera's CameraInfo"),
        ("--confidence", "the ToF's confidence image, if tof.confidence is set"),
        ("--tf", "a TF topic to take the cameras' poses from, besides /tf_static and /tf"),
    ):
        topics.add_argument(flag, default="", metavar="TOPIC", help=meaning)
    part = parser.add_argument_group("a part of a bag")
    part.add_argument("--start", type=float, default=0.0, metavar="S", help="seconds after its first message")
    part.add_argument("--end", type=float, default=math.inf, metavar="S", help="seconds after its first message")
    part.add_argument("--stride", type=int, default=1, metavar="N", help="use every Nth pair")


def add_bag_eval_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    truth = parser.add_argument_group("a bag's truth, to measure accuracy against or to learn from")
    truth.add_argument("--truth", default="", metavar="TOPIC", help="depth from a better sensor or a simulator")
    truth.add_argument(
        "--truth-param",
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="a tof.* setting for the truth's sensor, such as scale:=0.0002 or registered:=true",
    )


def recording_files(path: Path) -> Iterator[Path]:
    """A bag's files, with the other splits of one that is named alone, or a folder's frames and their rig."""
    yield path
    folder = path if path.is_dir() else path.parent
    if path.is_dir() or (folder / METADATA).exists():
        yield from (file for file in folder.iterdir() if file.name == METADATA or is_storage_file(file))
    if path.is_dir() and not is_bag(path):
        yield from (file for frame in find_frames(path).values() for file in frame.values())
        yield from with_named_files(path / f"{name}.yaml" for name in ("rgb", "tof", "pose"))


def is_recording(path: Path, args: argparse.Namespace, settings: Settings) -> bool:
    """A bag, or a folder of frames that needs the whole pipeline. One with truth and no rig is a data set."""

    if path.is_file() or is_bag(path):
        return True
    frames = [files for files in find_frames(path).values() if files.keys() >= {"rgb", "tof"}]
    if args.protocol or not frames:
        return False
    in_a_rig = (path / "tof.yaml").is_file() or settings.tof.calibration
    as_data_set = any(files["truth"].stem.lower().endswith("_gt") for files in frames if "truth" in files)
    return bool(in_a_rig) or not as_data_set or not frames[0]["tof"].stem.lower().endswith("_lr")


@contextmanager
def open_with_truth(
    path: Path, args: argparse.Namespace, settings: Settings
) -> Iterator[tuple[FrameSource, Pipeline, Truth | None]]:

    settings, selection = settings.updated({"output.rate": "tof"}), selection_from(args)
    truth_sensor = load_settings(assignments=[f"tof.{each.removeprefix('tof.')}" for each in args.truth_param]).tof
    with open_bag(path, settings) as bag:
        if args.truth_param and not (args.truth or bag.truth):
            raise AdadsError("--truth-param needs --truth")
        source = FrameSource(bag, settings, selection, args.truth)
        yield source, source.pipeline(), Truth(source, truth_sensor) if source.truth else None


def selection_from(args: argparse.Namespace) -> Selection:

    usual = tuple(ending for config in args.config for ending in usual_endings(preset_name(config)))
    choices = Choices(args.rgb, args.tof, args.rgb_info, args.tof_info, args.confidence, args.tf, usual)
    return Selection(choices, args.start, args.end, args.stride, frozenset(stated_settings(args)))
