"""The one rule for every file that a command writes, and writing so that a reader never sees a part of one.

A command replaces only what it wrote itself and marked as its own. Anything else needs `--overwrite`,
and an input is never replaced.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from adads_ros.errors import AdadsError
from adads_ros.file_marks import add_mark, is_marked


class OutputFiles:
    """What one run of `adads <command>` writes. It claims every output before any work, and later writes each here.

    `inputs` are all the files that the run reads. They are listed only if an output exists, as there may be many.
    """

    def __init__(self, command: str, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
        self.command, self.overwrite, self._inputs = command, overwrite, inputs
        self._claimed: dict[Path, Path] = {}
        """Each output's real path, and how it was spelt."""

    def claim(self, *paths: Path, is_own: Callable[[Path], bool] | None = None) -> None:
        """Refuse unless each of these files may be written. `is_own` is for a format with a mark of its own."""
        for path in paths:
            self.reserve(path)
            self.check(path, is_own)

    def reserve(self, path: Path) -> None:
        """Keep this run's other outputs off a path, and out of it."""
        real = _real(path)
        self._refuse_overlap(path, lambda other: real.is_relative_to(other) or other.is_relative_to(real))
        _refuse_unwritable(path.parent)
        self._claimed[real] = path

    def share(self, folder: Path) -> None:
        """Refuse a folder that cannot take files whose names are not known yet. Call it after the claims."""
        self._refuse_overlap(folder, _real(folder).is_relative_to)
        _refuse_unwritable(folder)

    def check(self, path: Path, is_own: Callable[[Path], bool] | None = None) -> None:
        """The rule itself: refuse if something is at `path` that may not be replaced."""
        if not os.path.lexists(path):
            return
        self.refuse_input(path)
        if path.exists() and not path.is_file():
            raise AdadsError(f"{path} is not a file, so it is never replaced: write elsewhere")
        if not (self.overwrite or (is_own or self.is_own)(path)):
            raise AdadsError(
                f"{path} was not written by `adads {self.command}`, or has been changed since: "
                "write elsewhere, or pass --overwrite to replace it"
            )

    def refuse_input(self, path: Path) -> None:
        if path.exists() and (source := self._inputs_by_identity.get(_identity(path))):
            alias = "an input" if source == path else f"the input {source}"
            raise AdadsError(f"{path} is {alias}, which is never replaced: write elsewhere")

    def is_own(self, path: Path) -> bool:
        return is_marked(path, self.command)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a file to fill. If the block succeeds, that is marked and takes the place of `path`."""
        with atomic_path(path) as partial:
            yield partial
            add_mark(partial, self.command)
            self.check(path)  # again, since the user may have saved something there during the work

    def write_text(self, path: Path, text: str) -> None:
        with self.writing(path) as partial:
            partial.write_text(text, encoding="utf-8", errors="replace")

    def _refuse_overlap(self, path: Path, overlaps: Callable[[Path], bool]) -> None:
        for real, named in self._claimed.items():
            if overlaps(real):
                raise AdadsError(f"the outputs {named} and {path} overlap: give each a place of its own")

    @cached_property
    def _inputs_by_identity(self) -> dict[tuple[int, int], Path]:
        return {_identity(path): path for path in self._inputs if path.exists()}


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _identity(path: Path) -> tuple[int, int]:
    """The same under every spelling, through symbolic links and for every hard link."""
    facts = path.stat()
    return facts.st_dev, facts.st_ino


def _refuse_unwritable(folder: Path) -> None:
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise AdadsError(f"{nearest} is not a folder, so nothing can be written in it")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise AdadsError(f"{nearest} is read-only: write elsewhere")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a sibling of `path`, with its suffix, that replaces it if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        partial.touch()
        usual_mode = partial.stat().st_mode
        yield partial
        partial.chmod(usual_mode)  # safetensors leaves its files readable by their owner alone
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
