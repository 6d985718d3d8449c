"""Image and CompressedImage messages as arrays."""

import io
import re
import struct
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from adads_ros.errors import AdadsError
from adads_ros.sensor.arrays import Array, check_size
from adads_ros.sensor.ros_packages import import_ros_package
from adads_ros.sensor.rvl import decode_rvl

_TO_RGB = {
    "rgb8": None,
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "mono8": cv2.COLOR_GRAY2RGB,
    "8UC1": cv2.COLOR_GRAY2RGB,
    "8UC3": cv2.COLOR_BGR2RGB,
    "8UC4": cv2.COLOR_BGRA2RGB,
}
UNNAMED_COLOURS = ("8UC3", "8UC4")
_CHANNELS = {"mono": 1, "bayer": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_YUV_422 = {"yuv422": "yuv422", "uyvy": "yuv422", "yuv422_yuy2": "yuv422_yuy2", "yuyv": "yuv422_yuy2"}
_DEPTH_HEADER = struct.Struct("<iff")


def decode_colour(message: Any) -> Array:
    """uint8 RGB from an Image or a CompressedImage."""
    if hasattr(message, "encoding"):
        return _to_rgb(raw_pixels(message, "the colour image"), message.encoding)
    pixels = decompress(bytes(message.data), f"the colour image of the format {message.format!r}")
    original, _, payload = message.format.partition(";")
    if pixels.ndim == 2:
        return _to_rgb(pixels, original if original.startswith("bayer") else f"mono{8 * pixels.itemsize}")
    # The first word is what the camera gave. Only "compressed rgb8" means that the file's channels are swapped.
    return _to_rgb(pixels, "bgr8" if "compressed rgb" in payload else "rgb8")


def decode_depth(message: Any) -> Array:
    """Depth in the driver's own units, uint16 or float, from an Image or a CompressedImage."""
    if not hasattr(message, "encoding"):
        return _decompress_depth(bytes(message.data), message.format)
    if message.encoding not in ("16UC1", "mono16", "32FC1"):
        raise AdadsError(
            f"depth encoded as {message.encoding!r} is refused: 8-bit and colour images hold no metric depth, "
            "so use the driver's 16UC1, mono16 or 32FC1 topic"
        )
    return raw_pixels(message, "the depth image")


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
    if encoding not in ("16UC1", "mono16", "32FC1"):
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
    if encoding in _YUV_422:
        return np.dtype(np.uint8), 2
    if named := re.fullmatch(r"(mono|bayer|rgba?|bgra?)(?:_[rgb]{4})?(8|16)", encoding):
        return np.dtype(f"uint{named[2]}"), _CHANNELS[named[1]]
    if generic := re.fullmatch(r"(8U|8S|16U|16S|32S|32F|64F)C([1-4])", encoding):
        kind = {"U": "uint", "S": "int", "F": "float"}[generic[1][-1]]
        return np.dtype(kind + generic[1][:-1]), int(generic[2])
    raise AdadsError(f"{what} has the unknown encoding {encoding!r}")


def _to_rgb(pixels: Array, encoding: str) -> Array:
    if encoding in _TO_RGB:
        conversion = _TO_RGB[encoding]
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    if encoding[0].isdigit():
        raise AdadsError(f"the colour image is {encoding!r}, which names no colours: are the topics swapped?")
    # The bridge gets the unpadded array, because it misreads messages with padded rows.
    bridge = import_ros_package("cv_bridge.boost.cv_bridge_boost", f"colour encoded as {encoding!r}")
    try:
        return bridge.cvtColor2(pixels, _YUV_422.get(encoding, encoding), "rgb8")
    except (RuntimeError, TypeError) as error:
        raise AdadsError(f"cv_bridge cannot convert {encoding!r} to rgb8: {error}") from error
