"""Make one depth image sharp with its colour image.

Both must show the same field of view, unless you give tof.pose, and each camera's calibration or fov_deg.
Writes depth.png (millimetres, 0 for no answer), depth.npy and uncertainty.npy (metres, NaN for no answer),
the matching rgb.png, cloud.ply and comparison.png.

example:
  adads upsample photo.jpg tof.png --out out/photo
"""

import argparse
from pathlib import Path

from adads_ros.cli.options import add_settings_arguments, settings_from
from adads_ros.cli.outputs import add_overwrite_argument, output_files
from adads_ros.decoding.image_files import Beside, read_colour, read_depth
from adads_ros.demo import saving, stills
from adads_ros.errors import AdadsError
from adads_ros.geometry.camera import Camera


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rgb", type=Path, metavar="RGB", help="a JPEG or PNG file")
    parser.add_argument("depth", type=Path, metavar="DEPTH", help="a 16-bit PNG in millimetres, or .npy in metres")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument(
        "--fov",
        type=float,
        default=60.0,
        metavar="DEGREES",
        help="the horizontal field of view, which shapes the cloud if there is no rgb.calibration (default: 60)",
    )
    add_overwrite_argument(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    if not 1 <= args.fov <= 170:
        raise AdadsError(f"--fov must be from 1 to 170 degrees, not {args.fov:g}")
    rgb_is_known, tof_is_known = (each.calibration or each.fov_deg for each in (settings.rgb, settings.tof))
    if not (tof_is_known or settings.tof.pose):
        settings = settings.updated({"tof.registered": True})
    elif not settings.tof.registered:
        needs = {
            "tof.calibration or tof.fov_deg": tof_is_known,
            "rgb.calibration or rgb.fov_deg": rgb_is_known,
            "tof.pose": settings.tof.pose,
        }
        if missing := [names for names, given in needs.items() if not given]:
            raise AdadsError(f"registering the depth also needs {', and '.join(missing)}")
    files = output_files(args, settings, [args.rgb, args.depth])
    saving.claim(args.out, files)
    beside = Beside([args.rgb, args.depth], {"rgb": settings.rgb.calibration, "tof": settings.tof.calibration})
    rgb, depth = read_colour(args.rgb, beside), read_depth(args.depth, beside)

    camera = Camera.from_fov(rgb.shape[1], rgb.shape[0], args.fov)
    answer = stills.run_in_process(stills.Still(rgb, depth, camera), settings)
    saving.save(args.out, files, answer)

    sizes = (f"{image.shape[1]}x{image.shape[0]}" for image in (depth, answer.depth))
    print(f"{' to '.join(sizes)} in {answer.latency_s * 1e3:.0f} ms on {answer.device}")
    print(f"{(answer.depth > 0).mean():.1%} of the pixels have depth")
    stretch = rgb.shape[1] / rgb.shape[0] * depth.shape[0] / depth.shape[1]
    if settings.tof.registered and abs(stretch - 1) > 0.05:
        print("The two images differ in shape, so the depth was stretched: check its edges in comparison.png")
    if not rgb_is_known:
        print(f"The cloud takes the field of view to be {args.fov:g} degrees: set --fov or rgb.calibration")
    print(f"Wrote {', '.join(saving.NAMES)} in {args.out}")
    return 0
