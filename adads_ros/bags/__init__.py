"""Recordings in and out of the pipeline, through rosbags. Needs no ROS."""
