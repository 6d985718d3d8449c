"""Messages as drivers and image_transport write them, built from the formats' descriptions."""

import struct
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np

from adads_ros.pipeline.messages import Messages

HEADER = Messages().header(10**9, "camera")


def image(pixels, encoding, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    height, width = pixels.shape[:2]
    fields = {"height": height, "width": width, "step": rows.shape[1], "is_bigendian": big_endian}
    return SimpleNamespace(header=HEADER, encoding=encoding, data=rows.tobytes(), **fields)


def planar(encoding, width, height, yuv, padding=0):
    """nv12, nv21 or nv24 of one colour, with the height and the step of its first plane."""
    y, u, v = yuv
    pairs = np.tile(np.uint8([v, u] if encoding == "nv21" else [u, v]), (width + padding) // 2)
    second = np.tile(pairs, (2 * height if encoding == "nv24" else height // 2, 1))
    message = image(np.full((height, width), y, np.uint8), encoding, padding)
    message.data += second.tobytes()
    return message


def compressed(data, format_):
    return SimpleNamespace(header=HEADER, format=format_, data=data)


def file_bytes(pixels, suffix=".png"):
    """Three channels are taken as BGR."""
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed_depth(codes, format_="16UC1; compressedDepth png", a=0.0, b=0.0):
    return compressed(struct.pack("<iff", 0, a, b) + (rvl(codes) if "rvl" in format_ else file_bytes(codes)), format_)


def rvl(codes):
    values, numbers, previous = codes.astype(np.int16).ravel().tolist(), [], 0
    runs = [list(run) for _, run in groupby(values, key=bool)]
    runs = [[]] * bool(values[0]) + runs + [[]] * (not values[-1])
    for zeros, measured in zip(runs[::2], runs[1::2], strict=True):
        numbers += [len(zeros), len(measured)]
        for value in measured:
            delta, previous = value - previous, value
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
    nibbles = ""
    for number in numbers:
        groups = [int(digit) for digit in reversed(f"{number:o}")]
        nibbles += "".join(f"{group + 8:x}" for group in groups[:-1]) + str(groups[-1])
    words = [int(nibbles[start : start + 8].ljust(8, "0"), 16) for start in range(0, len(nibbles), 8)]
    return struct.pack(f"<{2 + len(words)}I", codes.shape[1], codes.shape[0], *words)


def cloud(points, padding=0, big_endian=False):
    """An organised PointCloud2 whose x, y and z follow another field."""
    rows = image(np.dstack([np.ones(points.shape[:2]), points]).astype(np.float32), "", padding, big_endian)
    fields = [SimpleNamespace(name=name, offset=4 * index, datatype=7, count=1) for index, name in enumerate("ixyz")]
    layout = {"point_step": 16, "row_step": rows.step, "is_bigendian": big_endian}
    return SimpleNamespace(header=HEADER, height=rows.height, width=rows.width, fields=fields, data=rows.data, **layout)


def tf_message(*transforms):
    """From (parent, child, pose) triples."""

    def stamped(parent, child, pose):
        translation, rotation = (
            SimpleNamespace(**dict(zip("xyzw", values, strict=False))) for values in (pose[:3], pose[3:])
        )
        transform = SimpleNamespace(translation=translation, rotation=rotation)
        return SimpleNamespace(header=SimpleNamespace(frame_id=parent), child_frame_id=child, transform=transform)

    return SimpleNamespace(transforms=[stamped(*transform) for transform in transforms])
