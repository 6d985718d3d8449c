import struct
import tracemalloc
import zlib

import encoders
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from adads_ros.decoding.images import decode_colour, decode_confidence, decode_depth
from adads_ros.decoding.rvl import decode_rvl
from adads_ros.errors import AdadsError

RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(0, 256, (6, 8, 3), np.uint8)
CODES = (RANDOM.integers(1, 65536, (6, 7)) * (RANDOM.random((6, 7)) > 0.3)).astype(np.uint16)
ORANGE = np.full((16, 16, 3), (220, 120, 30), np.uint8)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "dtype"),
    {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "16SC1": "i2", "32SC1": "i4", "64FC1": "f8"}.items(),
)
def test_depth_survives_padding_and_byte_order(encoding, dtype, padding, big_endian):
    decoded = decode_depth(encoders.image(CODES.astype(dtype), encoding, padding, big_endian))
    assert decoded.dtype == dtype
    np.testing.assert_array_equal(decoded, CODES.astype(dtype))


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_plain_colour_keeps_its_channel_order(encoding):
    pixels = RGB[..., ["rgbar".index(channel) % 3 for channel in encoding[:-1]]]
    np.testing.assert_array_equal(decode_colour(encoders.image(np.ascontiguousarray(pixels), encoding, 5)), RGB)


def test_mono_becomes_grey():
    np.testing.assert_array_equal(decode_colour(encoders.image(RGB[..., 0].copy(), "mono8")), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("format_", "suffix", "stored"),
    [
        ("rgb8; jpeg compressed bgr8", ".jpg", ORANGE[..., ::-1]),
        ("bgr8; png compressed bgr8", ".png", ORANGE[..., ::-1]),
        ("jpeg", ".jpg", ORANGE[..., ::-1]),
        ("rgb8; png compressed rgb8", ".png", ORANGE),
    ],
)
def test_compressed_colour_keeps_its_channel_order(format_, suffix, stored):
    decoded = decode_colour(encoders.compressed(encoders.file_bytes(stored, suffix), format_))
    np.testing.assert_allclose(decoded, ORANGE, atol=3)


def mosaic(pattern):
    return np.tile(ORANGE[0, 0, ["rgb".index(channel) for channel in pattern]].reshape(2, 2), (8, 8))


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        *((f"bayer_{pattern}8", mosaic(pattern)) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
        ("bayer_rggb16", mosaic("rggb").astype(np.uint16) * 257),
        ("rgb16", ORANGE.astype(np.uint16) * 257),
        *((name, np.tile(np.uint8([[74, 136], [178, 136]]), (16, 8, 1))) for name in ("yuv422", "uyvy")),
        *((name, np.tile(np.uint8([[136, 74], [136, 178]]), (16, 8, 1))) for name in ("yuv422_yuy2", "yuyv")),
    ],
)
def test_bayer_yuv_and_16_bits_are_converted_despite_padding(encoding, pixels):
    np.testing.assert_allclose(decode_colour(encoders.image(pixels, encoding, padding=6)), ORANGE, atol=4)


@pytest.mark.parametrize("raised", [None, "step", "height"])
@pytest.mark.parametrize(("encoding", "planes"), [("nv12", 1.5), ("nv21", 1.5), ("nv24", 3)])
def test_planar_yuv_is_converted_however_its_size_is_stated(encoding, planes, raised):
    message = encoders.planar(encoding, 16, 16, (136, 74, 178), padding=4)
    if raised:
        setattr(message, raised, int(getattr(message, raised) * planes))
    np.testing.assert_allclose(decode_colour(message), ORANGE, atol=4)


@pytest.mark.parametrize(
    "format_", ["16UC1; compressedDepth", "16UC1;compressedDepth png", "mono16; compressedDepth rvl"]
)
def test_compressed_depth_is_lossless(format_):
    np.testing.assert_array_equal(decode_depth(encoders.compressed_depth(CODES, format_)), CODES)


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_compressed_float_depth_is_inverse_depth(codec):
    message = encoders.compressed_depth(np.uint16([[0, 4041, 9091]]), f"32FC1; compressedDepth {codec}", 10100, -1009)
    np.testing.assert_allclose(decode_depth(message), [[np.nan, 2, 1]])


def test_rvl_on_a_stream_worked_out_by_hand():
    # 2 zeros, 3 values: +5 (zigzag 10: nibbles A 1), -1 (1), +96 (192: 8 8 3). Then 1 zero and no value.
    stream = struct.pack("<4I", 3, 2, 0x23A11883, 0x10000000)
    np.testing.assert_array_equal(decode_rvl(stream), [[0, 0, 5], [4, 100, 0]])
    assert encoders.rvl(decode_rvl(stream)) == stream


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 1])
def test_rvl_round_trips_at_any_density(share):
    codes = (RANDOM.integers(1, 65536, (40, 50)) * (RANDOM.random((40, 50)) < share)).astype(np.uint16)
    np.testing.assert_array_equal(decode_rvl(encoders.rvl(codes)), codes)


def images_of(bag):
    with AnyReader([bag]) as reader:
        return {link.topic: reader.deserialize(raw, link.msgtype) for link, _, raw in reader.messages()}


def test_the_spot_bags_compressed_images_decode_to_the_raw_bags(shared_data):
    raw = images_of(shared_data / "bags/spot_raw.bag")
    depths = images_of(shared_data / "bags/spot_compressedDepth.bag")
    assert depths
    for topic, message in depths.items():
        np.testing.assert_array_equal(decode_depth(message), decode_depth(raw[topic.rpartition("/")[0]]))
    for topic, message in images_of(shared_data / "bags/spot_compressed.bag").items():
        original = raw[topic.rpartition("/")[0]]
        if original.encoding != "16UC1":
            assert np.abs(decode_colour(message).astype(int) - decode_colour(original)).mean() < 6  # JPEG


@pytest.mark.parametrize(
    ("decode", "message", "cause"),
    [
        (decode_depth, encoders.image(RGB[..., 0].copy(), "mono8"), "'mono8', and 8-bit"),
        (decode_depth, encoders.image(np.dstack([CODES] * 4), "16UC4"), "'16UC4', whose 4 channels.*send z alone"),
        (decode_depth, encoders.image(RGB.astype(np.float32), "32FC3"), "'32FC3', whose 3 channels"),
        (decode_depth, encoders.image(CODES, "z16"), "unknown encoding 'z16': have the driver send 16UC1"),
        (decode_colour, encoders.compressed(bytes(9), "h264"), "'h264' video.*republish"),
        (decode_colour, encoders.image(RGB[:, :7, :2].copy(), "yuyv"), "7 pixels wide"),
        (decode_depth, encoders.compressed(encoders.file_bytes(RGB, ".jpg"), "jpeg"), "is a JPEG"),
        (decode_depth, encoders.compressed(encoders.file_bytes(RGB), "png"), "8-bit or colour PNG"),
        (decode_depth, encoders.compressed_depth(CODES, "8UC1; compressedDepth"), "'8UC1' is refused"),
        (decode_colour, encoders.image(CODES, "16UC1"), "topics swapped"),
        (decode_colour, encoders.image(RGB, "nv99"), "unknown encoding 'nv99'"),
        (decode_colour, encoders.image(RGB, "rgba8"), "does not fit 8x6 rgba8"),
        (decode_colour, encoders.compressed(encoders.file_bytes(ORANGE, ".jpg")[:-20], "jpeg"), "cut short"),
        (decode_confidence, encoders.image(RGB, "rgb8"), "one channel"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(decode, message, cause):
    with pytest.raises(AdadsError, match=cause):
        decode(message)


def png_claiming(side):
    data = encoders.file_bytes(CODES)
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.parametrize("side", [5000, 9000, 2**31 - 1])
def test_a_claimed_size_is_refused_before_it_is_allocated(side):
    raw = encoders.image(CODES, "16UC1")
    raw.width = raw.height = side
    rvl = encoders.compressed(bytes(12) + struct.pack("<3I", side, side, 0), "16UC1; compressedDepth rvl")
    tracemalloc.start()
    for message in (raw, rvl, encoders.compressed(png_claiming(side), "png")):
        with pytest.raises(AdadsError, match="over the limit"):
            decode_depth(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_twelve_megapixels_are_within_the_limit():
    assert decode_depth(encoders.image(np.zeros((3072, 4096), np.uint16), "16UC1")).shape == (3072, 4096)


def test_tiff_is_decoded_and_an_unknown_format_is_quoted():
    message = encoders.compressed(encoders.file_bytes(CODES, ".tiff"), "16UC1; tiff compressed")
    np.testing.assert_array_equal(decode_depth(message), CODES)
    for decode in (decode_colour, decode_depth):
        with pytest.raises(AdadsError, match="'16UC1; jxl compressed'"):
            decode(encoders.compressed(b"something else", "16UC1; jxl compressed"))
