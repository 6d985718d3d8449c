"""Write `compact` or `zones` as one ONNX graph: both stages, and the choice of timestep between them.

Inputs:  rgb [H, W, 3] uint8, and tof [h, w] float32 metres with 0 for no measurement (never NaN).
Outputs: depth and uncertainty [H, W] float32 metres, timestep [1], mean_sigma [1],
         and support [H, W], the chance that each depth is right: discard those under 0.4.
Give `compact` at most 20 pixels to a ToF cell along each axis, and `zones` an image resized to 192x192.
The graph is checked against torch before it is written.

examples:
  adads export --out adads.onnx
  adads export --size 640x480 --tof-size 80x60 --out adads_vga.onnx
  adads export -p model:=zones --size 192x192 --tof-size 8x8 --out adads_zones.onnx
"""

import argparse
from pathlib import Path

from adads_ros.cli.options import add_settings_arguments, image_size, settings_from
from adads_ros.cli.outputs import add_overwrite_argument, output_files
from adads_ros.errors import AdadsError, needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("adads.onnx"), metavar="FILE", help="default: adads.onnx")
    parser.add_argument("--size", type=image_size, metavar="WxH", help="fix the colour image's size, as for TensorRT")
    parser.add_argument("--tof-size", type=image_size, metavar="WxH", help="fix the ToF's size; goes with --size")
    add_overwrite_argument(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.size) != bool(args.tof_size):
        raise AdadsError("give both --size and --tof-size, or neither for a graph that takes any size")
    if args.out.suffix != ".onnx":
        raise AdadsError(f"--out must end in .onnx, and {args.out} does not")
    settings = settings_from(args)
    files = output_files(args, settings)
    files.claim(args.out)
    with needs_extra("onnx"):
        from adads_ros.inference.export import export

    sizes = (args.size[::-1], args.tof_size[::-1]) if args.size else None
    graph = export(settings.model, settings.second_stage, sizes)
    with files.writing(args.out) as partial:
        partial.write_bytes(graph)
    print(f"wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB)")
    return 0
