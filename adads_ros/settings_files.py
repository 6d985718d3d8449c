"""Settings from YAML files, presets and `name:=value` arguments."""

import difflib
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.rig_files import as_settings, with_rig_files
from adads_ros.settings import FIELDS, FORMER_NAMES, Settings, closest_name, flatten
from adads_ros.yaml_files import parse_yaml, read_yaml

CONFIG_DIR = Path(__file__).parent / "config"
_ROS_KEY = "ros__parameters"
_GROUPS = {name.partition(".")[0] for name in FIELDS if "." in name}

Source = Settings | Mapping[str, Any] | str | os.PathLike[str]
"""A dict has dotted names or nested groups. Text is a preset's name or a file's."""


def to_settings(sources: Source | Sequence[Source] | None) -> Settings:
    """The defaults, and then each source in turn."""
    changes: dict[str, Any] = {}
    for source in sources if isinstance(sources, list | tuple) else [] if sources is None else [sources]:
        changes.update(_changes_of(source))
    return Settings().updated(with_rig_files(changes))


def _changes_of(source: object) -> dict[str, Any]:
    if isinstance(source, Settings):  # its defaults must not undo a preset before it
        return source.changes()
    if isinstance(source, str | os.PathLike):
        return read_parameters(os.fspath(source))
    if isinstance(source, Mapping):
        values = {name: _plain(value) for name, value in flatten(source)}
        return _without_ros_parts(values, "the dict of settings")
    raise AdadsError(
        f"settings cannot be of the type {type(source).__name__}: "
        "give a preset's name, a file, a dict, a Settings or a list of those"
    )


def _plain(value: Any) -> Any:
    """Paths and NumPy's values as a file would hold them."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def load_settings(files: Iterable[str | Path] = (), assignments: Iterable[str] = ()) -> Settings:
    """The defaults, then each file or preset, then each `name:=value`. Later ones win."""
    return to_settings([*files, dict(map(parse_assignment, assignments))])


def read_changes(files: Iterable[str | Path], assignments: Iterable[str]) -> dict[str, Any]:
    """Dotted names and values, for the node's settings or a training recipe's."""
    stored = {name: value for file in files for name, value in read_parameters(file).items()}
    return stored | dict(map(parse_assignment, assignments))


def presets() -> dict[str, Path]:
    """The settings files that ship with the package, by name."""
    return {path.stem: path for path in sorted(CONFIG_DIR.glob("*.yaml"))}


def preset_name(file: str | Path) -> str:
    """The preset that a `--config` is, by its name or as a file of that name. Otherwise empty."""
    path = Path(file).expanduser()
    if not path.is_file():
        return str(file) if str(file) in presets() else ""
    return path.stem if path.stem in presets() else ""


def read_parameters(file: str | Path) -> dict[str, Any]:
    """Dotted names and values from a preset, a plain YAML file, a ROS parameter file or a rig's calibration."""
    path = Path(file).expanduser()
    if not path.is_file() and str(file) in presets():
        path = presets()[str(file)]
    if not path.exists() or path.is_dir():
        raise AdadsError(f"{file} is neither a file nor a preset ({', '.join(presets())})")
    content = read_yaml(path)
    values = as_settings(content, path) or dict(flatten(content))
    if bare := [name for name, value in values.items() if value is None and name.rpartition(".")[2] in _GROUPS]:
        raise AdadsError(f"{path} has nothing under `{bare[0].rpartition('.')[2]}:`, as if it were cut short")
    if not (ours := _without_ros_parts(values, path)):
        raise AdadsError(f"{path} holds none of our settings")
    return ours


def _without_ros_parts(values: Mapping[str, Any], source: Path | str) -> dict[str, Any]:
    if any(_ROS_KEY in name for name in values):
        values = _for_our_node(values, source)
    return {name: value for name, value in values.items() if not is_ros_parameter(name)}


def is_ros_parameter(name: str) -> bool:
    """Whether rclpy itself owns this parameter."""
    return name in ("use_sim_time", "start_type_description_service") or name.startswith("qos_overrides.")


def _for_our_node(values: Mapping[str, Any], path: Path | str) -> dict[str, Any]:
    """Pick the wildcard's and the adads node's sections, or the only section whatever its node is called."""
    sections: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        if not f"{key}.".count(f"{_ROS_KEY}."):
            raise AdadsError(f"{path}: {key} is outside `{_ROS_KEY}`; check its indentation")
        node, _, name = key.partition(_ROS_KEY)
        sections.setdefault(node.replace(".", "/").rstrip("/"), {}).update({name[1:]: value} if name else {})
    ours = [node for node in sections if len(sections) == 1 or node.split("/")[-1] in ("**", "*", "adads")]
    if not ours:
        raise AdadsError(f"{path} has no section for `adads` or `/**`, only for {', '.join(sections)}")
    for shared in (node for node in ours if node.endswith("*")):
        sections[shared] = without_foreign(sections[shared], logging.getLogger(__name__).warning)
    for one, other in combinations((node for node in ours if "*" not in node), 2):
        if sections[one] != sections[other]:
            raise AdadsError(f"{path} sets {one} and {other} differently, and cannot say which is meant: keep one")
    return {name: value for node in ours for name, value in sections[node].items()}


def without_foreign(values: Mapping[str, Any], warn: Callable[[str], None]) -> dict[str, Any]:
    """A `/**` section may hold other nodes' parameters. Only a slip of a letter or two in ours stays, to be refused."""
    kept = {}
    for name, value in values.items():
        if (
            name in FIELDS
            or name in FORMER_NAMES
            or is_ros_parameter(name)
            or ("." in name and difflib.get_close_matches(name, FIELDS, cutoff=0.88))
        ):
            kept[name] = value
        else:
            guess = closest_name(name)
            warn(f"ignoring the unknown parameter {name!r}" + (f": did you mean {guess!r}?" if guess else ""))
    return kept


def parse_assignment(text: str) -> tuple[str, Any]:
    """The name and the value of `name:=value`, read as YAML."""
    name, separator, value = text.partition(":=")
    if not separator:
        raise AdadsError(f"{text!r} is not of the form name:=value")
    return name.strip(), parse_yaml(value, text) if value else ""
