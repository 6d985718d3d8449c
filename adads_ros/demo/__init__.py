"""Still pictures through the pipeline, for `adads demo` and `adads upsample`. Needs no ROS."""
