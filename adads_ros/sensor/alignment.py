from adads_ros.alignment.displacement import find_alignment

__all__ = ["find_alignment"]
