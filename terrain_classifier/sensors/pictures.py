"""JPEG and PNG bytes, from a message or a file."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_IMAGE_PIXELS, check_image_size
from terrain_classifier.errors import InputError

Image.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS


def open_picture(data: bytes) -> Any:
    """Read a picture's header, and refuse it by its size before any pixel is decoded."""
    try:
        picture = Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        raise InputError("the data is not a JPEG, PNG or other known picture") from None
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"the picture cannot be opened: {error}") from error
    check_image_size(*picture.size)
    return picture


def decode_picture(data: bytes, upright: bool = True) -> Array:
    """Decode to uint8 RGB, whatever the depth and channels. `upright` applies the EXIF rotation."""
    picture = open_picture(data)
    # OpenCV 4 fills the rest of a JPEG that lacks its end marker with grey. Pillow has read up to the pixels.
    is_cut = picture.format in ("JPEG", "MPO") and data.find(b"\xff\xd9", picture.fp.tell()) < 0
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if bgr is None or is_cut:
        raise InputError("the picture is damaged or cut short")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def encode_picture(pixels: Array, suffix: str) -> bytes:
    """Encode an RGB or one-channel image as `.png` or `.jpg`."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered)[1].tobytes()
