import gc
import os
import signal
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import recordings
import yaml
from analytic import Blocky, rolled
from PIL import Image
from recordings import PERIOD_NS, RGB, RGB_INFO, SMALL, START_NS, TOF, image, pixels, read, scene_rows, write

from adads_ros.pipeline.outputs import TOPICS
from adads_ros.pipeline.process import Pipeline
from adads_ros.settings import Settings
from adads_ros.stamps import stamp_ns

DEPTH = "/adads/depth/image"


@pytest.fixture
def bag(tmp_path):
    return write(tmp_path / "in", scene_rows(6))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def frame_numbers(path):
    return [(stamp_ns(message) - START_NS) / PERIOD_NS for _, message in read(path)[DEPTH]]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_every_topic_of_the_node_is_written_with_the_pipelines_depth(adads, tmp_path, out, storage):
    result = adads("replay", write(tmp_path / "in.bag", scene_rows(3), storage), "--out", out, "--keep-inputs")
    assert (result.status, result.err) == (0, "")
    assert f"Wrote 3 frames to {out}" in result.out
    found = read(out)
    inputs = {RGB, TOF, RGB_INFO, recordings.TOF_INFO, "/tf_static"}
    assert set(found) == {f"/adads/{topic}" for topic in TOPICS} | inputs
    expected = Pipeline(Settings().updated(SMALL.parameters()), Blocky())(SMALL.frame())
    np.testing.assert_array_equal(pixels(found[DEPTH][0][1]), expected.depth)
    np.testing.assert_array_equal(pixels(found[RGB][0][1]), SMALL.rgb())
    assert found[RGB_INFO][0][1].k[0] == SMALL.colour.fx
    assert frame_numbers(out) == [0, 1, 2]
    assert [time_ns for time_ns, _ in found[DEPTH]] == [time_ns for time_ns, _ in found[TOF]]
    status = found["/adads/status"][0][1]
    assert (status.header.frame_id, status.model, status.skew_s) == ("colour", "blocky", 0.002)


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_foxgloves_own_library_reads_the_output(adads, bag, out, options):
    mcap, ros2 = pytest.importorskip("mcap.reader"), pytest.importorskip("mcap_ros2.decoder")
    assert adads("replay", bag, "--out", out, *options).status == 0
    with (out / "out.mcap").open("rb") as file:
        reader = mcap.make_reader(file, validate_crcs=True, decoder_factories=[ros2.DecoderFactory()])
        last = {channel.topic: message for _, channel, _, message in reader.iter_decoded_messages()}
    assert len(last) == len(TOPICS) + 1
    assert last["/adads/status"].timestep == 7
    assert last["/tf_static"].transforms[0].child_frame_id == "tof"
    np.testing.assert_array_equal(pixels(last[DEPTH]), pixels(read(out)[DEPTH][-1][1]))


def test_tf_is_copied_and_static_tf_is_latched_even_from_before_the_start(adads, tmp_path, out):
    moving = [("/tf", START_NS + n * PERIOD_NS, recordings.transform("odom", "colour", SMALL.pose)) for n in range(6)]
    source = write(tmp_path / "in", scene_rows(6) + moving)
    assert adads("replay", source, "--out", out, "--start", 0.15, "--end", 0.45, "--topics", DEPTH).status == 0
    found = read(out)
    assert {topic: len(messages) for topic, messages in found.items()} == {DEPTH: 3, "/tf": 3, "/tf_static": 1}
    assert frame_numbers(out) == [2, 3, 4]
    assert found["/tf_static"][0][0] == START_NS + 150_000_000
    topics = yaml.safe_load((out / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    offered = {t["topic_metadata"]["name"]: t["topic_metadata"] for t in topics["topics_with_message_count"]}
    assert yaml.safe_load(offered["/tf_static"]["offered_qos_profiles"])[0]["durability"] == 1  # transient local


def test_stride_compression_and_files(adads, bag, out, tmp_path):
    files = tmp_path / "files"
    assert adads("replay", bag, "--out", out, "--stride", 4, "--compress", "--png", files, "--ply", files).status == 0
    assert frame_numbers(out) == [0, 4]
    assert (out / "out.mcap").stat().st_size < 200_000
    found, stem = read(out), f"000001_{START_NS + 4 * PERIOD_NS}"
    millimetres = np.asarray(Image.open(files / f"{stem}_depth.png"))
    np.testing.assert_allclose(millimetres, np.nan_to_num(pixels(found[DEPTH][1][1])) * 1000, atol=0.51)
    assert (
        f"element vertex {found['/adads/points'][1][1].width}\n".encode() in (files / f"{stem}_points.ply").read_bytes()
    )
    assert len(list(files.iterdir())) == 8


def test_each_tof_frame_gets_its_nearest_colour_frame_and_the_rest_are_counted(adads, tmp_path, out):
    rows = recordings.without(scene_rows(8), TOF)
    for ms in (10, 190, 350, 480):
        rows.append((TOF, START_NS + ms * 10**6, image(START_NS + ms * 10**6, "tof", SMALL.readings())))
    result = adads("replay", write(tmp_path / "in", rows), "--out", out)
    assert frame_numbers(out) == [0, 2, 5]
    assert "1 of 4 ToF frames had no partner" in result.err


@pytest.mark.parametrize("late", [RGB, TOF, RGB_INFO, "/tf_static"])
def test_a_topic_that_reached_the_recorder_late_costs_no_frame(adads, tmp_path, out, late):
    rows = [(topic, time_ns + 2 * 10**9 * (topic == late), message) for topic, time_ns, message in scene_rows(30)]
    assert adads("replay", write(tmp_path / "in", rows), "--out", out, "--topics", "depth/image").err == ""
    assert frame_numbers(out) == list(range(30))


def test_clocks_that_differ_get_an_offset_that_works(adads, tmp_path, out):
    rows = scene_rows(1)
    rows[-1][2].header.stamp.sec -= 1000
    source = write(tmp_path / "in", rows)
    refused = adads("replay", source, "--out", out)
    assert refused.status == 1
    assert "the nearest stamps are 1000 s apart" in refused.err
    assert list(tmp_path.iterdir()) == [source]
    assert adads("replay", source, "--out", out, "-p", refused.err.split()[-1]).status == 0


@pytest.mark.parametrize(("topic", "arguments"), [("/tf", []), ("/robot/joints", ["--tf", "/robot/joints"])])
@pytest.mark.parametrize("late_ms", [0, 20, 250])
def test_a_turning_joint_is_taken_at_the_frames_stamps(adads, tmp_path, out, topic, arguments, late_ms, monkeypatch):
    monkeypatch.setattr("adads_ros.bags.frames._MAX_EARLY_TRANSFORMS", 2)

    def turned(frames):
        return replace(SMALL, pose=rolled(4 * frames, x=0.04))

    rows = [row for row in scene_rows(6, skew_ns=0) if row[0] not in (TOF, "/tf_static")]
    for index in range(7):
        stamp, before = START_NS + index * PERIOD_NS, START_NS + index * PERIOD_NS - PERIOD_NS // 2
        rows.append((TOF, stamp, image(stamp, "tof", turned(index).readings())))
        rows.append(
            (topic, before + late_ms * 10**6, recordings.transform("colour", "tof", turned(index - 0.5).pose, before))
        )
    source = write(tmp_path / "in", rows)
    if arguments:
        assert f"pass --tf {topic}" in adads("replay", source, "--out", out).err
    assert adads("replay", source, "--out", out, *arguments).status == 0
    assert frame_numbers(out) == list(range(6))
    for index, (_, message) in enumerate(read(out)[DEPTH]):
        expected = Pipeline(Settings().updated(turned(index).parameters()), Blocky())(turned(index).frame()).depth
        assert np.mean(np.abs(pixels(message) - expected) > 0.1) < 0.003


@pytest.mark.parametrize("recorded_together", [True, False])
def test_clocks_100_s_apart_are_advised_exactly(adads, tmp_path, out, recorded_together):
    rows = scene_rows(30, skew_ns=100 * 10**9)
    rows = [
        (topic, time_ns - 100 * 10**9 * (topic == TOF and recorded_together), message)
        for topic, time_ns, message in rows
    ]
    assert adads("replay", write(tmp_path / "in", rows), "--out", out).err.endswith("sync.offset_s:=-100.000\n")


@pytest.mark.parametrize(
    ("unstamped", "frames", "late_s"), [([RGB], 5, 0), ([TOF], 5, 0), ([RGB, TOF], 1, 2), ([RGB, TOF], 30, 2)]
)
def test_stamps_that_do_not_advance_are_named(adads, tmp_path, out, unstamped, frames, late_s):
    rows = scene_rows(frames, skew_ns=late_s * 10**9)
    for topic, _, message in rows:
        if topic in unstamped:
            message.header.stamp.sec = message.header.stamp.nanosec = 0
    result = adads("replay", write(tmp_path / "in", rows), "--out", out)
    assert result.status == 1
    assert f"the stamps of {' and '.join(unstamped)} do not advance" in result.err


def test_a_malformed_frame_is_left_out_and_counted(adads, tmp_path, out):
    rows = scene_rows(3)
    rows[6][2].data = rows[6][2].data[:-1]
    result = adads("replay", write(tmp_path / "in", rows), "--out", out)
    assert (result.status, frame_numbers(out)) == (0, [0, 2])
    assert "1 of 3 pairs left out: the depth image has" in result.err
    assert [status.dropped_frames for _, status in read(out)["/adads/status"]] == [0, 1]


def test_frames_that_fail_for_one_cause_are_named_once(adads, tmp_path, out):
    result = adads("replay", write(tmp_path / "in", scene_rows(8)), "--out", out, "-p", "tof.scale:=250")
    assert result.status == 1
    assert result.err.count("wrong unit") == 1


def test_a_truncated_bag_gives_what_is_readable_and_says_so(adads, bag, out):
    os.truncate(bag / "in.mcap", (bag / "in.mcap").stat().st_size // 2 + 5000)
    result = adads("replay", bag, "--out", out)
    assert (result.status, frame_numbers(out)) == (0, [0, 1, 2])
    assert "in.mcap is truncated" in result.err
    assert "in.mcap is truncated" in adads("replay", bag, "--out", out / "again", "--rgb", "/lost").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "tof.scale:=1000"], "no frame could be used: depth looks like the wrong unit"),
        (["--start", "5"], "past the bag's end: it lasts 0.502 s"),
        (["--start", "0.3", "--end", "0.2"], "less than --end"),
        (["--start", "nan"], "--start must be"),
        (["--start", "0.41", "--end", "0.42"], "no readable message between"),
        (["--stride", "0"], "--stride must be"),
        (["--topics", "depth"], "no topic 'depth': choose from"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(adads, bag, out, arguments, cause):
    result = adads("replay", bag, "--out", out, *arguments)
    assert result.status == 1
    assert cause in result.err
    assert result.err.count("\n") == 1
    assert list(bag.parent.iterdir()) == [bag]


def test_an_earlier_replay_is_replaced_whole_and_only_by_one_that_works(adads, bag, out, tmp_path):
    files = tmp_path / "files"
    assert adads("replay", bag, "--out", out, "--png", files, "--keep-inputs").status == 0
    assert adads("replay", bag, "--out", out, "--png", files, "-p", "tof.scale:=1000").status == 1
    assert (len(frame_numbers(out)), len(list(files.iterdir()))) == (6, 18)
    assert adads("replay", bag, "--out", out, "--png", files, "--stride", 6).status == 0
    assert (len(frame_numbers(out)), len(list(files.iterdir()))) == (1, 3)


def test_the_users_files_among_the_frames_are_kept_even_with_overwrite(adads, bag, out, tmp_path):
    files = tmp_path / "files"
    arguments = "replay", bag, "--out", out, "--png", files, "--ply", files, "--stride"
    assert adads(*arguments, 5).status == 0
    (files / "20240101_120000_depth.png").write_bytes(next(files.glob("*_depth.png")).read_bytes())
    assert adads(*arguments, 5).status == 0
    for name in ("240101_120000_rgb.png", "000007_5_points.ply", "notes.txt"):
        (files / name).write_text("mine")
    Image.new("RGB", (4, 4)).save(next(files.glob("000001_*_rgb.png")))  # one of ours, drawn on
    theirs = [*files.glob("2*"), *files.glob("000001_*_rgb.png"), files / "000007_5_points.ply", files / "notes.txt"]
    before = [file.read_bytes() for file in theirs]
    assert "pass --overwrite" in adads(*arguments, 6).err
    assert adads(*arguments, 6, "--overwrite").status == 0
    assert [file.read_bytes() for file in theirs] == before
    assert len(list(files.iterdir())) == len(theirs) + 4


def test_the_input_and_other_files_are_not_overwritten_even_when_asked(adads, bag, out, tmp_path):
    (tmp_path / "link").symlink_to(bag)
    for source, target in [(bag, bag), (bag / "in.mcap", bag), (bag, tmp_path), (bag, tmp_path / "link")]:
        assert "overlaps the input" in adads("replay", source, "--out", target, "--overwrite").err
    assert "overlap" in adads("replay", bag, "--out", out, "--png", out / "png").err
    out.mkdir()
    (out / "thesis.tex").touch()
    assert "never replaced" in adads("replay", bag, "--out", out, "--overwrite").err
    assert (out / "thesis.tex").exists()
    assert len(read(bag)[RGB]) == 6


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize(
    "kind", ["raw", "with the node running", "only our topics", "without its metadata", "put into a replay"]
)
def test_only_an_earlier_replay_is_replaced(adads, bag, tmp_path, storage, kind):
    rows = scene_rows(2)
    ours = recordings.copied(rows, TOF, DEPTH)
    rows = {"with the node running": rows + ours, "only our topics": ours}.get(kind, rows)
    precious = write(tmp_path / "raw", rows, storage)
    if kind == "without its metadata":
        (precious / "metadata.yaml").unlink()
    if kind == "put into a replay":
        assert adads("replay", bag, "--out", tmp_path / "out").status == 0
        precious = next(precious.glob("raw.*")).rename(tmp_path / "out" / "raw.mcap").parent
    before = {file: file.read_bytes() for file in precious.iterdir()}
    assert "not written by `adads replay`" in adads("replay", bag, "--out", precious, "--overwrite").err
    assert {file: file.read_bytes() for file in precious.iterdir()} == before


@pytest.mark.parametrize("name", ["metadata.yaml", "out.mcap"])
def test_a_replay_that_was_changed_needs_overwrite(adads, bag, out, name):
    assert adads("replay", bag, "--out", out, "--stride", 3).status == 0
    (out / name).write_bytes((out / name).read_bytes() + b"# checked by me")
    assert "pass --overwrite" in adads("replay", bag, "--out", out).err
    assert adads("replay", bag, "--out", out, "--overwrite", "--stride", 6).status == 0
    assert frame_numbers(out) == [0]


@pytest.mark.parametrize("done", [0, 3])
def test_ctrl_c_leaves_a_valid_bag_of_the_frames_that_were_done(adads, bag, out, done):
    class Interrupted(Blocky):
        calls = 0

        def __call__(self, rgb, depth):
            self.calls += 1
            if self.calls > done:
                signal.default_int_handler(signal.SIGINT, None)
            return super().__call__(rgb, depth)

    adads.model = Interrupted()
    assert adads("replay", bag, "--out", out).status == 130
    assert set(bag.parent.iterdir()) == ({bag, out} if done else {bag})
    if done:
        assert {len(messages) for topic, messages in read(out).items() if topic != "/tf_static"} == {done}
    assert not [thread for thread in threading.enumerate() if thread.name.startswith(("adads-read", "adads-write"))]


def test_a_failed_write_is_an_error_and_leaves_no_bag(adads, bag, out, tmp_path):
    (tmp_path / "ply").mkdir()
    (tmp_path / "ply" / f".000005_{START_NS + 5 * PERIOD_NS}_points.{os.getpid()}.partial.ply").mkdir()
    assert adads("replay", bag, "--out", out, "--ply", tmp_path / "ply").status == 1
    assert not out.exists()


def test_frames_are_not_kept(adads, tmp_path):
    class Watching(Blocky):
        held = ()

        def __call__(self, rgb, depth):
            self.held += (tracemalloc.get_traced_memory()[0],)
            return super().__call__(rgb, depth)

    source, adads.model = write(tmp_path / "in", scene_rows(130)), Watching()
    gc.collect()
    tracemalloc.start()
    try:
        assert adads("replay", source, "--out", tmp_path / "out", "--keep-inputs").status == 0
    finally:
        tracemalloc.stop()
    # The colour images alone of these 80 frames are 2.9 MB.
    assert np.median(adads.model.held[-25:]) - np.median(adads.model.held[25:50]) < 2_000_000


def test_the_video_has_four_panels_at_the_stamps_times_and_replaces_only_its_like(adads, tmp_path):
    av = pytest.importorskip("av")
    bag, video = write(tmp_path / "in", scene_rows(3)), tmp_path / "my: film.mp4"
    assert adads("replay", bag, "--video", video).status == 0
    with av.open(f"file:{video}") as film:
        frames = list(film.decode(video=0))
        assert (film.streams.video[0].codec_context.name, frames[0].format.name) == ("h264", "yuv420p")
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2])
    colour, raw, depth, _ = np.split(frames[0].to_ndarray(format="rgb24").astype(int), 4, axis=1)
    np.testing.assert_allclose(colour[180, 240], (200, 40, 30), atol=15)
    for panel in (raw, depth):
        assert panel[180, 240, 0] > panel[180, 240, 2] and panel[300, 300, 0] < panel[300, 300, 2]
    assert adads("replay", bag, "--video", video).status == 0
    video.write_text("a holiday")
    assert "never replaced" in adads("replay", bag, "--video", video, "--overwrite").err
    assert video.read_text() == "a holiday"


def test_free_space_can_be_written_by_itself(adads, bag, out):
    assert adads("replay", bag, "--out", out, "--topics", "free").status == 0
    found = read(out)
    assert [topic for topic in found if topic.startswith("/adads/")] == ["/adads/free"]
    expected = Pipeline(Settings().updated(SMALL.parameters()), Blocky())(SMALL.frame()).free
    assert len(expected) > 1000
    np.testing.assert_array_equal(np.frombuffer(found["/adads/free"][0][1].data, expected.dtype), expected)
