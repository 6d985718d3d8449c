"""Judge the model on a bag, a folder of frames or a data set, beside bicubic and a classical filter.

A data set is RGB-D-D, TOFDSR, NYUv2, ScanNet or Hypersim as published, or a folder of
<id>_rgb.png, <id>_gt.png and optional <id>_lr.png files, with depth in 16-bit millimetres.

examples:
  adads eval my_bag --report report.html
  adads eval my_frames --protocol x8 x16+noise --json scores.json
  adads eval RGB-D-D --protocol table3 --variant b e f -p model:=runs/paper/weights.safetensors
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from adads_ros.bags.evaluate import evaluate
from adads_ros.cli.bag_options import add_bag_eval_arguments, is_recording, open_with_truth, recording_files
from adads_ros.cli.options import add_settings_arguments, settings_from
from adads_ros.cli.outputs import data_files, files_assigned, files_named, output_files
from adads_ros.cli.report_options import add_report_arguments, check_report_arguments, deliver
from adads_ros.errors import AdadsError, needs_extra
from adads_ros.report.report import Report
from adads_ros.settings import Settings

DATASETS = ("folder", "rgbdd", "tofdsr", "nyu", "scannet", "hypersim")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="BAG_OR_FOLDER")
    add_report_arguments(parser)
    _add_dataset_arguments(parser)
    add_bag_eval_arguments(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:

    named = *files_assigned(args.truth_param), *files_named({"c": args.regression, "a": args.depth_anything})
    settings = settings_from(args)
    files = output_files(args, settings, named, recording_files(args.source), data_files(args.source))
    check_report_arguments(args, files)
    if not args.source.exists():
        raise AdadsError(f"{args.source} does not exist")
    if not args.dataset and is_recording(args.source, args, settings):
        _refuse(args, _add_dataset_arguments, "a data set's folder")
        with open_with_truth(args.source, args, settings) as opened:
            reports = [evaluate(*opened)]
    else:
        _refuse(args, add_bag_eval_arguments, "a bag")
        reports = _evaluate_dataset(args, settings)
    return deliver(reports, args, files)


def _add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group("a data set")
    data.add_argument("--dataset", choices=DATASETS, help="its layout (default: the one that the folder has)")
    data.add_argument(
        "--protocol",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="table1, table2 or table3; x5.3 or 64x48 from the truth; tof, tof:x5.3 or tof:64x48 from the recorded "
        "ToF; any with +noise, +blur, +sparse or +lowbit (default: the paper's table for the set, else tof or x8)",
    )
    data.add_argument("--limit", type=int, metavar="N", help="use only N frames, evenly spread")
    table = parser.add_argument_group("the paper's ablations, on a data set")
    table.add_argument(
        "--variant",
        nargs="+",
        action="extend",
        choices=list("abcdefg"),
        help="rows of Table 3: monocular, first stage, regression, that and the prior, random t, Gaussian noise; "
        "and g, no sampler",
    )
    table.add_argument("--regression", metavar="WEIGHTS", help="weights trained as variant c, for rows c and d")
    table.add_argument("--depth-anything", metavar="SOURCE", help="a hub name or safetensors file, for row a")
    table.add_argument("--tau", nargs="+", action="extend", type=float, help="other thresholds, without retraining")


def _refuse(args: argparse.Namespace, add: Callable[[argparse.ArgumentParser], None], what: str) -> None:
    """An option that would do nothing is a mistake."""
    others = argparse.ArgumentParser()
    add(others)
    for name, default in vars(others.parse_args([])).items():
        if getattr(args, name) != default:
            raise AdadsError(f"--{name.replace('_', '-')} is for {what}, and {args.source} is not one")


def _evaluate_dataset(args: argparse.Namespace, settings: Settings) -> list[Report]:
    if args.limit is not None and args.limit < 1:
        raise AdadsError("--limit must be 1 or more")
    with needs_extra("eval"):
        from adads_ros.evaluation.ablations import Ablations
        from adads_ros.report.datasets import evaluate_dataset

    ablations = Ablations(args.variant or (), args.tau or (), args.regression or "", args.depth_anything or "")
    return evaluate_dataset(
        args.source, settings, ablations, layout=args.dataset, names=args.protocol, limit=args.limit
    )
