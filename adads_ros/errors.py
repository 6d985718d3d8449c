"""Errors that a user can act on. Commands print them in one line, without a traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class AdadsError(ValueError):
    """Input, settings or an installation that cannot be used. The message names the cause."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, to name what is missing and how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise AdadsError(
            f"{error.name} is not installed: run `pip install '.[{extra}]'` in the adads_ros checkout"
        ) from error


def cause_of(message: str) -> str:
    """The same for messages that differ only in their numbers."""
    return re.sub(r"[-+\d.]+(e[-+]\d+)?", "", message)
