from adads_ros.stamps import stamp_ns

__all__ = ["stamp_ns"]
