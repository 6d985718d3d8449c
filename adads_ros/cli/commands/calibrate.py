"""Find the ToF's pose and the offset between the clocks, from a recording. Needs no target and no ROS.

For a ToF camera, wave the rig for ten seconds before things that stand clear of their background.
For a multizone sensor, stand the rig still, and move a book over all of its view for 15 seconds, 0.4 to 1.2 m away.
The guess is -p tof.pose:=... or the bag's TF, and may be 10 degrees and 10 cm out. The ToF may be any way up, or
mirrored. A colour camera without a calibration gets its field of view.

example:
  adads calibrate my_recording --out rig.yaml
  adads calibrate --live --config vl53l5cx --out rig.yaml
  adads replay my_recording --config rig.yaml --out sharpened
"""

import argparse
import json
import math
import sys
from contextlib import nullcontext
from pathlib import Path

from tqdm import tqdm

from adads_ros.bags.calibrate import calibrate_recording, source_of
from adads_ros.bags.frames import Selection
from adads_ros.bags.live import LONGEST_S, record
from adads_ros.bags.reader import open_bag
from adads_ros.bags.recording import Recording
from adads_ros.cli.bag_options import add_bag_arguments, recording_files, selection_from
from adads_ros.cli.options import add_settings_arguments, settings_from
from adads_ros.cli.outputs import add_overwrite_argument, output_files
from adads_ros.decoding.image_files import write_png
from adads_ros.errors import AdadsError
from adads_ros.extrinsics import results
from adads_ros.extrinsics.waving.coverage import Coverage
from adads_ros.ros.program import NO_RCLPY, has_rclpy
from adads_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, nargs="?", metavar="BAG", help="a bag folder or file, or a folder of frames")
    parser.add_argument("--live", action="store_true", help="listen to the topics until enough is covered, or --end")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.yaml", help="a parameter file to write")
    parser.add_argument("--focal", action="store_true", help="search wider for the ToF's focal length, and write it")
    parser.add_argument("--json", action="store_true", help="print JSON, and the report on standard error")
    add_overwrite_argument(parser)
    add_bag_arguments(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:

    settings, selection = settings_from(args), selection_from(args)
    _check_arguments(args)
    picture, lens = (args.out.with_name(f"{args.out.stem}_{name}") for name in ("overlay.png", "tof.yaml"))
    outputs = output_files(args, settings, () if args.live else recording_files(args.bag))
    outputs.claim(args.out, picture, *[lens] * args.focal)
    recording = nullcontext(_listen(args, settings)) if args.live else open_bag(args.bag, settings)
    with recording as bag, tqdm(bar_format="{desc} {elapsed}", leave=False, disable=None) as bar:
        source = source_of(bag, settings, Selection(selection.topics) if args.live else selection)
        found = calibrate_recording(source, args.focal, bar.set_description_str)
    rig = found.calibration
    figures, lines = results.figures(rig), results.report(rig)

    if rig.has_tof_focal:
        outputs.claim(*[lens] * (not args.focal))
        outputs.write_text(lens, results.calibration_file(rig.tof))
        figures["radial"] = found.radial
        looks = {True: "looks radial", False: "looks like z", None: "shows too few planes to tell if it is radial"}
        cure = ": change tof.radial, and calibrate again" * (found.radial not in (None, source.settings.tof.radial))
        lines.append(f"That is in {lens}. Its depth {looks[found.radial]}{cure}.")
    outputs.write_text(args.out, results.parameter_file(figures, str(lens.resolve()) if rig.has_tof_focal else ""))
    with outputs.writing(picture) as partial:
        write_png(partial, found.picture)

    lines += [f"Wrote {args.out}, and {picture} to check it by eye.", *found.tf_advice]
    for warning in dict.fromkeys((*bag.warnings, *source.warnings, *results.warnings(rig))):
        print(f"warning: {warning}", file=sys.stderr)
    print("\n".join(lines), file=sys.stderr if args.json else sys.stdout)
    if args.json:
        print(json.dumps(figures, indent=2))
    return 0


def _listen(args: argparse.Namespace, settings: Settings) -> Recording:

    if not has_rclpy():
        raise AdadsError(f"--live needs ROS, but {NO_RCLPY}")
    from adads_ros.ros.listener import Listener, own_node

    shown: list[str] = []

    def show(coverage: Coverage) -> None:
        """A terminal is drawn over, and a log gets the map again only when the advice changes."""
        lines = coverage.lines
        if sys.stderr.isatty():
            print("\x1b[F" * len(shown) + "".join(f"{line}\x1b[K\n" for line in lines), end="", file=sys.stderr)
        elif lines[-1:] != shown[-1:]:
            print("\n".join(lines), file=sys.stderr)
        shown[:] = lines

    print("Listening for the cameras.", file=sys.stderr)
    with own_node("adads_calibrate") as (node, executor):
        most_s = args.end if math.isfinite(args.end) else LONGEST_S
        return record(Listener(node, executor), settings, selection_from(args).topics, most_s, show)


def _check_arguments(args: argparse.Namespace) -> None:
    if args.live == (args.bag is not None):
        raise AdadsError("give either a recording or --live")
    if args.live and args.start:
        raise AdadsError("--start is for a recording")
    if args.out.is_dir() or args.out.suffix.lower() not in (".yaml", ".yml"):
        raise AdadsError(f"--out {args.out} must name a .yaml file")
    if args.stride != 1:
        raise AdadsError("--stride is not for calibration, which picks its own views")
