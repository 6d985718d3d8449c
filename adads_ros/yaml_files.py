"""Reading small YAML files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from adads_ros.errors import AdadsError

MAX_YAML_BYTES = 1_000_000


def read_yaml(path: Path) -> Mapping[str, Any]:
    """A small YAML file that holds a mapping. OpenCV's dialect and JSON are understood too.

    An empty one is refused: it is what a failed copy or a full disk leaves, and the defaults would be wrong.
    """
    with path.open("rb") as stream:
        data = stream.read(MAX_YAML_BYTES + 1)
    if len(data) > MAX_YAML_BYTES:
        raise AdadsError(f"{path} is over the limit of {MAX_YAML_BYTES} bytes for a YAML file")
    if data and not data.strip(b"\0"):
        raise AdadsError(f"{path} is empty: it holds only zero bytes, as after a loss of power")
    if path.suffix.lower() == ".json":  # which is YAML but for the tabs that Open3D indents with
        data = data.replace(b"\t", b" ")
    content = parse_yaml(data.replace(b"%YAML:1.0", b"").replace(b"!!opencv-matrix", b""), str(path))
    if not isinstance(content, Mapping | None):
        raise AdadsError(f"{path} must hold `name: value` lines")
    if not content:
        raise AdadsError(f"{path} is empty, or holds only comments")
    return content


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let a second `tof:` block silently replace the first."""
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        first = {key.value: key for key in reversed(keys)}
        for key in keys:
            if first[key.value] is not key:
                raise ValueError(f"{key.value!r} is given again on line {key.start_mark.line + 1}: keep it once")
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise AdadsError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error


def matrix_data(value: Any) -> Any:
    """The numbers of a matrix, which ROS and OpenCV write under `data`."""
    if not isinstance(value, Mapping):
        return value
    data, count = value.get("data"), int(value.get("rows", 0)) * int(value.get("cols", 0))
    if data is None or (data and not isinstance(data[0], list) and len(data) < count):
        raise ValueError(f"a matrix has {len(data or ())} numbers under `data`, as if the file were cut short")
    return data
