import subprocess
import sys

import numpy as np
import pytest
import recordings
from films import Film, panned
from recordings import RGB, RGB_INFO, TOF, TOF_INFO

from adads_ros.pipeline.intake import Frame
from adads_ros.stamps import stamp_ns


def film_rows():
    film = Film(pose=lambda t: panned(10 * t))
    frames = [film.frame(recordings.MESSAGES, tick / 10, tof_t=tick / 10 + 0.004) for tick in range(6)]
    topics = {RGB_INFO: "rgb_info", TOF_INFO: "tof_info", RGB: "rgb", TOF: "tof"}
    return [(topic, stamp_ns(frame.rgb), getattr(frame, part)) for frame in frames for topic, part in topics.items()]


@pytest.mark.parametrize("source", ["a film", "a real sequence"])
def test_replay_gives_the_same_depth_as_the_node(request, source, start_node, tmp_path):
    if source == "a real sequence":
        request.getfixturevalue("shared_data")
    serialization, utilities = (
        pytest.importorskip("rclpy.serialization"),
        pytest.importorskip("adads_ros.ros.message_types"),
    )
    rows = film_rows() if source == "a film" else recordings.without(recordings.sequence_rows(8), "/truth")
    node = start_node({"device": "cpu", "threads": 1}, real=True, listen=["depth/image"])
    bag, out = recordings.write(tmp_path / "in", rows), tmp_path / "out"
    same_arithmetic = "-p", "device:=cpu", "-p", "threads:=1"
    subprocess.run([sys.executable, "-m", "adads_ros.cli", "replay", bag, "--out", out, *same_arithmetic], check=True)
    offline = [message for _, message in recordings.read(out)["/adads/depth/image"]]

    def as_ros(message):
        data = bytes(recordings.STORE.serialize_cdr(message, message.__msgtype__))
        return serialization.deserialize_message(data, utilities.message_class(message.__msgtype__))

    streams = [
        [as_ros(message) for name, _, message in rows if name == topic] for topic in (RGB, TOF, RGB_INFO, TOF_INFO)
    ]
    live = [node.exchange(Frame(*messages), ["depth/image"])["depth/image"] for messages in zip(*streams, strict=True)]
    assert list(map(stamp_ns, offline)) == list(map(stamp_ns, live)) == list(map(stamp_ns, streams[0]))
    for ours, theirs in zip(offline, live, strict=True):
        np.testing.assert_array_equal(recordings.pixels(ours), recordings.pixels(theirs))
