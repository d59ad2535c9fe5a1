"""Photo files, and JPEG or PNG bytes from anywhere."""

import io
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from terrain_classifier.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.limits import MAX_IMAGE_PIXELS, check_image_size

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}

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


def read_photo(path: Path) -> Array:
    try:
        return decode_picture(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def encode_picture(pixels: Array, suffix: str) -> bytes:
    """Encode an RGB or one-channel image as `.png` or `.jpg`."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered)[1].tobytes()


def find_files(folder: Path, suffixes: set[str] = PHOTO_SUFFIXES) -> list[Path]:
    """List the files below `folder` with one of the suffixes, numbers in order, without hidden ones."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))
