"""The settings as ROS parameters."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, get_args

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from adads_ros.errors import AdadsError
from adads_ros.pipeline.rig_sources import implied_by_topic
from adads_ros.rig_files import with_rig_files
from adads_ros.ros.parameter_files import check_command_line
from adads_ros.settings import FIELDS, Settings, limits
from adads_ros.settings_files import is_ros_parameter, without_foreign


class Parameters:
    """Declares every setting and keeps `settings` current. `apply` may refuse a change by raising `AdadsError`."""

    def __init__(self, node: Node, apply: Callable[[Settings], None]) -> None:
        self._node, self._apply = node, apply
        self.settings = Settings().updated(_start_values(node))
        for name, value in self.settings.values().items():
            node.declare_parameter(name, None, _descriptor(name), ignore_override=True)
            node.set_parameters([_parameter(name, value)])
        node.add_on_set_parameters_callback(self._on_set)
        self._show_later = node.create_guard_condition(self._show_what_is_used)

    def _show_what_is_used(self) -> None:
        """A rig's file that is named in one parameter sets others, which no parameter's callback may do."""
        used = {name: _parameter(name, value) for name, value in self.settings.values().items()}
        if stale := [each for name, each in used.items() if _value(each) != _value(self._node.get_parameter(name))]:
            self._node.set_parameters_atomically(stale)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        """Humble has no callback for after a change, so this one both checks and applies it."""
        changes = {parameter.name: _value(parameter) for parameter in parameters if parameter.name in FIELDS}
        try:
            settings = self.settings.updated(with_rig_files(changes))
            if settings != self.settings:
                self._apply(settings)
        except (AdadsError, OSError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        self._show_later.trigger()
        return SetParametersResult(successful=True)


def given_at_start(node: Node) -> Mapping[str, Parameter]:
    """What the command line and parameter files hold. rclpy has no public way to list undeclared ones."""
    return node._parameter_overrides


def _start_values(node: Node) -> dict[str, Any]:
    check_command_line(sys.argv, node.get_fully_qualified_name())
    given = {name: _value(each) for name, each in given_at_start(node).items() if not is_ros_parameter(name)}
    values = {name: value for name, value in given.items() if value is not None}  # rcl reads `[]` as no value
    for camera in ("rgb", "tof"):
        values |= implied_by_topic(camera, node.resolve_topic_name(f"{camera}/image"), values)
    return with_rig_files(without_foreign(values, node.get_logger().warning))


def _value(parameter: Parameter) -> Any:
    return parameter.value.tolist() if hasattr(parameter.value, "tolist") else parameter.value


def _parameter(name: str, value: Any) -> Parameter:
    if isinstance(value, tuple):
        return Parameter(name, Parameter.Type.DOUBLE_ARRAY, list(value))
    return Parameter(name, value=value)


def _descriptor(name: str) -> ParameterDescriptor:
    """Dynamic typing lets `1` stand for `1.0`. The settings check the type."""
    field = FIELDS[name]
    descriptor = ParameterDescriptor(description=field.description, dynamic_typing=True)
    if isinstance(field.default, str) and (choices := get_args(field.annotation)):
        descriptor.additional_constraints = f"One of {', '.join(choices)}"
    if bounds := limits(name):
        low, high = bounds
        if field.annotation is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
    return descriptor
