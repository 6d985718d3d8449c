"""What a command needs to keep the rule of `files.py`: the `--overwrite` flag, and every file that it reads."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.files import OutputFiles
from adads_ros.rig_files import split_camera
from adads_ros.settings import flatten
from adads_ros.settings_files import parse_assignment, presets
from adads_ros.yaml_files import read_yaml

_DATA_SUFFIXES = (".png", ".jpg", ".jpeg", ".npy", ".hdf5", ".mat", ".txt", ".csv")


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace a file that this command did not write, or that was changed since; never an input",
    )


def output_files(args: argparse.Namespace, settings: Any, *inputs: Iterable[Path]) -> OutputFiles:
    """`settings` are the node's, or a training recipe. `inputs` are what is read besides them, `--config` and `-p`."""

    configs = [presets()[name] for name in map(str, args.config) if name in presets()]
    configs += [Path(name).expanduser() for name in args.config]
    named = chain(with_named_files(configs), files_assigned(args.param), files_named(settings.model_dump()))
    return OutputFiles(args.command, chain(named, *inputs), args.overwrite)


def data_files(folder: Path) -> Iterator[Path]:
    """Whatever a data set of any layout could be read from."""
    return (path for path in folder.rglob("*") if path.suffix.lower() in _DATA_SUFFIXES)


def files_assigned(assignments: Iterable[str]) -> Iterator[Path]:

    return files_named(dict(enumerate(parse_assignment(each)[1] for each in assignments)))


def files_named(values: Mapping[Any, Any]) -> Iterator[Path]:
    """Any text that names a file counts, so that a new setting needs no line here."""

    for _, value in flatten(values):
        with suppress(RuntimeError, OSError):  # other text may start with `~`, or be too long for a name
            if isinstance(value, str) and (path := split_camera(value)[0]).is_file():
                yield path


def with_named_files(configs: Iterable[Path]) -> Iterator[Path]:
    """The loaded settings no longer say which file `tof.pose` came from, so the configs are read again."""

    for path in configs:
        yield path
        with suppress(AdadsError, OSError):  # whoever loads it says what is wrong with it
            yield from files_named(read_yaml(path) if path.is_file() else {})
