"""Files that say nothing, or were cut short. The defaults are never taken in their place."""

import subprocess

import pytest

from adads_ros.errors import AdadsError
from adads_ros.geometry.intrinsics import Intrinsics
from adads_ros.ros.parameter_files import check_applies_to, check_command_line
from adads_ros.settings_files import load_settings, read_changes

CAMERA = "image_width: 8\nimage_height: 8\ncamera_matrix: [9.66, 0, 3.5, 0, 9.66, 3.5, 0, 0, 1]\n"

READERS = {
    "config": lambda path: load_settings(["demo", path]),
    "pose": lambda path: load_settings(assignments=[f"tof.pose:={path}"]),
    "calibration": Intrinsics.from_file,
    "recipe": lambda path: read_changes([path], []),
    "launch": lambda path: check_applies_to(path, "/adads"),
    "node": lambda path: check_command_line(["--ros-args", "--params-file", str(path)], "/adads"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "rig.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "rig.yaml"

    return save


def section(node, line="tof.radial: true"):
    return f"{node}:\n  ros__parameters:\n    {line}\n"


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("text", ["", " \n\r\n", "# tof.scale: 0.00025\n", "\0" * 4, "---\n", "{}", "\ufeff"], ids=repr)
def test_an_empty_file_is_refused(saved, reader, text):
    with pytest.raises(AdadsError, match=r"rig\.yaml is (empty|not valid YAML: unacceptable character #x0000)"):
        READERS[reader](saved(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tof: {}", "none of our settings"),
        (section("/**", ""), "none of our settings"),
        (section("/**", "use_sim_time: true"), "none of our settings"),
        (section("/**", "fps: 30") + section("driver"), "none of our settings"),
        (section("/**") + "    sync:", "nothing under `sync:`"),
        (section("/front/adads") + section("/rear/adads", "tof.scale: 0.001"), "/front/adads and /rear/adads"),
    ],
)
def test_so_is_one_with_nothing_or_too_much_for_this_node(saved, text, cause):
    with pytest.raises(AdadsError, match=cause):
        load_settings([saved(text)])


@pytest.mark.parametrize(
    "rest",
    [
        "distortion_model:",
        "distortion_model: plumb_bob",
        "distortion_coefficients:",
        "distortion_coefficients:\n  rows: 1",
        "distortion_coefficients:\n  rows: 1\n  cols: 5\n  data:\n  - -0.2\n  - 0.0",
    ],
)
def test_a_calibration_that_is_cut_in_its_lens_is_no_pinhole(saved, rest):
    with pytest.raises(AdadsError, match="cut short"):
        Intrinsics.from_file(saved(CAMERA + rest))


def test_a_camchain_that_is_cut_before_its_second_camera_is_not_both(saved):
    with pytest.raises(AdadsError, match="holds one camera"):
        load_settings([saved("cam0:\n  intrinsics: [500, 500, 320, 240]\n  resolution: [640, 480]\n")])


@pytest.mark.parametrize("head", ["/**", "/**/adads", "/*/adads", "/front/adads", "front/*", "/front/**"])
def test_the_launch_file_takes_what_rcl_gives_to_the_node(saved, head):
    check_applies_to(path := saved(section(head) + section(head, "threads: 1")), "/front/adads")
    if "**" not in head:
        with pytest.raises(AdadsError, match="no `ros__parameters` for /adads, only for /"):
            check_applies_to(path, "/adads")


@pytest.mark.parametrize("head", ["adads", "adads_node", "/rear/adads"])
def test_the_node_refuses_a_file_that_was_meant_for_it_and_misses(saved, head):
    check_command_line(["--params-file", str(saved(section("amcl", "alpha1: 0.2")))], "/front/adads")
    with pytest.raises(AdadsError, match="no `ros__parameters` for /front/adads"):
        check_command_line(["--params-file", str(saved(section(head)))], "/front/adads")


def test_the_node_does_not_start_on_an_empty_file(saved):
    command = [*pytest.importorskip("live").BLOCKY_COMMAND, "--ros-args", "--params-file", str(saved(""))]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "rig.yaml is empty" in ended.stderr
