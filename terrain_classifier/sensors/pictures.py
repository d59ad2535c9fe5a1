"""JPEG and PNG bytes, from a message or a file."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_IMAGE_PIXELS, check_image_size
from terrain_classifier.errors import InputError

Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS

SENSOR_BITS = 10, 12, 14, 16
LASTING = 3  # images, so that one damaged message does not darken all later ones
SAMPLING = 61  # one value in so many; a prime, so that it meets every channel and every colour of a mosaic


@contextmanager
def needing_memory(size: tuple[int, int]) -> Iterator[None]:
    """Name the picture's size as the cause, if work on it runs out of memory."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise InputError(f"there is not enough memory for a {size[0]}x{size[1]} picture; make it smaller") from None


def open_picture(source: bytes | BinaryIO) -> Any:
    """Read a picture's header, and refuse it by its size before any pixel is decoded."""
    try:
        picture = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    except UnidentifiedImageError:
        raise InputError("the data is not a JPEG, PNG or other known picture") from None
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the picture cannot be opened: {error}") from error
    check_image_size(*picture.size)
    return picture


class BitDepth:
    """How many of 16 bits a camera uses. Its values may be a sensor's 10, 12 or 14 bits, unshifted.

    A dark scene leaves the high bits empty too, and must stay dark. So the greatest depth that lasted is remembered.
    """

    def __init__(self) -> None:
        self._images = Counter[int]()  # by the bits that they needed

    def white(self, words: Array) -> int:
        """Return the value of white in the camera's next image."""
        sample = words.flat[::SAMPLING]
        if not (sample & 3).any() or not (sample % 257).any():  # scaled up: the low bits are 0 or repeat the high ones
            return 2**16 - 1
        brightest = sample.max()
        needed = next(bits for bits in SENSOR_BITS if brightest < 2**bits)
        self._images[needed] += 1
        return 2 ** max(bits for bits in SENSOR_BITS if bits == needed or self._images[bits] >= LASTING) - 1


def eight_bits(words: Array, white: int) -> Array:
    return cv2.convertScaleAbs(words.astype(np.uint16, copy=False), alpha=255 / white)


def decode_picture(data: bytes, upright: bool = True, bit_depth: BitDepth | None = None) -> Array:
    """Decode to uint8 RGB, whatever the depth and channels. `upright` applies the EXIF rotation."""
    picture = open_picture(data)
    # OpenCV 4 fills the rest of a JPEG that lacks its end marker with grey. Pillow has read up to the pixels.
    is_cut = picture.format in ("JPEG", "MPO") and data.find(b"\xff\xd9", picture.fp.tell()) < 0
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    with needing_memory(picture.size):
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if bgr is None or is_cut:
            raise InputError("the picture is damaged or cut short")
        if bgr.dtype not in (np.uint8, np.uint16):
            raise InputError(f"the picture holds {bgr.dtype} values; save it with 8 or 16 bits")
        if bgr.dtype == np.uint16:
            bgr = eight_bits(bgr, (bit_depth or BitDepth()).white(bgr))
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def encode_picture(pixels: Array, suffix: str, quality: int = 95) -> bytes:
    """Encode an RGB or one-channel image as `.png` or `.jpg`."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, ordered, options)[1].tobytes()
