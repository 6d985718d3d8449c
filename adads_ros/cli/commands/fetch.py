"""Download DINOv2 (88 MB, Apache-2.0), which the model for multizone sensors reads the photograph with.

It goes into Hugging Face's cache, and its path is printed. For a robot without a network, copy that file over,
and name it there in the environment variable ADADS_BACKBONE.

examples:
  adads fetch
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    from adads_ros.model.zones.backbone_file import fetch_backbone

    print(fetch_backbone())
    return 0
