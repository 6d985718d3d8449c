"""Cameras and their data, on arrays. Messages are duck-typed, so rclpy's and rosbags' both serve."""
