"""Describe a model: its parts, their sizes, its prior and how it was trained.

Nothing is downloaded or run.

examples:
  adads info
  adads info paper --json
  adads info runs/mine/weights.safetensors
"""

import argparse
import json

import yaml


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        nargs="?",
        default="compact",
        metavar="MODEL",
        help="compact (the default), zones, paper or a weights file",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of YAML")


def run(args: argparse.Namespace) -> int:

    from adads_ros.model.summary import summarise

    summary = summarise(args.model)
    if args.json:
        print(json.dumps(summary, indent=2))
    else:
        print(yaml.safe_dump(summary, sort_keys=False, default_flow_style=None, width=100), end="")
    return 0
