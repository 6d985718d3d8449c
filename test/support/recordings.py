"""Bags of analytic scenes, and of the real Kinect sequence, in every format that we read."""

import csv
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from analytic import Setup
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from adads_ros.evaluation.without_truth import shrunk
from adads_ros.geometry.camera import Camera
from adads_ros.maps.arrays import to_millimetres
from adads_ros.pipeline.messages import Messages

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
STORE = get_typestore(Stores.ROS2_JAZZY)
MESSAGES = Messages(STORE.types.__getitem__)
START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 100_000_000
RGB, TOF = "/camera/color/image_raw", "/camera/depth/image_raw"
RGB_INFO, TOF_INFO = "/camera/color/camera_info", "/camera/depth/camera_info"
SMALL = Setup(
    tof=Camera.from_fov(32, 24, 65), colour=Camera.from_fov(128, 96, 65), pose=(0.04, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
)


def transform(parent, child, pose, stamp_ns=0):
    types = STORE.types
    rigid = types["geometry_msgs/msg/Transform"](
        types["geometry_msgs/msg/Vector3"](*pose[:3]), types["geometry_msgs/msg/Quaternion"](*pose[3:])
    )
    stamped = types["geometry_msgs/msg/TransformStamped"](MESSAGES.header(stamp_ns, parent), child, rigid)
    return types["tf2_msgs/msg/TFMessage"]([stamped])


def image(stamp_ns, frame_id, pixels):
    return MESSAGES.image(MESSAGES.header(stamp_ns, frame_id), pixels)


def info(frame_id, camera):
    return MESSAGES.camera_info(MESSAGES.header(0, frame_id), camera)


def compressed(stamp_ns, frame_id, pixels, format_, prefix=b""):
    data = prefix + cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()
    header = MESSAGES.header(stamp_ns, frame_id)
    return STORE.types["sensor_msgs/msg/CompressedImage"](header, format_, np.frombuffer(data, np.uint8))


def scene_rows(frames=4, setup=SMALL, skew_ns=2_000_000):
    """(topic, time, message). Each frame's depth is a centimetre farther than the last's, to tell them apart."""
    rgb, readings = setup.rgb(), setup.readings()
    rows = [
        ("/tf_static", START_NS, transform("colour", "tof", setup.pose)),
        (RGB_INFO, START_NS, info("colour", setup.colour)),
        (TOF_INFO, START_NS, info("tof", setup.tof)),
    ]
    for index in range(frames):
        stamp = START_NS + index * PERIOD_NS
        rows.append((RGB, stamp, image(stamp, "colour", rgb)))
        rows.append((TOF, stamp + skew_ns, image(stamp + skew_ns, "tof", readings + np.float32(0.01 * index))))
    return rows


def without(rows, *topics):
    return [row for row in rows if row[0] not in topics]


def copied(rows, source, topic):
    return [(topic, time_ns, message) for name, time_ns, message in rows if name == source]


def sequence_rows(frames=25):
    """Kinect colour, its depth as the truth, and that shrunk to 80x60 as the ToF, with the real stamps."""
    folder, camera = DATA / "sequence", Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
    rows = []
    for row in list(csv.DictReader((folder / "frames.csv").read_text().splitlines()))[:frames]:
        colour_ns, depth_ns = (int(row[key].replace(".", "")) * 1000 for key in ("t_rgb", "t_depth"))
        truth = cv2.imread(str(folder / f"{row['id']}_gt.png"), cv2.IMREAD_UNCHANGED)
        rgb = cv2.cvtColor(cv2.imread(str(folder / f"{row['id']}_rgb.png")), cv2.COLOR_BGR2RGB)
        rows += [
            (RGB_INFO, colour_ns, info("kinect", camera)),
            (TOF_INFO, depth_ns, info("kinect", camera.resized(80, 60))),
            (RGB, colour_ns, image(colour_ns, "kinect", rgb)),
            (
                TOF,
                depth_ns,
                image(depth_ns, "kinect", to_millimetres(shrunk(np.where(truth, truth / 1000, np.nan), 80, 60))),
            ),
            ("/truth", depth_ns, image(depth_ns, "kinect", truth)),
        ]
    return rows


def write(path, rows, storage="mcap", compression=None, *, by_time=True):
    """`storage` is mcap, sqlite3 or ros1."""
    rows = sorted(rows, key=lambda row: row[1]) if by_time else rows
    if storage == "ros1":
        return _write_ros1(path, rows, compression)
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    _fill(writer, rows, STORE, STORE.serialize_cdr)
    return path


def read(path):
    """{topic: [(time, message)]}, by rosbags' own reader and the bag's own definitions."""
    found = {}
    with AnyReader([path]) as reader:
        for connection, time_ns, data in reader.messages():
            found.setdefault(connection.topic, []).append((time_ns, reader.deserialize(data, connection.msgtype)))
    return found


def pixels(message):
    dtype = {"32FC1": np.float32, "16UC1": np.uint16, "rgb8": np.uint8}[message.encoding]
    return np.frombuffer(bytes(message.data), dtype).reshape(message.height, message.width, -1).squeeze()


def _write_ros1(path, rows, compression):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 100_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    _fill(writer, rows, store, lambda message, type_: store.serialize_ros1(_as_ros1(message), type_))
    return path


def _as_ros1(value):
    if isinstance(value, list):
        return list(map(_as_ros1, value))
    if not hasattr(value, "__msgtype__"):
        return value
    fields = {name: _as_ros1(each) for name, each in vars(value).items()}
    return SimpleNamespace(seq=0, **fields, **{name.upper(): fields[name] for name in "dkrp" if name in fields})


def _fill(writer, rows, store, serialise):
    connections = {}
    with writer:
        for topic, time_ns, message in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], time_ns, serialise(message, message.__msgtype__))
