from adads_ros.maps.arrays import Array

__all__ = ["Array"]
