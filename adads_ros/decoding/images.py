"""Image and CompressedImage messages as arrays."""

import io
import re
import struct
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from adads_ros.decoding.rvl import decode_rvl
from adads_ros.errors import AdadsError
from adads_ros.maps.arrays import Array, check_size

# OpenCV names a Bayer pattern by its second row's second and third pixels, and ROS by its first two rows.
_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
_WITH_8_OR_16_BITS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{name}": (1, getattr(cv2, f"COLOR_Bayer{code}2RGB")) for name, code in _BAYER.items()},
}
_PACKED = {
    **{f"{name}{bits}": layout for name, layout in _WITH_8_OR_16_BITS.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
    "8UC1": (1, cv2.COLOR_GRAY2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "8UC4": (4, cv2.COLOR_BGRA2RGB),
}
"""The channels of each colour encoding that keeps a pixel's values together, and OpenCV's conversion to RGB."""
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21, "nv24": cv2.COLOR_YUV2RGB_NV12}
COLOUR_ENCODINGS = (*_PACKED, *_PLANAR)
UNNAMED_COLOURS = ("8UC3", "8UC4")
USUAL_DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")
DEPTH_ENCODINGS = (*USUAL_DEPTH_ENCODINGS, "16SC1", "32SC1", "64FC1")
_VIDEO = re.compile(r"h\.?26[45]|hevc|avc|av1|vp[89]|theora|ffmpeg", re.I)
VIDEO_FAULT = "video, whose frames depend on each other: have image_transport's `republish` make it raw or JPEG"
_DEPTH_HEADER = struct.Struct("<iff")


def decode_colour(message: Any) -> Array:
    """uint8 RGB from an Image or a CompressedImage."""
    if fault := colour_fault(message):
        raise AdadsError(f"the colour image {fault}")
    if hasattr(message, "encoding"):
        if message.encoding in _PLANAR:
            return _from_planes(message)
        return _to_rgb(raw_pixels(message, "the colour image"), message.encoding)
    pixels = decompress(bytes(message.data), f"the colour image of the format {message.format!r}")
    original, _, payload = message.format.partition(";")
    if pixels.ndim == 2:
        return _to_rgb(pixels, original if original.startswith("bayer") and original in _PACKED else "mono8")
    # The first word is what the camera gave. Only "compressed rgb8" means that the file's channels are swapped.
    return _to_rgb(pixels, "bgr8" if "compressed rgb" in payload else "rgb8")


def decode_depth(message: Any) -> Array:
    """Depth in the driver's own units, uint16 or float, from an Image or a CompressedImage."""
    if not hasattr(message, "encoding"):
        return _decompress_depth(bytes(message.data), message.format)
    if fault := depth_fault(message.encoding):
        raise AdadsError(f"the depth image {fault}")
    return raw_pixels(message, "the depth image")


def colour_fault(message: Any) -> str:
    """Why no message of this encoding or format can be read as colour, with the cure. Empty if one can."""
    if not hasattr(message, "encoding"):
        return f"is {message.format!r} {VIDEO_FAULT}" if _VIDEO.search(message.format) else ""
    if message.encoding in COLOUR_ENCODINGS:
        return ""
    if message.encoding in DEPTH_ENCODINGS:
        return f"is {message.encoding!r}, which names no colours: are the topics swapped?"
    return f"has the unknown encoding {message.encoding!r}: have the driver send RGB, YUV, Bayer, grey or JPEG"


def depth_fault(encoding: str) -> str:
    """The same for depth."""
    if encoding in DEPTH_ENCODINGS:
        return ""
    if re.fullmatch(r"(16[US]|32[SF]|64F)C[2-4]", encoding):
        return (
            f"is {encoding!r}, whose {encoding[-1]} channels may be x, y and z, but in a unit and from an origin that "
            "it does not state: have the driver send z alone (a Helios's Coord3D_C16, with tof.scale), or a PointCloud2"
        )
    if encoding in COLOUR_ENCODINGS or encoding.startswith("8"):
        return (
            f"is {encoding!r}, and 8-bit and colour images hold no metric depth: use the driver's 16-bit or float topic"
        )
    return f"has the unknown encoding {encoding!r}: have the driver send {', '.join(USUAL_DEPTH_ENCODINGS)} or a cloud"


def decode_confidence(message: Any) -> Array:
    """A one-channel Image of any type."""
    pixels = raw_pixels(message, "the confidence image")
    if pixels.ndim != 2:
        raise AdadsError(f"the confidence image must have one channel, and is {message.encoding!r}")
    return pixels


def raw_pixels(message: Any, what: str) -> Array:
    """An Image's pixels in native byte order, without its row padding."""
    dtype, channels = _layout(message.encoding, what)
    dtype = dtype.newbyteorder(">" if message.is_bigendian else "<")
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height, what)
    pixel_bytes = channels * dtype.itemsize
    if step < width * pixel_bytes or len(message.data) != height * step:
        raise AdadsError(
            f"{what} has {len(message.data)} bytes and a step of {step}, "
            f"which does not fit {width}x{height} {message.encoding}"
        )
    view: Array = np.ndarray((height, width, channels), dtype, message.data, 0, (step, pixel_bytes, dtype.itemsize))
    return np.ascontiguousarray(view[..., 0] if channels == 1 else view, dtype.newbyteorder("="))


def decompress(data: bytes, what: str) -> Array:
    """A JPEG, PNG or TIFF file as RGB, or as one channel of uint8 or uint16.

    Pillow tells the size before it allocates, and refuses a cut JPEG, which OpenCV pads with grey.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF"))
        check_size(*image.size, what)
        if image.mode == "F" or (image.mode, image.format) == ("I", "TIFF"):
            raise AdadsError(f"{what} has 32 bits a pixel: send it raw, or with 16")
        if image.mode.startswith("I"):
            return np.asarray(image).astype(np.uint16, copy=False)
        return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
    except AdadsError:
        raise
    except UnidentifiedImageError as error:
        raise AdadsError(f"{what} is not a readable JPEG or PNG, nor a TIFF") from error
    except Image.DecompressionBombError as error:
        raise AdadsError(f"{what} claims a size that is over the limit") from error
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        raise AdadsError(f"{what} is cut short or corrupt: {error}") from error


def decompress_depth_png(data: bytes, what: str) -> Array:
    """uint16 from a PNG or TIFF file, refusing what cannot hold metric depth."""
    if data.startswith(b"\xff\xd8"):
        raise AdadsError(f"{what} is a JPEG, which is 8-bit and lossy: use raw, 16-bit PNG or compressedDepth")
    pixels = decompress(data, what)
    if pixels.dtype != np.uint16:
        raise AdadsError(f"{what} is an 8-bit or colour PNG, which holds no metric depth: use one 16-bit channel")
    return pixels


def _decompress_depth(data: bytes, format_: str) -> Array:
    if "compressedDepth" not in format_:
        return decompress_depth_png(data, f"the compressed depth of the format {format_!r}")
    encoding = format_.partition(";")[0].strip()
    if encoding not in USUAL_DEPTH_ENCODINGS:
        raise AdadsError(f"compressedDepth of {encoding!r} is refused: it must be 16UC1, mono16 or 32FC1")
    if len(data) <= _DEPTH_HEADER.size:
        raise AdadsError("the compressedDepth message is cut short before its image")
    payload = data[_DEPTH_HEADER.size :]
    codes = decode_rvl(payload) if "rvl" in format_ else decompress_depth_png(payload, "the compressedDepth image")
    if encoding != "32FC1":
        return codes
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(codes > 0, np.float32(a) / (codes.astype(np.float32) - np.float32(b)), np.float32(np.nan))


def _layout(encoding: str, what: str) -> tuple[np.dtype, int]:
    """The type and the number of channels of a sensor_msgs encoding."""
    if encoding in _PACKED:
        return np.dtype(np.uint16 if encoding.endswith("16") else np.uint8), _PACKED[encoding][0]
    if generic := re.fullmatch(r"(8U|8S|16U|16S|32S|32F|64F)C([1-4])", encoding):
        kind = {"U": "uint", "S": "int", "F": "float"}[generic[1][-1]]
        return np.dtype(kind + generic[1][:-1]), int(generic[2])
    raise AdadsError(f"{what} has the unknown encoding {encoding!r}")


def _to_rgb(pixels: Array, encoding: str) -> Array:
    channels, conversion = _PACKED[encoding]
    if channels == 2 and pixels.shape[1] % 2:
        raise AdadsError(f"the colour image is {pixels.shape[1]} pixels wide, which does not fit {encoding}'s pairs")
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return rgb if rgb.dtype == np.uint8 else (rgb // 256).astype(np.uint8)


def _from_planes(message: Any) -> Array:
    """Brightness, and then a plane of both colour differences: at half the size, or for nv24 in full.

    An Image should hold `step` x `height` bytes. Most drivers let it hold more, and some raise either number to fit.
    """
    width, height, step, size = int(message.width), int(message.height), int(message.step), len(message.data)
    check_size(width, height, "the colour image")
    in_full = message.encoding == "nv24"
    planes = 3 if in_full else 1.5
    if size == step * height:
        step, height = (int(step / planes), height) if step >= planes * width else (step, int(height / planes))
    if step < width or size != planes * step * height or width % 2 or height % 2:
        raise AdadsError(
            f"the colour image has {size} bytes and a step of {message.step}, "
            f"which does not fit {width}x{message.height} {message.encoding}"
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(-1, step)
    if in_full:  # OpenCV has no nv24, and colour at half the size is plenty for a guide
        halved = rows[height:].reshape(height, step, 2)[::2, :width:2].reshape(-1, width)
        rows = np.vstack([rows[:height, :width], halved])
    return cv2.cvtColor(rows[:, :width], _PLANAR[message.encoding])
