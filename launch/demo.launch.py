"""The node on a built-in scene, with no camera. It takes the arguments of adads.launch.py too."""

import os
from pathlib import Path

from ament_index_python import get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node


def generate_launch_description() -> LaunchDescription:
    adads = PythonLaunchDescriptionSource(str(Path(__file__).with_name("adads.launch.py")))
    can_show = bool(os.environ.get("DISPLAY")) and "rviz2" in get_packages_with_prefixes()
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="", description="Of the camera and the node."),
            DeclareLaunchArgument(
                "rviz", default_value=str(can_show).lower(), description="On if RViz2 and a display are there."
            ),
            Node(
                package="adads_ros",
                executable="adads_demo_camera",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
            ),
            IncludeLaunchDescription(
                adads, launch_arguments={"preset": "demo", "fixed_frame": "camera_optical_frame"}.items()
            ),
        ]
    )
