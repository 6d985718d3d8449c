"""Sharp metric depth, with its uncertainty, from a colour image and a coarse ToF frame."""

from importlib import import_module
from pathlib import Path
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

if TYPE_CHECKING:
    from adads_ros.geometry.camera import Camera
    from adads_ros.inference.estimate import DepthEstimate
    from adads_ros.inference.upsampler import Upsampler
    from adads_ros.pipeline.process import Pipeline
    from adads_ros.pipeline.results import Result
    from adads_ros.settings import Settings
    from adads_ros.trust.states import State

# colcon generates `adads_ros.msg` in another folder, which this one would otherwise hide.
__path__ = extend_path(__path__, __name__)
# ROS wants the version written out in package.xml, so that is its one source. This file is a link to it.
__version__ = ElementTree.parse(Path(__file__).with_name("ros_package.xml")).findtext("version")
__all__ = ["Camera", "DepthEstimate", "Pipeline", "Result", "Settings", "State", "Upsampler"]
_MODULES = {
    "Camera": "geometry.camera",
    "DepthEstimate": "inference.estimate",
    "Pipeline": "pipeline.process",
    "Result": "pipeline.results",
    "Settings": "settings",
    "State": "trust.states",
    "Upsampler": "inference.upsampler",
}


def __getattr__(name: str) -> Any:
    """Import each on first use, so that `adads --help` starts at once."""
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
