"""Cut, padded and corrupt data give every decoder a result or our own error."""

import copy

import encoders
import numpy as np
import pytest

from adads_ros.decoding import image_files, images, point_clouds
from adads_ros.errors import AdadsError

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (12, 16, 3), np.uint8)
CODES = (RANDOM.integers(1, 5000, (12, 16)) * (RANDOM.random((12, 16)) > 0.3)).astype(np.uint16)
CASES = {
    "raw depth": (images.decode_depth, encoders.image(CODES, "16UC1", 2)),
    "raw colour": (images.decode_colour, encoders.image(RGB, "bgr8")),
    "confidence": (images.decode_confidence, encoders.image(CODES.astype(np.float32), "32FC1")),
    "jpeg": (images.decode_colour, encoders.compressed(encoders.file_bytes(RGB, ".jpg"), "jpeg")),
    "png": (images.decode_colour, encoders.compressed(encoders.file_bytes(RGB), "png")),
    "png depth": (images.decode_depth, encoders.compressed_depth(CODES, "32FC1; compressedDepth", 10100, -1009)),
    "rvl": (images.decode_depth, encoders.compressed_depth(CODES, "16UC1; compressedDepth rvl")),
    "nv21": (images.decode_colour, encoders.planar("nv21", 16, 12, (136, 74, 178), 4)),
    "yuyv": (images.decode_colour, encoders.image(np.zeros((12, 16, 2), np.uint8), "yuyv", 4)),
    "cloud": (point_clouds.decode_points, encoders.cloud(RANDOM.random((12, 16, 3)), 4)),
}
ODD_NUMBERS = [0, 1, 2, 7, 16, 255, 65536, 2**31, 2**32 - 1]


def damaged(data, random):
    data = bytearray(data)
    kind = random.integers(4)
    if kind == 0:
        return bytes(data[: random.integers(len(data))])
    if kind == 1:
        return bytes(data) + random.bytes(random.integers(1, 64))
    for place in random.integers(len(data) if kind == 2 else 40, size=random.integers(1, 6)):
        data[place] = random.integers(256)
    return bytes(data)


def refusals(decode, inputs):
    count = 0
    for value in inputs:
        try:
            assert decode(value).size > 0
        except AdadsError:
            count += 1
    return count


def variants(message, random):
    for _ in range(400):
        variant = copy.deepcopy(message)
        owner = random.choice([variant, *getattr(variant, "fields", [])])
        numbers = [name for name, value in vars(owner).items() if isinstance(value, int)]
        if numbers and random.random() < 0.5:
            setattr(owner, random.choice(numbers), int(random.choice(ODD_NUMBERS)))
        else:
            variant.data = damaged(message.data, random)
        yield variant


@pytest.mark.parametrize("case", CASES)
def test_damaged_messages(case):
    decode, message = CASES[case]
    assert 0 < refusals(decode, variants(message, np.random.default_rng(1))) < 400


def test_damaged_npy_files(tmp_path):
    path, random = tmp_path / "depth.npy", np.random.default_rng(2)
    np.save(path, CODES.astype(np.float32))
    original = path.read_bytes()

    def read(data):
        path.write_bytes(data)
        return image_files.read_depth(path)

    assert 0 < refusals(read, (damaged(original, random) for _ in range(300))) < 300
