"""Options of the commands that read a bag."""

import argparse
import math
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from adads_ros.cli.options import settings_from
from adads_ros.errors import AdadsError

if TYPE_CHECKING:
    from adads_ros.bags.frames import Selection
    from adads_ros.report.report import Report


def add_bag_arguments(parser: argparse.ArgumentParser) -> None:
    topics = parser.add_argument_group("a bag's topics, needed only where several could be meant")
    for flag, meaning in (
        ("--rgb", "the colour image, raw or compressed"),
        ("--tof", "the depth image, raw or compressed, or an organised cloud"),
        ("--rgb-info", "the colour camera's CameraInfo"),
        ("--tof-info", "the ToF camera's CameraInfo"),
        ("--confidence", "the ToF's confidence image, if tof.confidence is set"),
        ("--tf", "a TF topic to take the cameras' poses from, besides /tf_static"),
    ):
        topics.add_argument(flag, default="", metavar="TOPIC", help=meaning)
    part = parser.add_argument_group("a part of a bag")
    part.add_argument("--start", type=float, default=0.0, metavar="S", help="seconds after its first message")
    part.add_argument("--end", type=float, default=math.inf, metavar="S", help="seconds after its first message")
    part.add_argument("--stride", type=int, default=1, metavar="N", help="use every Nth pair")


def add_bag_eval_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    truth = parser.add_argument_group("a bag's truth, without which there is only a proxy")
    truth.add_argument("--truth", default="", metavar="TOPIC", help="depth from a better sensor or a simulator")
    truth.add_argument(
        "--truth-param",
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="a tof.* setting for the truth's sensor, such as scale:=0.0002 or registered:=true",
    )


def is_bag(path: Path) -> bool:
    from adads_ros.bags.storage import METADATA, is_storage_file

    return any(file.name == METADATA or is_storage_file(file) for file in (path.iterdir() if path.is_dir() else [path]))


def evaluate_bag_from(path: Path, args: argparse.Namespace) -> "Report":
    from adads_ros.bags.evaluate import evaluate
    from adads_ros.bags.frames import FrameSource
    from adads_ros.bags.reader import open_bag
    from adads_ros.bags.truth import Truth
    from adads_ros.pipeline import process
    from adads_ros.settings_files import load_settings

    if args.truth_param and not args.truth:
        raise AdadsError("--truth-param needs --truth")
    settings, selection = settings_from(args), selection_from(args)
    truth_sensor = load_settings(assignments=[f"tof.{each.removeprefix('tof.')}" for each in args.truth_param]).tof
    with open_bag(path) as bag:
        source = FrameSource(bag, settings, selection, args.truth)
        pipeline = process.Pipeline(settings, process.load_upsampler(settings))
        return evaluate(source, pipeline, Truth(source, pipeline, truth_sensor) if args.truth else None)


def selection_from(args: argparse.Namespace) -> "Selection":
    from adads_ros.bags.frames import Selection
    from adads_ros.bags.topics import Choices

    choices = Choices(**{field.name: getattr(args, field.name) for field in fields(Choices)})
    return Selection(choices, args.start, args.end, args.stride)
