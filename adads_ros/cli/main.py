"""Finds the commands, runs one, and turns a user's mistake into one line."""

import argparse
import ast
import errno
import importlib
import os
import re
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import adads_ros
from adads_ros.cli import commands
from adads_ros.errors import AdadsError

_NO_MEMORY = re.compile(
    r"(can't|cannot|failed to|unable to) allocate|out of memory|insufficient memory|bad_alloc", re.I
)
"""How torch, ONNX Runtime and OpenCV say it."""


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    command = next((word for word in words if not word.startswith("-")), "")
    # TensorBoard's thread would print its error in full, besides passing it on.
    threading.excepthook = lambda failed: None if _is_full_disk(failed.exc_value) else threading.__excepthook__(failed)
    try:
        args = _parser(command).parse_args(words)
        status = args.run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`. Python would flush the rest, and fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if not (line := _explained(error)):
            raise
        print(f"adads {command}: {line}", file=sys.stderr)
        return 1


def _explained(error: Exception) -> str:
    """What a user can act on. Empty for a bug."""
    if _is_full_disk(error):
        return "the disk is full, or a file is over its size limit: free some space, or write elsewhere"
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return "there is not enough memory: lower output.scale, or for training the batch's size"
    return " ".join(str(error).splitlines()) if isinstance(error, AdadsError | OSError) else ""


def _is_full_disk(error: BaseException | None) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _parser(command: str) -> argparse.ArgumentParser:
    """Only this command is imported, so that `adads --help` starts at once."""
    parser = argparse.ArgumentParser(prog="adads", description=adads_ros.__doc__, epilog="Start with: adads demo")
    parser.add_argument("--version", action="version", version=f"adads {adads_ros.__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for file in sorted(Path(commands.__file__).parent.glob("[a-z]*.py")):
        text = ast.get_docstring(ast.parse(file.read_bytes())) or ""
        subparser = subparsers.add_parser(file.stem, help=text.partition("\n")[0], description=text)
        subparser.formatter_class = argparse.RawDescriptionHelpFormatter
        if file.stem == command:
            module = importlib.import_module(f"{commands.__name__}.{command}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser
