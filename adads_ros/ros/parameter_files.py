"""rcl runs a node on its defaults, without a word, if a parameter file is empty or is another node's.

The launch file imports this, in a Python that may have PyYAML and nothing else that we need.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import yaml

from adads_ros.errors import AdadsError

_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}


def check_applies_to(path: Path, node: str) -> None:
    """Refuse a file that sets nothing for the node of this full name."""
    sections = list(_sections(_tree(path)))
    patterns = ("".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in each) for each in sections)
    if not any(re.fullmatch(pattern, node) for pattern in patterns):
        others = f", only for {', '.join('/' + '/'.join(each) for each in sections)}" * bool(sections)
        raise AdadsError(f"{path} has no `ros__parameters` for {node}{others}: under `/**:` they apply to any node")


def check_command_line(arguments: Sequence[str], node: str) -> None:
    """The same for each `--params-file`. One for other programs passes: a launch file may give it to all its nodes."""
    for path in (Path(name) for flag, name in pairwise(arguments) if flag == "--params-file"):
        if path.is_file():  # a pipe has already been read, by rcl
            sections = list(_sections(_tree(path)))
            if not sections or any("adads" in each[-1] for each in sections if each):
                check_applies_to(path, node)


def _tree(path: Path) -> yaml.Node:
    """Not as dictionaries, because rcl lets a key come twice."""
    try:
        tree = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise AdadsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if tree is None or not tree.value:
        raise AdadsError(f"{path} is empty, or holds only comments")
    return tree


def _sections(tree: yaml.Node, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The node names, in parts, that have parameters."""
    for key, value in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value == "ros__parameters" and value.value:
            yield above
        else:
            yield from _sections(value, (*above, *filter(None, str(key.value).split("/"))))
