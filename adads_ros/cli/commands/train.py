"""Train a model from the start, or fine-tune one on your own frames.

The result is RUN/weights.safetensors, which the node takes as its `model`.
Repeat a command to resume it. --show prints a recipe's settings, as a file for --config.

examples:
  adads train compact --out runs/compact -p minutes:=30
  adads train zones --out runs/zones
  adads train --init compact --data my_frames --out runs/mine
  adads train --init compact --data my_bag --truth /lidar/depth --config rig.yaml --out runs/mine
  adads train paper --data hypersim --out runs/paper --precision fp16
  accelerate launch --multi_gpu -m adads_ros.cli train paper --data hypersim --out runs/paper
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from adads_ros.bags.storage import is_bag
from adads_ros.cli.bag_options import add_bag_eval_arguments, open_with_truth, recording_files
from adads_ros.cli.options import settings_from, stated_settings
from adads_ros.cli.outputs import (
    add_overwrite_argument,
    data_files,
    files_assigned,
    files_named,
    output_files,
)
from adads_ros.errors import AdadsError, needs_extra
from adads_ros.settings import Settings, updated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", choices=("compact", "zones", "paper"), help="what to train; --init implies it"
    )
    parser.add_argument("--init", metavar="WEIGHTS", help="fine-tune these: `compact`, `zones` or a weights file")
    parser.add_argument(
        "--data", type=Path, metavar="BAG_OR_FOLDER", help="a bag, Hypersim, or <id>_rgb, _gt and optional _lr files"
    )
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder (default: runs/MODEL or runs/tuned)")
    add_overwrite_argument(parser)
    recipe = parser.add_argument_group("the recipe, which decides the result, and for a bag the node's settings")
    recipe.add_argument("--config", action="append", default=[], metavar="FILE", help="settings in YAML")
    recipe.add_argument("-p", "--param", action="append", default=[], metavar="NAME:=VALUE", help="one setting")
    recipe.add_argument("--show", action="store_true", help="print every setting with its meaning, and stop")
    add_bag_eval_arguments(parser)
    machine = parser.add_argument_group("the machine, which may change when a run resumes")
    machine.add_argument("--workers", type=int, default=0, metavar="N", help="processes that prepare data (default: 0)")
    machine.add_argument("--precision", choices=("no", "fp16", "bf16"), help="mixed precision (default: Accelerate's)")
    machine.add_argument("--accumulation", type=int, default=1, metavar="N", help="backward passes in a step")
    machine.add_argument("--gradient-checkpointing", action="store_true", help="less memory for the paper's model")
    machine.add_argument(
        "--save-every", type=float, default=60, metavar="SECONDS", help="time between checkpoints (default: 60)"
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    with needs_extra("train"):
        from accelerate import PartialState

        from adads_ros.training.recipes import describe

        kind, train = _recipe_and_trainer(args)
    from_bag = _is_recording(args)
    recipe = _recipe(kind, args, from_bag)
    if args.show:
        print(describe(recipe), end="")
        return 0
    from adads_ros.training.checkpoint import WEIGHTS, claim_run
    from adads_ros.training.trainer import RunOptions

    folder = args.out or Path("runs", "tuned" if args.init else args.model)
    inputs = [files_named({"init": args.init}), files_assigned(args.truth_param)]
    inputs += [data_files(args.data), recording_files(args.data) if from_bag else iter(())] if args.data else []
    claim_run(folder, output_files(args, recipe, *inputs))
    options = RunOptions(args.workers, args.precision, args.accumulation, args.gradient_checkpointing, args.save_every)
    with ExitStack() as stack:
        split = stack.enter_context(_frames_of_bag(args)) if from_bag else None
        weights = train(recipe, folder=folder, options=options, **({"data": split[:2]} if split else {}))
        if PartialState().is_main_process:
            weights.write(folder / WEIGHTS)
            for when, errors in weights.training.get("held_out", {}).items() if args.init and not split else ():
                print(f"held-out crops {when}: RMSE {errors['rmse_m']:.4f} m, MAE {errors['mae_m']:.4f} m")
            for when, model in (("before", args.init), ("after", folder / WEIGHTS)):
                if split:
                    print(f"{len(split.test)} held-out frames {when}: {_scores(model, split.test)}")
            print(f"wrote {folder / WEIGHTS}")
    PartialState().destroy_process_group()
    return 0


def _is_recording(args: argparse.Namespace) -> bool:
    """A bag, or a folder of frames with a ToF's calibration. Any other folder is a data set."""

    data = args.data
    found = bool(data) and (data.is_file() or is_bag(data) or (data / "tof.yaml").is_file())
    if found and not args.init:
        raise AdadsError("a bag can only fine-tune a model: name its weights with --init")
    if not found and (args.truth or args.truth_param or args.rgb or args.tof):
        raise AdadsError(f"topics are for a bag, and {data or '--data'} is none")
    return found


def _recipe(kind: Any, args: argparse.Namespace, from_bag: bool) -> Any:
    """With a bag, `--config` and `-p` hold the node's settings too, which are left in `args.stated`."""

    stated = stated_settings(args)
    args.stated = {
        name: stated[name] for name in stated if from_bag and name.partition(".")[0] in Settings.model_fields
    }
    return updated(kind(), {name: value for name, value in stated.items() if name not in args.stated})


@contextmanager
def _frames_of_bag(args: argparse.Namespace) -> Iterator[Any]:
    from adads_ros.bags.training_frames import extract

    with tempfile.TemporaryDirectory(prefix="adads-frames-") as folder:
        with open_with_truth(args.data, args, settings_from(args).updated({"model": args.init})) as opened:
            source, pipeline, truth = opened
            if truth is None:
                raise AdadsError("a bag needs a better depth camera to learn from: name its topic with --truth")
            split = extract(source, pipeline, truth, Path(folder))
        for warning in (*source.losses(), *truth.notes):
            print(f"warning: {warning}", file=sys.stderr)
        yield split


def _scores(weights: str | Path, entries: Any) -> str:
    from adads_ros.bags.training_frames import score
    from adads_ros.inference.upsampler import Upsampler

    found = score(Upsampler.load(weights, backend="torch", align=False), entries)
    return f"RMSE {found['rmse_m']:.4f} m, MAE {found['mae_m']:.4f} m, {found['within_2_sigma']:.0%} within two sigma"


def _check(args: argparse.Namespace) -> None:
    if not (args.model or args.init):
        raise AdadsError("name a model to train (compact, zones or paper), or weights to fine-tune with --init")
    if not args.init and args.model in ("compact", "zones") and args.data:
        raise AdadsError(f"`{args.model}` starts from rendered scenes: to fine-tune on --data, use --init {args.model}")
    if not args.init and args.model == "paper" and not (args.data or args.show):
        raise AdadsError("the paper's model needs --data HYPERSIM")
    if args.workers < 0 or args.accumulation < 1 or not args.save_every >= 0:
        raise AdadsError("--workers and --save-every must be 0 or more, and --accumulation 1 or more")


def _recipe_and_trainer(args: argparse.Namespace) -> tuple[Any, Any]:

    if args.init:
        from adads_ros.model.weights import Weights
        from adads_ros.training.fine_tuning import FineTuningRecipe, fine_tune

        start = Weights.read(args.init)
        if args.model not in (None, start.architecture.kind):
            raise AdadsError(f"{args.init} is a `{start.architecture.kind}` model, not `{args.model}`")
        return FineTuningRecipe, partial(fine_tune, start=start, data=args.data)
    if args.model == "paper":
        from adads_ros.training.paper import PaperRecipe, train_paper

        return PaperRecipe, partial(train_paper, data=args.data)
    if args.model == "zones":
        from adads_ros.training.zones import ZonesRecipe, train_zones

        return ZonesRecipe, train_zones
    from adads_ros.training.compact import CompactRecipe, train_compact

    return CompactRecipe, train_compact
