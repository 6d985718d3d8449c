"""`output.rate: rgb` in a replay."""

import numpy as np
import pytest
import recordings
from films import START_NS, Film, panned
from recordings import MESSAGES, RGB, RGB_INFO, TOF, TOF_INFO

from adads_ros import Camera
from adads_ros.stamps import stamp_ns

FILM = Film(pose=lambda t: panned(15 * t), colour=Camera.from_fov(160, 120, 60), cells=(40, 30))


def rows_of(ticks, measured, late_ns=0):
    frames = [FILM.frame(MESSAGES, tick / 30) for tick in range(ticks)]
    rows = [(RGB_INFO, START_NS, frames[0].rgb_info), (TOF_INFO, START_NS, frames[0].tof_info)]
    rows += [(RGB, stamp_ns(frame.rgb), frame.rgb) for frame in frames]
    return rows + [(TOF, stamp_ns(frames[tick].tof) + late_ns, frames[tick].tof) for tick in measured]


@pytest.fixture
def replayed(adads, tmp_path):
    def run(rows, name="a"):
        bag = recordings.write(tmp_path / name, rows)
        run.result = adads("replay", bag, "--out", tmp_path / f"{name}-out", "-p", "output.rate:=rgb")
        return recordings.read(tmp_path / f"{name}-out")

    return run


def test_every_colour_frame_is_answered_once_however_late_the_tof_came(replayed):
    prompt, late = (replayed(rows_of(10, (0, 3, 6), late_ns), str(late_ns)) for late_ns in (0, 200_000_000))
    for outputs in (prompt, late):
        assert [stamp_ns(each) for _, each in outputs["/adads/depth/image"]] == [
            START_NS + round(n / 30 * 1e9) for n in range(10)
        ]
        assert len(outputs["/adads/points"]) == 10
        assert len(outputs["/adads/overlay"]) == 3
        assert [round(-30 * each.skew_s) for _, each in outputs["/adads/status"]] == [0, 1, 2, 0, 1, 2, 0, 1, 2, 3]
    for tick, ((_, one), (_, other)) in enumerate(
        zip(prompt["/adads/depth/image"], late["/adads/depth/image"], strict=True)
    ):
        np.testing.assert_array_equal(recordings.pixels(one), recordings.pixels(other))
        assert np.mean(np.abs(recordings.pixels(one) / FILM.look(tick / 30)[1] - 1) < 0.02) > 0.9


def test_frames_without_a_recent_measurement_are_counted_and_not_answered(replayed):
    outputs = replayed(rows_of(40, (2, 38)))
    ticks = [round((stamp_ns(each) - START_NS) * 30e-9) for _, each in outputs["/adads/depth/image"]]
    assert ticks == [*range(2, 18), 38, 39]
    assert "20 of 40 colour frames left out: the last answer is older" in replayed.result.err


def test_a_colour_frame_sent_twice_is_answered_once(replayed):
    rows = rows_of(7, (0, 3))
    assert len(replayed(rows + recordings.copied(rows, RGB, RGB))["/adads/depth/image"]) == 7
