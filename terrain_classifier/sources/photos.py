"""Photo files, as cameras and phones save them."""

import io
import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, ImageCms
from pillow_heif import register_heif_opener

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.camera import turned
from terrain_classifier.sensors.pictures import decode_picture, needing_memory, open_picture

register_heif_opener(thumbnails=False)

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".hif", ".avif", ".webp"}
PHOTO_SUFFIXES |= {".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".jxl"}
DEEP_FORMATS = {"PNG", "TIFF", "PPM"}  # they may have 16 bits, of which Pillow keeps only the high 8
# By EXIF orientation: whether to mirror a picture, and the anticlockwise quarter turns that then bring it upright.
UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def _decoding(picture: Any) -> Iterator[None]:
    try:
        with needing_memory(picture.size):
            yield
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"the picture is damaged or cut short: {error}") from error


def _orientation(picture: Any) -> tuple[bool, int]:
    """Pillow's own `exif_transpose` also rewrites the tags, and fails on the odd ones that phones write."""
    # A TIFF's decoder turns it, and Pillow would decode all of a PNG in search of its tags.
    has_tags = picture.format != "TIFF" and (picture.format != "PNG" or "exif" in picture.info)
    return UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation) if has_tags else 1, (False, 0))


def _in_srgb(picture: Any) -> Any:
    """Phones save photos in Display P3, which looks dull when taken for sRGB. Viewers ignore a broken profile."""
    picture.load()
    with suppress(KeyError, TypeError, OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(picture.info["icc_profile"]))
        if picture.mode in ("RGB", "RGBA", "CMYK") and "sRGB" not in ImageCms.getProfileName(profile):
            return ImageCms.profileToProfile(picture, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def decode_photo(data: bytes, enough: float = math.inf) -> Array:
    """Return upright uint8 RGB. A large JPEG may come smaller, but with twice `enough` pixels on each side."""
    picture = open_picture(data)
    with _decoding(picture):
        is_mirrored, turns = _orientation(picture)
        if picture.format in DEEP_FORMATS:
            rgb = decode_picture(data, upright=picture.format == "TIFF")
        else:
            if math.isfinite(enough):
                picture.draft(None, (round(2 * enough),) * 2)
            rgb = np.array(_in_srgb(picture))
        return turned(cv2.flip(rgb, 1) if is_mirrored else rgb, turns)


def read_photo(path: Path, enough: float = math.inf) -> Array:
    with _reading(path):
        return decode_photo(path.read_bytes(), enough)


def photo_size(path: Path) -> tuple[int, int]:
    """Return the width and height of a photo when it is upright."""
    with _reading(path), path.open("rb") as file, _decoding(picture := open_picture(file)):
        return picture.size[::-1] if _orientation(picture)[1] % 2 else picture.size


def name_key(name: str) -> str:
    """Spell a file's name in one way. Windows and macOS ignore its case, and macOS stores accents separately."""
    return unicodedata.normalize("NFC", name).casefold()


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort paths so that 2 comes before 10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))


def is_outside(path: Path, folders: Collection[Path]) -> bool:
    return not any(path.resolve().is_relative_to(folder.resolve()) for folder in folders if folder.is_dir())


def find_files(folder: Path, suffixes: Collection[str] | None = PHOTO_SUFFIXES) -> list[Path]:
    """List the files below `folder` with one of the suffixes, or with any, in order and without hidden ones."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents, *here.resolve().parents)} if folders else set()
        folders[:] = [name for name in folders if not name.startswith(".") and (here / name).resolve() not in above]
        paths = (here / name for name in names if not name.startswith("."))
        found += [path for path in paths if (suffixes is None or path.suffix.lower() in suffixes) and path.is_file()]
    return in_order(found)
