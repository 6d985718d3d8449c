"""Run a bag through the node's pipeline, and write the outputs as a bag. Needs no ROS.

Example:
  adads replay my_recording --out sharpened
  adads replay my_recording --video sharpened.mp4 -p output.rate:=rgb
  adads replay run.bag --out sharpened --start 10 --end 20 --png frames -p sync.tolerance_s:=0.05

It reads ROS 2 bags (mcap or sqlite3, a folder or one file) and ROS 1 bags, and finds the topics itself.
A folder of <id>_rgb and <id>_tof images does as well.
"""

import argparse
import sys
from pathlib import Path

from adads_ros.bags.destinations import Destinations
from adads_ros.bags.frames import FrameSource
from adads_ros.bags.reader import open_bag
from adads_ros.bags.replay import NODE, replay
from adads_ros.cli.bag_options import add_bag_arguments, recording_files, selection_from
from adads_ros.cli.options import add_settings_arguments, settings_from
from adads_ros.cli.outputs import add_overwrite_argument, output_files
from adads_ros.errors import AdadsError
from adads_ros.pipeline import outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a bag folder or file, or a folder of frames")
    parser.add_argument("--out", type=Path, metavar="BAG", help="the mcap bag folder to write; optional with --video")
    parser.add_argument("--topics", nargs="+", metavar="NAME", help="write only these, such as depth/image points")
    parser.add_argument("--keep-inputs", action="store_true", help="also copy the image and CameraInfo topics it reads")
    parser.add_argument("--compress", action="store_true", help="compress the bag's chunks with zstd")
    parser.add_argument("--png", type=Path, metavar="DIR", help="also write colour, depth and uncertainty (mm) files")
    parser.add_argument("--ply", type=Path, metavar="DIR", help="also write each cloud as a file")
    parser.add_argument(
        "--video", type=Path, metavar="FILE.mp4", help="also film colour, raw ToF, depth and uncertainty"
    )
    add_overwrite_argument(parser)
    add_bag_arguments(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.out or args.video):
        raise AdadsError("name a bag to write with --out, or a film with --video")

    settings, selection = settings_from(args), selection_from(args)
    topics = tuple(dict.fromkeys(name.removeprefix(f"{NODE}/") for name in args.topics or outputs.TOPICS))
    files = output_files(args, settings, recording_files(args.bag))
    destinations = Destinations(
        args.out, topics, args.keep_inputs, args.compress, args.png, args.ply, args.video, files
    )
    destinations.claim(args.bag)
    with open_bag(args.bag, settings) as bag:
        source = FrameSource(bag, settings, selection)
        outcome = replay(source, source.pipeline(), destinations)
    for role, topic in source.inputs.items():
        print(f"{role:<16} {topic}")
    for loss in source.losses():
        print(f"warning: {loss}", file=sys.stderr)
    count = f"{outcome.frames} frame{'' if outcome.frames == 1 else 's'}"
    written = " and ".join(str(path) for path in (args.out, args.video) if path)
    print(f"{'Interrupted: wrote' if outcome.interrupted else 'Wrote'} {count} to {written}")
    return 130 if outcome.interrupted else 0
