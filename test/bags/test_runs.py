"""Bags whose own times repeat after a simulator's reset, and bags whose times go back for other reasons."""

import random
import shutil

import numpy as np
import pytest
from analytic import Blocky
from recordings import PERIOD_NS, RGB, SMALL, START_NS, TOF, image, info, pixels, read, scene_rows, transform, write

from adads_ros import Pipeline
from adads_ros.bags.frames import FrameSource, Selection
from adads_ros.bags.reader import open_bag
from adads_ros.errors import AdadsError
from adads_ros.pipeline.intake import Frame
from adads_ros.settings import Settings

FORMATS = [("mcap", None), ("mcap", "STORAGE"), ("mcap", "FILE"), ("sqlite3", None), ("ros1", None), ("ros1", "LZ4")]


def run_rows(run, frames, after_ns=0):
    """Colour and depth both hold the run's number, as a grey level and in metres."""
    rows = []
    for stamp in range(START_NS + after_ns, START_NS + after_ns + frames * PERIOD_NS, PERIOD_NS):
        rows.append((RGB, stamp, image(stamp, "colour", np.full((96, 128, 3), run, np.uint8))))
        rows.append((TOF, stamp + 10**6, image(stamp + 10**6, "tof", np.full((24, 32), run, np.float32))))
    return rows


def recorded(path, rows, *form):
    return write(path, scene_rows(0) + rows, *form, by_time=False)


def frames_of(path, changes=(), **selection):
    with open_bag(path) as bag:
        source = FrameSource(bag, Settings().updated(dict(changes)), Selection(**selection))
        return [item for item in source.read() if isinstance(item, Frame)]


def runs_of(path, **selection):
    return [(pixels(frame.rgb).max(), pixels(frame.tof).max()) for frame in frames_of(path, **selection)]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("after_ns", [0, 7_000_000, -3 * PERIOD_NS, -50 * PERIOD_NS])
def test_one_run_comes_and_then_the_other(tmp_path, form, after_ns):
    path = recorded(tmp_path / "a.bag", run_rows(1, 8) + run_rows(2, 2, after_ns) + run_rows(3, 6, after_ns), *form)
    assert runs_of(path) == [(1, 1)] * 8 + [(2, 2)] * 2 + [(3, 3)] * 6


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
@pytest.mark.parametrize("cuts", [(15,), (9, 20)], ids=["at the reset", "elsewhere"])
def test_across_splits(tmp_path, storage, cuts):
    rows, folder = scene_rows(0) + run_rows(1, 6) + run_rows(2, 6), tmp_path / "split"
    folder.mkdir()
    for number, (start, stop) in enumerate(zip((0, *cuts), (*cuts, None), strict=True)):
        part = write(tmp_path / f"run_{number}{'.bag' * (storage == 'ros1')}", rows[start:stop], storage, by_time=False)
        shutil.move(part if part.is_file() else next(part.glob("run_*")), folder)
    assert runs_of(folder) == [(1, 1)] * 6 + [(2, 2)] * 6


def test_in_a_file_that_has_lost_its_index(tmp_path):
    file = recorded(tmp_path / "bag", run_rows(1, 4) + run_rows(2, 4)) / "bag.mcap"
    file.write_bytes(file.read_bytes()[:-50])
    assert runs_of(file) == [(1, 1)] * 4 + [(2, 2)] * 4


def test_in_a_bag_that_was_written_one_topic_after_another(tmp_path):
    rows = sorted(run_rows(1, 30) + run_rows(2, 30), key=lambda row: row[0])
    assert runs_of(recorded(tmp_path / "bag", rows)) == [(1, 1)] * 30 + [(2, 2)] * 30


@pytest.mark.parametrize(
    "disorder",
    [
        lambda rows: sorted(rows, key=lambda row: row[0]),
        lambda rows: rows[:10] + rows[12:20] + rows[10:12] + rows[20:],
        lambda rows: rows[2:4] + rows[:2] + rows[4:],
        lambda rows: sorted(rows, key=lambda row: str((row[1] - START_NS) // PERIOD_NS)),
        lambda rows: random.Random(0).sample(rows, len(rows)),
        lambda rows: rows[::-1],
    ],
    ids=["by topic", "a late frame", "the first is late", "1, 10, 11, 2", "shuffled", "reversed"],
)
def test_one_run_that_was_written_out_of_order_is_sorted(tmp_path, disorder):
    rows = run_rows(1, 30)
    with open_bag(recorded(tmp_path / "bag", disorder(rows))) as bag:
        assert [entry[:2] for entry in bag.entries([RGB, TOF])] == [row[:2] for row in rows]


def test_start_and_end_count_on_through_a_reset(tmp_path):
    path = recorded(tmp_path / "bag", run_rows(1, 10) + run_rows(2, 10))
    assert runs_of(path, start_s=0.75, end_s=1.25) == [(1, 1)] * 2 + [(2, 2)] * 3
    assert runs_of(path, start_s=1.75) == [(2, 2)] * 2


@pytest.mark.parametrize("recorder_goes_on", [False, True])
def test_each_run_has_its_own_joints(tmp_path, recorder_goes_on):
    rows = [("/camera/color/camera_info", START_NS, info("colour", SMALL.colour))]
    rows += [("/camera/depth/camera_info", START_NS, info("tof", SMALL.tof))]
    for run in (1, 2):
        for topic, stamp, message in run_rows(run, 15):
            time_ns = stamp + recorder_goes_on * run * 2 * 10**9
            joint = transform("colour", "tof", (run / 100, 0, 0, 0, 0, 0, 1), stamp)
            rows += [("/tf", time_ns, joint), (topic, time_ns, message)]
    frames = frames_of(write(tmp_path / "bag", rows, by_time=False))
    assert [frame.transforms.lookup("colour", "tof")[0, 3] for frame in frames] == [0.01] * 15 + [0.02] * 15


def test_no_answer_is_carried_into_the_next_run(tmp_path):
    second = run_rows(2, 3)
    path = recorded(tmp_path / "bag", run_rows(1, 3) + second[:1] + second[2:])
    frames = frames_of(path, {"output.rate": "rgb"})
    assert [pixels(frame.rgb).max() for frame in frames] == [1, 1, 1, 2, 2, 2]
    pipeline = Pipeline(Settings().updated({"output.rate": "rgb", "tof.registered": True}), Blocky())
    assert all(pipeline(frame).valid_fraction for frame in frames[:3])
    with pytest.raises(AdadsError, match="no ToF frame has been answered"):
        pipeline(frames[3])


def test_a_pair_that_still_waits_for_tf_when_the_stamps_jump_back_costs_the_next_run_nothing(tmp_path):
    rows = [row for row in scene_rows(0) if "tf" not in row[0]] + run_rows(1, 10) + run_rows(2, 10)
    rows = [(topic, START_NS + index * 10**7, message) for index, (topic, _, message) in enumerate(rows)]
    frames = frames_of(write(tmp_path / "bag", rows), {"output.rate": "rgb"})
    assert [pixels(frame.rgb).max() for frame in frames] == [1] * 10 + [2] * 10


def test_a_replay_plays_in_the_same_order(adads, tmp_path):
    path = recorded(tmp_path / "bag", run_rows(1, 4) + run_rows(2, 4))
    assert adads("replay", path, "--out", tmp_path / "out", "--topics", "depth/image").status == 0
    depths = [np.nanmedian(pixels(message)) for _, message in read(tmp_path / "out")["/adads/depth/image"]]
    np.testing.assert_allclose(depths, [1] * 4 + [2] * 4, rtol=0.01)
