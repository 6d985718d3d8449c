"""What common drivers and tools record is replayed without ROS, or else named with its type and the cure."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import recordings
from analytic import BARREL, IDENTITY, Setup, assert_matches_scene, rays_of, rolled
from recordings import MESSAGES, RGB, SMALL, START_NS, STORE, TOF, TOF_INFO, image, info, scene_rows, without, write
from rosbags import rosbag1
from rosbags.typesys import get_types_from_msg

from adads_ros import Camera
from adads_ros.settings_files import presets

STORE.register(get_types_from_msg("uint8[] data\nstring format", "foxglove_msgs/msg/CompressedVideo"))
HEADER = MESSAGES.header(START_NS, "tof")


@pytest.fixture
def replayed(adads, tmp_path):
    """The depth and the colour that `adads replay` writes for a bag of one frame."""

    def run(bag, *arguments):
        bag = write(tmp_path / "in", bag) if isinstance(bag, list) else bag
        result = adads("replay", bag, "--out", tmp_path / "out", *arguments)
        assert (result.status, result.err) == (0, "")
        written = recordings.read(tmp_path / "out")
        return [recordings.pixels(written[f"/adads/{name}/image"][0][1]) for name in ("depth", "rgb")]

    return run


def encoded(pixels, encoding, frame_id="tof"):
    data = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    return replace(image(START_NS, frame_id, data), encoding=encoding, width=pixels.shape[1])


def instead_of(topic, message, name=None):
    return [*without(scene_rows(1), topic), (name or topic, START_NS, message)]


def test_an_arducams_cloud_and_a_webcams_yuyv(replayed):
    setup = Setup(tof=Camera.from_fov(240, 180, 62), pose=rolled(0, x=0.03))
    points = np.dstack([rays_of(setup.tof) * setup.readings()[..., None], np.zeros(setup.tof.shape)])
    cloud = MESSAGES.cloud(MESSAGES.header(START_NS, "map"), points.astype(np.float32).view("V16").ravel())
    y, u, v = np.moveaxis(setup.rgb() @ [[0.257, -0.148, 0.439], [0.504, -0.291, -0.368], [0.098, 0.439, -0.071]], 2, 0)
    yuyv = np.dstack([y + 16, np.where(np.arange(320) % 2, v, u) + 128]).round().astype(np.uint8)
    rows = [
        ("/camera_info", START_NS, info("colour", setup.colour)),
        ("/image_raw", START_NS, encoded(yuyv, "yuv422_yuy2", "colour")),
        ("/point_cloud", START_NS, cloud),
    ]
    depth, rgb = replayed(rows, "--config", "arducam", "-p", f"tof.pose:={list(setup.pose)}")
    assert_matches_scene(depth, setup)
    assert np.abs(rgb - setup.rgb().astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("encoding", "dtype", "unit"), [("16SC1", "i2", 1000), ("32SC1", "i4", 1000), ("64FC1", "f8", 1)]
)
def test_depth_in_a_less_usual_type_beside_labels(replayed, encoding, dtype, unit):
    labels = "/camera/segmentation", START_NS, encoded(np.ones((24, 32), np.int32), "32SC1")
    rows = instead_of(TOF, encoded((SMALL.readings() * unit).astype(dtype), encoding))
    assert_matches_scene(replayed([*rows, labels])[0], SMALL, edge_px=3)


def test_a_jpeg_copy_stands_in_for_colour_in_an_unknown_encoding(replayed):
    jpeg = STORE.types["sensor_msgs/msg/CompressedImage"](
        MESSAGES.header(START_NS, "colour"), "jpeg", cv2.imencode(".jpg", SMALL.rgb()[..., ::-1])[1].ravel()
    )
    rows = [*instead_of(RGB, encoded(SMALL.rgb(), "yuv411", "colour")), (f"{RGB}/compressed", START_NS, jpeg)]
    assert np.abs(replayed(rows)[1] - SMALL.rgb().astype(int)).mean() < 2


def as_mcap(path, profile, records):
    """From (topic, encoding, type, definition, time, data)."""
    with path.open("wb") as file:
        writer = pytest.importorskip("mcap.writer").Writer(file)
        writer.start(profile)
        for topic, encoding, type_, definition, time_ns, data in records:
            schema = writer.register_schema(type_.replace("/msg/", "/"), f"{profile}msg", definition.encode())
            writer.add_message(writer.register_channel(topic, encoding, schema), time_ns, bytes(data), time_ns)
        writer.finish()
    return path


def test_an_mcap_of_ros_1_messages(replayed, tmp_path):
    with rosbag1.Reader(write(tmp_path / "in.bag", scene_rows(1), "ros1")) as reader:
        records = [(c.topic, "ros1", c.msgtype, c.msgdef.data, *rest) for c, *rest in reader.messages()]
    assert_matches_scene(replayed(as_mcap(tmp_path / "in.mcap", "ros1", records))[0], SMALL, edge_px=3)


@pytest.mark.parametrize("profile", ["ros2", ""])
def test_an_mcap_whose_types_are_spelt_without_msg(replayed, tmp_path, profile):
    records = [
        (topic, "cdr", each.__msgtype__, "", time_ns, STORE.serialize_cdr(each, each.__msgtype__))
        for topic, time_ns, each in scene_rows(1)
    ]
    assert_matches_scene(replayed(as_mcap(tmp_path / "in.mcap", profile, records))[0], SMALL, edge_px=3)


def test_an_mcap_of_protobuf_is_listed_with_its_types(adads, tmp_path):
    bag = as_mcap(tmp_path / "in.mcap", "", [("/camera", "protobuf", "foxglove.RawImage", "", START_NS, b"?")])
    assert "holds /camera (foxglove.RawImage in protobuf, 1" in adads("replay", bag, "--out", tmp_path / "out").err


VIDEO = STORE.types["foxglove_msgs/msg/CompressedVideo"](np.zeros(9, np.uint8), "h264")
H264 = STORE.types["sensor_msgs/msg/CompressedImage"](HEADER, "h264", np.zeros(9, np.uint8))
UNREADABLE = [
    (RGB, "/camera/video", VIDEO, "foxglove_msgs/msg/CompressedVideo", "republish"),
    (RGB, "/image_compressed", H264, "'h264' video", "republish"),
    (RGB, f"{RGB}/zstd", replace(H264, format="zstd"), "zstd transport", "republish"),
    (RGB, RGB, encoded(SMALL.rgb(), "yuv411"), "'yuv411'", "have the driver send RGB"),
    (TOF, "/cloud", STORE.types["sensor_msgs/msg/PointCloud"](HEADER, [], []), "msg/PointCloud:", "its PointCloud2"),
    (TOF, "/helios/image_raw", encoded(np.ones((24, 32, 4), np.uint16), "16UC4"), "'16UC4'", "send z alone"),
    (TOF, "/depth", encoded(np.ones((24, 32), np.uint8), "mono8"), "'mono8'", "16-bit or float topic"),
]


@pytest.mark.parametrize(("role", "topic", "message", "type_", "cure"), UNREADABLE, ids=[row[3] for row in UNREADABLE])
def test_what_cannot_be_read_is_named_with_its_type_and_the_cure(adads, tmp_path, role, topic, message, type_, cure):
    result = adads("replay", write(tmp_path / "in", instead_of(role, message, topic)), "--out", tmp_path / "out")
    assert result.status == 1
    assert [part for part in (f"{topic} ", type_, cure) if part not in result.err] == []


@pytest.mark.parametrize("preset", ["oak_tof", presets()["oak_tof"]], ids=["name", "file"])
def test_an_oaks_bag_needs_only_its_preset(replayed, preset):
    colour = replace(SMALL.colour, lens=BARREL)
    setup = Setup(tof=SMALL.colour, pose=IDENTITY, colour=colour)
    messages = {
        "/oak/left/image_raw": image(START_NS, "left", np.zeros_like(setup.rgb())),
        "/oak/left/camera_info": info("left", colour),
        "/oak/right/image_raw": image(START_NS, "right", setup.rgb()),
        "/oak/right/camera_info": info("right", colour),
        "/oak/tof/image_raw": image(START_NS, "right", np.rint(1000 * setup.readings()).astype(np.uint16)),
        "/oak/tof/camera_info": info("right", Camera.from_fov(64, 64, 70)),
    }
    depth, _ = replayed([(topic, START_NS, message) for topic, message in messages.items()], "--config", preset)
    assert_matches_scene(depth, setup, edge_px=1)


def test_a_preset_takes_its_drivers_raw_depth_beside_the_aligned(replayed):
    raw, aligned = "/front/depth/image_rect_raw", "/front/aligned_depth_to_color/image_raw"
    rows = scene_rows(1)
    rows = without(rows, TOF, TOF_INFO) + recordings.copied(rows, TOF, raw)
    rows.append(("/front/depth/camera_info", START_NS, info("tof", SMALL.tof)))
    rows.append((aligned, START_NS, image(START_NS, "colour", np.ones((96, 128), np.float32))))
    assert_matches_scene(replayed(rows, "--config", "realsense")[0], SMALL, edge_px=3)
