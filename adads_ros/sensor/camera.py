from adads_ros.geometry.camera import Camera

__all__ = ["Camera"]
