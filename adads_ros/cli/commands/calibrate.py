"""Find the ToF's pose and the offset between the clocks, from an ordinary recording. Needs no target and no ROS.

Wave the rig for ten seconds before things that stand clear of their background. Still views give the pose alone.
The guess is -p tof.pose:=... or the bag's TF, and may be 10 degrees and 10 cm out.

example:
  adads calibrate my_recording --out rig.yaml
  adads replay my_recording --config rig.yaml --out sharpened
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adads_ros.cli.bag_options import add_bag_arguments, selection_from
from adads_ros.cli.options import add_settings_arguments, settings_from
from adads_ros.cli.outputs import add_overwrite_argument, output_files, recording_files
from adads_ros.errors import AdadsError

if TYPE_CHECKING:
    from adads_ros.pipeline.intake import Frame
    from adads_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a bag folder or file, or a folder of frames")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.yaml", help="a parameter file to write")
    parser.add_argument("--focal", action="store_true", help="also find the ToF's focal length, and if it is radial")
    parser.add_argument("--json", action="store_true", help="print JSON, and the report on standard error")
    add_overwrite_argument(parser)
    add_bag_arguments(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from adads_ros.bags.calibrate import Calibrator
    from adads_ros.bags.frames import FrameSource
    from adads_ros.bags.reader import open_bag
    from adads_ros.extrinsics import results
    from adads_ros.extrinsics.tf_advice import tf_advice
    from adads_ros.geometry.transforms import pose_of

    settings = settings_from(args)
    _check_arguments(args)
    picture, calibration = (args.out.with_name(f"{args.out.stem}_{name}") for name in ("overlay.png", "tof.yaml"))
    outputs = output_files(args, settings, recording_files(args.bag))
    outputs.claim(args.out, picture, *[calibration] * args.focal)
    with open_bag(args.bag, settings) as bag, tqdm(bar_format="{desc} {elapsed}", leave=False, disable=None) as bar:
        source = FrameSource(bag, settings, selection_from(args))
        settings = source.settings
        found = Calibrator(source, settings, bar.set_description_str).run(args.focal)
    solution, figures = found.solution, results.figures(found.solution, args.focal)

    if args.focal:
        outputs.write_text(calibration, results.calibration_file(found.tof, solution.focal_factor))
    outputs.write_text(args.out, results.parameter_file(figures, str(calibration.resolve()) if args.focal else ""))
    after = {"tof.pose": figures["pose"], **({"tof.calibration": str(calibration)} if args.focal else {})}
    with outputs.writing(picture) as partial:
        _write_overlay(partial, found.clearest, settings, {"tof.pose": pose_of(found.guess)}, after)

    lines = results.report(solution, args.focal)
    if args.focal:
        figures |= {"focal_px": found.tof.fx * solution.focal_factor, "radial": found.radial}
        looks = {True: "looks radial", False: "looks like z", None: "shows too few planes to tell if it is radial"}
        cure = ": change tof.radial, and calibrate again" * (found.radial not in (None, settings.tof.radial))
        lines.append(
            f"The ToF's focal length is {figures['focal_px']:.2f} pixels. Its depth {looks[found.radial]}{cure}."
        )
    lines.append(f"Wrote {args.out}, and {picture} to check it by eye.")
    frames = (message.header.frame_id for message in (found.clearest.rgb, found.clearest.tof))
    lines += tf_advice(solution.pose, found.transforms, *frames)
    for warning in (*bag.warnings, *source.warnings):
        print(f"warning: {warning}", file=sys.stderr)
    print("\n".join(lines), file=sys.stderr if args.json else sys.stdout)
    if args.json:
        print(json.dumps(figures, indent=2))
    return 0


def _check_arguments(args: argparse.Namespace) -> None:
    if args.out.is_dir() or args.out.suffix.lower() not in (".yaml", ".yml"):
        raise AdadsError(f"--out {args.out} must name a .yaml file")
    if args.stride != 1:
        raise AdadsError("--stride is not for calibration, which picks its own views")


def _write_overlay(path: Path, frame: "Frame", settings: "Settings", *changes: dict[str, Any]) -> None:
    """The ToF's edges on the colour image: the guess on the left, and the result on the right."""
    import numpy as np

    from adads_ros.decoding.image_files import write_png
    from adads_ros.pipeline.previews import overlay
    from adads_ros.pipeline.process import Pipeline

    no_model: Any = None
    scenes: list[Any] = [Pipeline(settings.updated(each), no_model).stream.prepare(frame) for each in changes]
    write_png(path, np.hstack([overlay(scene.view.rgb, scene.grid) for scene in scenes]))
