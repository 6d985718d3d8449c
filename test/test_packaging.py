"""The version, the set-up, and the container's entry point."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import adads_ros

ROOT = Path(__file__).parents[1]


def test_the_version_is_that_of_package_xml():
    assert f"<version>{adads_ros.__version__}</version>" in (ROOT / "package.xml").read_text()
    assert f"\n## {adads_ros.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("installed", "arguments", "extras"),
    [
        (None, "demo", "demo eval video"),
        ("demo eval video", "demo", None),
        ("demo eval video", "test", "demo dev eval onnx paper train video"),
        ("demo dev eval onnx paper train video", "demo", None),
        ("", "setup EXTRAS=", None),
        ("video", "setup EXTRAS=onnx", "onnx video"),
    ],
)
def test_make_installs_the_extras_that_are_missing(tmp_path, installed, arguments, extras):
    for name in ("setup.cfg", "package.xml", "CMakeLists.txt", "msg", "scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    if installed is not None:
        (tmp_path / ".venv/bin").mkdir(parents=True)
        (tmp_path / ".venv/bin/pip").touch()
        (tmp_path / ".venv/.ready").write_text(installed)
    command = ["make", "--dry-run", "--file", ROOT / "Makefile", *arguments.split()]
    plan = subprocess.check_output(command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, text=True)
    assert re.findall("setup_venv.py jazzy (.*)", plan) == ([extras] if extras else [])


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
