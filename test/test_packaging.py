"""The version, and the container's entry point."""

import os
import subprocess
from pathlib import Path

import pytest

import adads_ros

ROOT = Path(__file__).parents[1]


def test_the_version_is_that_of_package_xml():
    assert f"<version>{adads_ros.__version__}</version>" in (ROOT / "package.xml").read_text()


@pytest.mark.parametrize(
    ("given", "profile", "kept"),
    [
        ({}, "fastdds_udp.xml", True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, "fastdds_udp_localhost.xml", False),
        ({"ROS_LOCALHOST_ONLY": "1"}, "fastdds_udp_localhost.xml", False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "robot"}, "fastdds_udp.xml", True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}, "", True),
        ({"ROS_LOCALHOST_ONLY": "1", "FASTRTPS_DEFAULT_PROFILES_FILE": "package.xml"}, "package.xml", True),
    ],
)
def test_the_container_lifts_ros_limit_to_this_host_only_where_a_profile_keeps_it(given, profile, kept):
    command = [ROOT / "scripts/container_entrypoint", "env"]
    lines = subprocess.check_output(command, env={"PATH": os.environ["PATH"], **given}, text=True).splitlines()
    found = dict(line.split("=", 1) for line in lines)
    path = Path(found.get("FASTRTPS_DEFAULT_PROFILES_FILE", ""))
    assert path.name == profile and (ROOT / path).exists()
    assert (given.items() <= found.items()) == kept
