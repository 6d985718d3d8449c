"""The node. Only this package imports rclpy."""
