"""Sharp metric depth, with its uncertainty, from a colour image and a coarse ToF frame."""

from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adads_ros.inference.estimate import DepthEstimate
    from adads_ros.inference.upsampler import Upsampler

# colcon generates `adads_ros.msg` in another folder, which this one would otherwise hide.
__path__ = extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = ["DepthEstimate", "Upsampler"]


def __getattr__(name: str) -> Any:
    """Import torch on first use, so that `adads --help` starts at once."""
    if name == "Upsampler":
        from adads_ros.inference.upsampler import Upsampler

        return Upsampler
    if name == "DepthEstimate":
        from adads_ros.inference.estimate import DepthEstimate

        return DepthEstimate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
