"""Make coarse depth sharp on a real photograph, through the real node.

Starts the node, sends it a photograph and 80x60 depth over DDS, and compares its answer with the truth.
Without rclpy it runs the same pipeline without the node.

example:
  adads demo --out out/demo -p second_stage:=false
"""

import argparse
from pathlib import Path

from adads_ros.cli.options import add_settings_arguments
from adads_ros.cli.outputs import add_overwrite_argument, output_files
from adads_ros.demo import motorcycle, saving, stills
from adads_ros.evaluation.baselines import bicubic
from adads_ros.evaluation.metrics import depth_errors
from adads_ros.ros.program import NO_RCLPY, has_rclpy
from adads_ros.settings_files import load_settings, presets

_REPEATS = 3
_OURS = {"output.scale": 1.0, "output.encoding": "32FC1", "autostart": True}
"""What the comparison with the truth relies on."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: %(default)s")
    add_overwrite_argument(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = load_settings([presets()["demo"], *args.config], args.param).updated(_OURS)
    files = output_files(args, settings)
    saving.claim(args.out, files)
    still, truth = motorcycle.motorcycle()
    if has_rclpy():
        from adads_ros.ros.demo import run_through_node

        print("Starting the node, and sending it a photograph and coarse depth over DDS...", flush=True)
        answer = run_through_node(still, settings, _REPEATS)
    else:
        print(f"{NO_RCLPY}. Running the same pipeline without the node...", flush=True)
        answer = stills.run_in_process(still, settings, _REPEATS)
    saving.save(args.out, files, answer, truth)

    if (answer.depth > 0).any():
        print(f"\n{'':8}{'RMSE':>10}{'MAE':>10}{'within 5%':>11}")
        for name, depth in (("bicubic", bicubic(answer.rgb, answer.measured)), ("ours", answer.depth)):
            errors = depth_errors(depth, truth)
            rmse_mm, mae_mm = errors["rmse_m"] * 1e3, errors["mae_m"] * 1e3
            print(f"{name:8}{rmse_mm:7.1f} mm{mae_mm:7.1f} mm{errors['delta_1.05']:11.1%}")
    else:
        print("\nNothing is in range with these settings, so there is no depth to compare with the truth.")
    latency_ms, inference_ms = answer.latency_s * 1e3, answer.inference_s * 1e3
    print(f"\nLatency {latency_ms:.0f} ms on {answer.device}, {inference_ms:.0f} ms of it in the model")
    print(f"Wrote {args.out / 'comparison.png'}, and beside it {', '.join(saving.NAMES[1:])}")
    print(f"Photograph: {motorcycle.CREDIT}")
    return 0
