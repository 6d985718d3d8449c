import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import recordings
import yaml
from recordings import RGB, START_NS, TOF, TOF_INFO, scene_rows, write

from adads_ros.bags.reader import open_bag
from adads_ros.bags.storage import zstd
from adads_ros.errors import AdadsError

FORMATS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("mcap", "MESSAGE"),
    ("sqlite3", None),
    ("sqlite3", "FILE"),
    ("sqlite3", "MESSAGE"),
    ("ros1", None),
    ("ros1", "BZ2"),
    ("ros1", "LZ4"),
]


def images_of(rows):
    return [(topic, time_ns, bytes(message.data)) for topic, time_ns, message in rows if topic in (RGB, TOF)]


def read(path):
    with open_bag(path) as bag:
        return images_of(bag.entries(bag.topics)), bag.warnings


def storage_of(path):
    return path if path.is_file() else next(file for file in path.iterdir() if file.name != "metadata.yaml")


def noisy_rows(frames):
    """Images that do not compress, so that cutting a compressed file cuts the recording in proportion."""
    rows = scene_rows(frames)
    generator = np.random.default_rng(0)
    for _, _, message in (row for row in rows if row[0] == RGB):
        message.data = generator.integers(0, 256, message.data.size, "uint8")
    return rows


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_a_folder_and_its_bare_file_give_what_was_written(tmp_path, storage, compression):
    rows = scene_rows()
    path = write(tmp_path / "run.bag", rows, storage, compression).rename(tmp_path / "run #1 at 50%?.bag")
    assert read(path) == read(storage_of(path)) == (images_of(rows), [])
    with open_bag(path) as bag:
        assert (bag.start_ns, bag.topics[TOF].count) == (START_NS, 4)
        assert bag.first(TOF_INFO).message.k[0] == recordings.SMALL.tof.fx


def test_a_bag_without_message_definitions_as_humble_records_it(tmp_path):
    rows = scene_rows()
    path = write(tmp_path / "bag", rows, "sqlite3")
    with closing(sqlite3.connect(storage_of(path))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;")
    assert read(path) == read(path / "metadata.yaml") == (images_of(rows), [])


def test_an_mcap_whose_recorder_knew_no_definitions(tmp_path):
    rows = scene_rows()
    file = storage_of(write(tmp_path / "bag", rows))
    file.write_bytes(file.read_bytes().replace(b"ros2msg", b"unknown"))
    assert read(file) == (images_of(rows), [])


@pytest.mark.parametrize("chunked", [False, True])
def test_an_mcap_without_an_index_and_a_little_out_of_order(tmp_path, chunked):
    mcap = pytest.importorskip("mcap.writer")
    rows = [row for row in scene_rows() if row[0] in (RGB, TOF)]
    rows[2:4] = rows[3], rows[2]
    with (tmp_path / "fast.mcap").open("wb") as file:
        writer = mcap.Writer(file, use_chunking=chunked, index_types=mcap.IndexType.CHUNK)
        writer.start("ros2")
        schema = writer.register_schema("sensor_msgs/msg/Image", "ros2msg", b"")
        channels = {topic: writer.register_channel(topic, "cdr", schema) for topic in (RGB, TOF)}
        for topic, time_ns, message in rows:
            data = bytes(recordings.STORE.serialize_cdr(message, message.__msgtype__))
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    assert read(tmp_path / "fast.mcap") == (images_of(rows), [])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_split_files_are_read_in_the_order_of_their_numbers(tmp_path, storage):
    rows, folder = scene_rows(11), tmp_path / "split"
    folder.mkdir()
    for index in range(11):
        part = write(tmp_path / f"run_{index}{'.bag' * (storage == 'ros1')}", rows[3 + 2 * index :][:2], storage)
        shutil.move(storage_of(part), folder)
    assert read(folder) == (images_of(rows), [])


def test_missing_and_empty_files_of_a_split_bag_are_named(tmp_path):
    rows = scene_rows()
    path = write(tmp_path / "bag", rows)
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] += ["bag_1.mcap", "bag_2.mcap"]
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    (path / "bag_2.mcap").touch()
    images, warnings = read(path)
    assert images == images_of(rows)
    assert warnings == ["metadata.yaml lists files that are missing: bag_1.mcap", "bag_2.mcap is empty"]


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_a_truncated_bag_gives_its_start_and_says_so(tmp_path, storage, compression):
    rows = noisy_rows(80)
    path = write(tmp_path / "cut.bag", rows, storage, compression)
    file = storage_of(path)
    file.write_bytes(file.read_bytes()[: int(0.75 * file.stat().st_size)])
    if path.is_dir():
        (path / "metadata.yaml").unlink()  # a recorder writes it last
    images, warnings = read(path)
    assert 100 <= len(images) < 125
    assert images == images_of(rows)[: len(images)]
    assert "truncated" in warnings[0]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_cut_anywhere_gives_whole_messages_or_our_error(tmp_path, storage):
    rows = scene_rows(3)
    file = storage_of(write(tmp_path / "cut.bag", rows, storage))
    whole, generator, salvaged = file.read_bytes(), random.Random(1), 0
    for size in (generator.randrange(len(whole)) for _ in range(25)):
        file.write_bytes(whole[:size])
        try:
            images, warnings = read(file)
        except AdadsError as error:
            assert "no readable message" in str(error)
        else:
            assert warnings
            assert images == images_of(rows)[: len(images)]
            salvaged += bool(images)
    assert salvaged >= 5


def test_a_corrupt_message_costs_only_itself(tmp_path):
    rows = scene_rows()
    path = write(tmp_path / "bag", rows, "sqlite3")
    with closing(sqlite3.connect(storage_of(path))) as database, database:
        database.execute("UPDATE messages SET data = substr(data, 1, 30) WHERE id = 4")
    assert read(path) == (images_of(rows)[1:], [f"corrupt messages on {RGB} are left out"])


def test_damage_in_the_middle_keeps_what_comes_before(tmp_path):
    rows = noisy_rows(80)
    file = storage_of(write(tmp_path / "bag", rows, "mcap", "STORAGE"))
    whole = file.read_bytes()
    second_chunk = whole.index(b"\x28\xb5\x2f\xfd", 100_000)
    file.write_bytes(whole[:second_chunk] + b"junk" + whole[second_chunk + 4 :])
    images, warnings = read(file)
    assert images == images_of(rows)[: len(images)] != []
    assert warnings == ["bag.mcap is damaged, and its messages after the damage are left out"]


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({}, "nothing", "does not exist"),
        ({}, ".", "holds no .mcap"),
        ({"a.mcap": b""}, "a.mcap", "a.mcap is empty"),
        ({"a.bag": b"some text"}, "a.bag", "not an mcap, sqlite3 or ROS 1 bag"),
        ({"hall.bag": b"", "yard.bag": b""}, ".", "several recordings, so name one: hall.bag, yard.bag"),
    ],
)
def test_what_is_no_bag_is_refused_by_name(tmp_path, files, name, cause):
    for file, content in files.items():
        (tmp_path / file).write_bytes(content)
    with pytest.raises(AdadsError, match=cause):
        read(tmp_path / name)


def three_splits(folder, storage, listed, name="bag_{}"):
    """Two frames each. The first two are compressed, as a recorder leaves them that is killed in the third."""
    rows = noisy_rows(6)
    folder.mkdir()
    for number in range(3):
        part = write(folder.with_name(name.format(number)), rows[3 + 4 * number :][:4], storage)
        file = Path(shutil.move(storage_of(part), folder))
        if number < 2:
            Path(f"{file}.zstd").write_bytes(zstd.compress(file.read_bytes()))
            file.unlink()
    facts = {"relative_file_paths": [name.format(number) + file.suffix for number in listed]}
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": facts}))
    return images_of(rows), file


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize(
    ("listed", "name"),
    [([2], "bag_{}"), ([0, 1], "rosbag2_2025_01_02-10_11_12_{}"), ([0], "{0}_b_2025_01_02-10_11_1{0}")],
)
def test_splits_that_the_metadata_does_not_list_are_read(tmp_path, storage, listed, name):
    images, _ = three_splits(tmp_path / "bag", storage, listed, name)
    assert read(tmp_path / "bag") == (images, [])


def test_another_recordings_file_is_left_out_by_name(tmp_path):
    images, file = three_splits(tmp_path / "bag", "mcap", [0, 1, 2], "run_1_{}")
    shutil.copy(file, file.with_name("run_2_0.mcap"))
    warning = "files of another recording than metadata.yaml's are left out: run_2_0.mcap"
    assert read(tmp_path / "bag") == (images, [warning])


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize(("plain", "packed"), [(1, 0.5), (0.5, 1), (1, 0), (0, 1), (1, 1)])
def test_of_two_copies_of_a_split_the_whole_one_is_read(tmp_path, storage, plain, packed):
    images, file = three_splits(tmp_path / "bag", storage, [0, 1, 2])
    whole = file.read_bytes()
    for path, data, share in ((file, whole, plain), (Path(f"{file}.zstd"), zstd.compress(whole), packed)):
        path.write_bytes(data[: int(share * len(data))])
    assert read(tmp_path / "bag") == (images, [])


def test_of_two_cut_copies_the_longer_is_read(tmp_path):
    rows = noisy_rows(20)
    whole = write(tmp_path / "whole.bag", rows, "ros1").read_bytes()
    (folder := tmp_path / "bag").mkdir()
    (folder / "a.bag").write_bytes(whole[: len(whole) // 4])
    (longer := folder / "a.bag.active").write_bytes(whole[: len(whole) // 2])
    assert read(folder) == read(longer)
