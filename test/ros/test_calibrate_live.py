"""`adads calibrate --live` in its own process, beside drivers on real rclpy."""

import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from recordings import RGB, TOF
from rigs import BookRig, pose_from

from adads_ros import Camera
from adads_ros.decoding.images import raw_pixels
from adads_ros.settings_files import load_settings

rclpy = pytest.importorskip("rclpy")
MESSAGES = pytest.importorskip("adads_ros.ros.message_types").MESSAGES
POSE = pose_from((0.03, -0.04, 0.03), (0.04, -0.01, 0))
RIG = BookRig.numbered(0, colour=Camera.from_fov(128, 96, 62), pose=POSE, flip="vertical", rates_hz=(15, 12))
COMMAND = sys.executable, "-c", "import sys; from adads_ros.cli.main import main; sys.exit(main())"


@pytest.fixture
def drivers():
    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("drivers", context=context)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


def play(drivers, rig, folder, *words):
    """A webcam with an all-zero CameraInfo and a multizone sensor, which repeat the waving until the command ends."""
    rows = sorted((row for row in rig.rows() if row[0] in (RGB, TOF)), key=lambda row: row[1])
    infos = {
        topic: MESSAGES.camera_info(MESSAGES.header(0, name), camera)
        for topic, name, camera in ((RGB, "colour", rig.colour), (TOF, "tof", rig.tof))
    }
    infos[RGB].k, infos[RGB].p = np.zeros(9), np.zeros(12)
    publishers = {}

    def publish(topic, message):
        if topic not in publishers:
            publishers[topic] = drivers.create_publisher(type(message), topic, 100)
        publishers[topic].publish(message)

    words = *COMMAND, "calibrate", "--live", "--out", folder / "rig.yaml", "--json", *words
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        for index in range(10_000):
            if process.poll() is not None:
                break
            lap, (topic, stamp_ns, recorded) = index // len(rows), rows[index % len(rows)]
            header = MESSAGES.header(stamp_ns + lap * round(rig.seconds * 1e9), recorded.header.frame_id)
            publish(topic.replace("image_raw", "camera_info"), infos[topic])
            publish(topic, MESSAGES.image(header, raw_pixels(recorded, "a frame")))
            time.sleep(0.02)
        process.kill()
        return process.wait(), *process.communicate()


def test_it_shows_what_is_covered_stops_by_itself_and_writes_the_rig(drivers, tmp_path):
    status, out, err = play(drivers, RIG, tmp_path)
    assert status == 0, err
    assert max(err.index("move a book over the zones"), err.index("## ## ##")) < err.index("That is enough")
    found = RIG.as_mounted(json.loads(out))
    assert RIG.found_px(found) < 0.2 * RIG.colour.fx / RIG.tof.fx
    assert found["offset_s"] == pytest.approx(RIG.offset_s, abs=0.008)
    written = load_settings([tmp_path / "rig.yaml"])
    assert (written.tof.flip, written.rgb.fov_deg) == ("vertical", pytest.approx(62, abs=3))
    assert (tmp_path / "rig_overlay.png").exists()


def test_with_nothing_waved_it_gives_up_at_the_end_and_writes_nothing(drivers, tmp_path):
    status, _, err = play(drivers, replace(RIG, seconds=0.06), tmp_path, "--end", "1")
    assert status == 1
    assert "nothing moved before the ToF" in err
    assert not list(tmp_path.iterdir())
