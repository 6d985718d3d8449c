"""Drivers' messages and image files as arrays. Messages are duck-typed, so rclpy's and rosbags' both serve."""
