"""Finds the commands, runs one, and turns a user's mistake into one line."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

import adads_ros
from adads_ros.cli import commands
from adads_ros.errors import AdadsError


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        return args.run(args)
    except (AdadsError, OSError) as error:
        print(f"adads {args.command}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="adads", description=adads_ros.__doc__, epilog="Start with: adads demo")
    parser.add_argument("--version", action="version", version=f"adads {adads_ros.__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        subparser = subparsers.add_parser(
            found.name,
            help=(module.__doc__ or "").partition("\n")[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser
