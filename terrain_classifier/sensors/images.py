"""Image messages to RGB, live and recorded alike. `cv_bridge` would do, but it breaks under NumPy 2."""

import math
import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import check_image_size
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import BitDepth, decode_picture, eight_bits


class Layout(NamedTuple):
    channels: int
    conversion: int | None  # to RGB
    bits: int = 8


_CHANNELS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # ROS names a Bayer pattern by its first row, and OpenCV by its second row from the second column.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
LAYOUTS = {f"{name}{bits}": Layout(*layout, bits) for name, layout in _CHANNELS.items() for bits in (8, 16)}
LAYOUTS |= dict.fromkeys(("yuv422", "uyvy"), Layout(2, cv2.COLOR_YUV2RGB_UYVY))
LAYOUTS |= dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout(2, cv2.COLOR_YUV2RGB_YUY2))
LAYOUTS |= {"8uc1": LAYOUTS["mono8"], "8uc3": LAYOUTS["bgr8"], "8uc4": LAYOUTS["bgra8"]}  # OpenCV's own order
SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
STRIP = 16  # rows
DEPTH = re.compile(r"(16uc1|32fc1|64fc1)(;.*)?|.*compresseddepth.*")
VIDEO = re.compile(r".*(h\.?26[45]|x26[45]|hevc|\bavc\b|\bav1\b|\bvp[89]\b|theora).*")
VIDEO_ADVICE = "turn it into raw or JPEG images with image_transport's republish, or with the driver's own decoder"


def _refuse_other_content(encoding: str) -> None:
    if DEPTH.fullmatch(encoding):
        raise InputError(f"'{encoding}' is a depth image; use the camera's colour topic")
    if VIDEO.fullmatch(encoding):
        raise InputError(f"'{encoding}' is a video stream; {VIDEO_ADVICE}")


def image_rows(message: Any, count: int, row_bytes: int) -> Array:
    """Return the buffer as `count` rows, without their padding and without a copy."""
    data = np.frombuffer(message.data, np.uint8)
    step = message.step or row_bytes
    if step < row_bytes:
        raise InputError(
            f"step is {message.step}, but a row of {message.width} '{message.encoding}' pixels takes {row_bytes} bytes"
        )
    if len(data) < count * step:
        raise InputError(f"the image is cut short: it has {len(data)} of {count * step} bytes")
    return data[: count * step].reshape(count, step)[:, :row_bytes]


def image_words(message: Any, channels: int) -> Array:
    """Return the rows of a 16-bit image."""
    rows = image_rows(message, message.height, 2 * channels * message.width)
    return np.ascontiguousarray(rows).view(">u2" if message.is_bigendian else "<u2")


def _decode_raw(message: Any, enough: float, bit_depth: BitDepth) -> Array:
    encoding, height, width = message.encoding.lower(), message.height, message.width
    _refuse_other_content(encoding)
    check_image_size(width, height)
    if encoding in SEMI_PLANAR:
        if width % 2 or height % 2:
            raise InputError(f"'{encoding}' needs an even width and height, not {width}x{height}")
        return cv2.cvtColor(image_rows(message, height * 3 // 2, width), SEMI_PLANAR[encoding])
    if encoding not in LAYOUTS:
        raise InputError(f"the encoding '{message.encoding}' is not one of {', '.join([*LAYOUTS, *SEMI_PLANAR])}")

    channels, conversion, bits = LAYOUTS[encoding]
    if channels == 2 and width % 2:
        raise InputError(f"'{encoding}' needs an even width, not {width}")
    pixels = image_words(message, channels) if bits == 16 else image_rows(message, height, width * channels)
    white = bit_depth.white(pixels.reshape(-1, channels)[:, :3]) if bits == 16 else 255  # alpha says nothing of it

    def eight_bit(rows: Array) -> Array:
        return (eight_bits(rows, white) if bits == 16 else rows).reshape(len(rows), width, channels)

    if (
        channels >= 3
        and (conversion is not None or bits == 16)
        and width >= 2 * enough
        and width % 2 == height % 2 == 0
    ):
        # The classifier's first step is this same halving. Done first, and in strips, it spares a full-size copy.
        strips = (eight_bit(pixels[top : top + STRIP]) for top in range(0, height, STRIP))
        pixels = np.vstack([cv2.resize(strip, (width // 2, len(strip) // 2)) for strip in strips])
    else:
        pixels = eight_bit(pixels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decode_compressed(message: Any, bit_depth: BitDepth) -> Array:
    """Trust the picture for its shape. The format matters only where `image_transport` stored something unusual."""
    form = message.format.lower()
    _refuse_other_content(form)
    rgb = decode_picture(bytes(message.data), upright=False, bit_depth=bit_depth)
    original = form.partition(";")[0].strip()
    is_converted = "compressed bgr" in form or "compressed mono" in form
    if original.startswith("bayer") and original in LAYOUTS and not is_converted:
        return cv2.cvtColor(cv2.extractChannel(rgb, 0), LAYOUTS[original].conversion or 0)
    swapped = original.startswith(("rgb", "bgr")) and "compressed" in form and not is_converted
    return cv2.cvtColor(rgb, cv2.COLOR_BGR2RGB) if swapped else rgb


def decode_image(message: Any, enough: float = math.inf, bit_depth: BitDepth | None = None) -> Array:
    """Return a `sensor_msgs/Image` or `CompressedImage` as uint8 RGB. It may share the message's memory.

    It may come at half its size, if it is then still `enough` pixels wide. A camera's images share one `bit_depth`.
    """
    bit_depth = bit_depth or BitDepth()
    if hasattr(message, "format"):
        return _decode_compressed(message, bit_depth)
    return _decode_raw(message, enough, bit_depth)


def is_grey(rgb: Array) -> bool:
    """Whether a picture has contrast but no colour, as from a mono camera."""
    sample = rgb[:: max(len(rgb) // 24, 1), :: max(rgb.shape[1] // 24, 1)]
    return bool((sample == sample[..., :1]).all() and sample.std() > 2)
