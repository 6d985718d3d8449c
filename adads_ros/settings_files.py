"""Settings from YAML files, presets and `name:=value` arguments."""

import difflib
import logging
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

from adads_ros.errors import AdadsError
from adads_ros.rig_files import as_settings, with_rig_files
from adads_ros.settings import FIELDS, Settings, closest_name, flatten
from adads_ros.yaml_files import MAX_YAML_BYTES as MAX_YAML_BYTES
from adads_ros.yaml_files import parse_yaml, read_yaml

CONFIG_DIR = Path(__file__).parent / "config"
_ROS_KEY = "ros__parameters"
_GROUPS = {name.partition(".")[0] for name in FIELDS if "." in name}


def load_settings(files: Iterable[str | Path] = (), assignments: Iterable[str] = ()) -> Settings:
    """The defaults, then each file or preset, then each `name:=value`. Later ones win."""
    return Settings().updated(with_rig_files(read_changes(files, assignments)))


def read_changes(files: Iterable[str | Path], assignments: Iterable[str]) -> dict[str, Any]:
    """Dotted names and values, for the node's settings or a training recipe's."""
    changes: dict[str, Any] = {}
    for file in files:
        changes.update(read_parameters(file))
    changes.update(map(parse_assignment, assignments))
    return changes


def presets() -> dict[str, Path]:
    """The settings files that ship with the package, by name."""
    return {path.stem: path for path in sorted(CONFIG_DIR.glob("*.yaml"))}


def read_parameters(file: str | Path) -> dict[str, Any]:
    """Dotted names and values from a preset, a plain YAML file, a ROS parameter file or a rig's calibration."""
    path = Path(file).expanduser()
    if not path.is_file() and str(file) in presets():
        path = presets()[str(file)]
    if not path.exists():
        raise AdadsError(f"{file} is neither a file nor a preset ({', '.join(presets())})")
    content = read_yaml(path)
    values = as_settings(content, path) or dict(flatten(content))
    if bare := [name for name, value in values.items() if value is None and name.rpartition(".")[2] in _GROUPS]:
        raise AdadsError(f"{path} has nothing under `{bare[0].rpartition('.')[2]}:`, as if it were cut short")
    if any(_ROS_KEY in name for name in values):
        values = _for_our_node(values, path)
    if not (ours := {name: value for name, value in values.items() if not is_ros_parameter(name)}):
        raise AdadsError(f"{path} holds none of our settings")
    return ours


def is_ros_parameter(name: str) -> bool:
    """Whether rclpy itself owns this parameter."""
    return name in ("use_sim_time", "start_type_description_service") or name.startswith("qos_overrides.")


def _for_our_node(values: Mapping[str, Any], path: Path) -> dict[str, Any]:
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
