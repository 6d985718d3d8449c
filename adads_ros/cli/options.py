"""Options that several commands share."""

import argparse
import re
from typing import Any

from adads_ros.settings import Settings
from adads_ros.settings_files import read_changes, to_settings

MAX_SIDE = 4096


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the node's settings (docs/node.md lists them)")
    group.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="FILE",
        help="a YAML or ROS parameter file, or a preset's name; later ones win",
    )
    group.add_argument(
        "-p",
        "--param",
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="one setting, such as -p device:=cpu; wins over --config",
    )


def settings_from(args: argparse.Namespace) -> Settings:

    return to_settings(stated_settings(args))


def stated_settings(args: argparse.Namespace) -> dict[str, Any]:
    """What `--config` and `-p` name. The files are read once, so that they warn once."""

    if "stated" not in args:
        args.stated = read_changes(args.config, args.param)
    return args.stated


def image_size(text: str) -> tuple[int, int]:
    """`640x480` as (width, height)."""
    found = re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)
    if not found or max(map(int, found.groups())) > MAX_SIDE:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 640x480, with sides up to {MAX_SIDE}")
    return int(found[1]), int(found[2])
