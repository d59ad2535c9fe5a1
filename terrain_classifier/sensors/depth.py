"""Depth images, raw or `compressedDepth`, as metres along the optical axis."""

import struct
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_POINTS, check_image_size
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.images import image_rows
from terrain_classifier.sensors.pictures import open_picture

TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
HEADER = struct.Struct("<iff")  # of compressedDepth: its kind, and the two constants of inverse depth
ENOUGH_COLUMNS = 160
SIDE = 0.11  # of the width; stereo is warped there, and matches what only one of its cameras sees


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_POINTS:
        raise InputError(f"a {width}x{height} depth image is over the limit of {MAX_POINTS:,} points")
    check_image_size(width, height)


def _rvl_numbers(data: bytes) -> Array:
    """RVL (Wilson, 2017) spells numbers in nibbles of three bits and a "more" bit, from the top of each word."""
    words = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.column_stack([words >> 4, words & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    numbers, longer = nibbles[ends].astype(np.int32), np.flatnonzero(lengths > 1)
    for back in range(1, 10):
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers


def _decode_rvl(data: bytes) -> Array:
    """Runs of zeros and of readings take turns. Each reading is its zigzag-coded change from the one before."""
    width, height = struct.unpack_from("<II", data.ljust(8))
    _check_size(width, height)
    numbers, heads, at, pixels = _rvl_numbers(data[8:]), [], 0, 0
    while pixels < width * height and at + 1 < len(numbers):
        heads += [at, at + 1]
        pixels, at = pixels + int(numbers[at]) + int(numbers[at + 1]), at + 2 + int(numbers[at + 1])
    if pixels != width * height or at > len(numbers):
        raise InputError("the depth image is damaged or cut short")
    changes = np.delete(numbers[:at], heads)
    image = np.zeros(pixels, np.uint16)
    image[(np.arange(len(heads)) % 2 == 1).repeat(numbers[heads])] = np.cumsum(changes >> 1 ^ -(changes & 1))
    return image.reshape(height, width)


def _decode_compressed(message: Any) -> Array:
    form, data = message.format.lower(), bytes(message.data)
    if "compresseddepth" not in form:
        raise InputError("depth sent through /compressed is cut to 8 bits; use the topic's /compressedDepth form")
    if form.endswith("rvl"):
        image = _decode_rvl(data[HEADER.size :])
    else:
        _check_size(*open_picture(data[HEADER.size :]).size)
        image = cv2.imdecode(np.frombuffer(data, np.uint8)[HEADER.size :], cv2.IMREAD_UNCHANGED)
        if image is None or image.dtype != np.uint16 or image.ndim != 2:
            raise InputError("the depth image is damaged, or is not one channel of 16 bits")
    if not form.startswith("32"):
        return image
    _, gain, offset = HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(image, np.float32(gain) / (image - np.float32(offset)), np.float32(0))


def _decode_raw(message: Any) -> Array:
    if message.encoding.lower() not in TYPES:
        raise InputError(f"'{message.encoding}' is not a depth encoding; those are 16UC1 and 32FC1")
    _check_size(message.width, message.height)
    kind = np.dtype(f"{'>' if message.is_bigendian else '<'}{TYPES[message.encoding.lower()]}")
    return np.ascontiguousarray(image_rows(message, message.height, message.width * kind.itemsize)).view(kind)


def read_depth(message: Any, scale: float) -> tuple[Array, int, tuple[int, int]]:
    """Return the metres at the middle pixel of every so many, that number, and the image's width and height.

    0 is no reading. A `scale` of 0 takes integers for millimetres and floats for metres.
    """
    image = _decode_compressed(message) if hasattr(message, "format") else _decode_raw(message)
    every, is_integer = max(image.shape[1] // ENOUGH_COLUMNS, 1), image.dtype.kind == "u"
    with np.errstate(all="ignore"):
        units = image[every // 2 :: every, every // 2 :: every].astype(np.float32)
        units[~((units > 0) & (units < 65535))] = 0
    # The median takes out single false matches, and keeps edges.
    metres = cv2.medianBlur(units, 3) * (units > 0) * np.float32(scale or (0.001 if is_integer else 1))
    side = round(SIDE * metres.shape[1])
    metres[:, :side] = metres[:, -side:] = 0
    return metres, every, (image.shape[1], image.shape[0])
