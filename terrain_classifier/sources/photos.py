"""Photo files, as cameras and phones save them."""

import io
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, ImageCms, ImageOps
from pillow_heif import register_heif_opener

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import decode_picture, needing_memory, open_picture

register_heif_opener(thumbnails=False)

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".hif", ".avif", ".webp"}
PHOTO_SUFFIXES |= {".bmp", ".tif", ".tiff", ".ppm", ".pgm"}
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".jxl"}
DEEP_FORMATS = {"PNG", "TIFF", "PPM"}  # they may have 16 bits, of which Pillow keeps only the high 8
SIDEWAYS = {5, 6, 7, 8}  # EXIF orientations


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
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, ImageCms.PyCMSError) as error:
        raise InputError(f"the picture is damaged or cut short: {error}") from error


def _in_srgb(picture: Any) -> Any:
    """Phones save photos in Display P3, which looks dull when taken for sRGB."""
    if picture.mode in ("RGB", "CMYK") and (embedded := picture.info.get("icc_profile")):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if profile.profile.xcolor_space.strip() == picture.mode and "sRGB" not in ImageCms.getProfileName(profile):
            return ImageCms.profileToProfile(picture, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def decode_photo(data: bytes, enough: float = math.inf) -> Array:
    """Return upright uint8 RGB. A large JPEG may come smaller, but with twice `enough` pixels on each side."""
    picture = open_picture(data)
    if picture.format in DEEP_FORMATS:
        return decode_picture(data)
    with _decoding(picture):
        if math.isfinite(enough):
            picture.draft(None, (round(2 * enough),) * 2)
        ImageOps.exif_transpose(picture, in_place=True)
        return np.array(_in_srgb(picture))


def read_photo(path: Path, enough: float = math.inf) -> Array:
    with _reading(path):
        return decode_photo(path.read_bytes(), enough)


def photo_size(path: Path) -> tuple[int, int]:
    """Return the width and height of a photo when it is upright."""
    with _reading(path), path.open("rb") as file, _decoding(picture := open_picture(file)):
        # Pillow gives a TIFF's size upright already, and would decode all of a PNG in search of EXIF data.
        may_turn = picture.format != "TIFF" and (picture.format != "PNG" or "exif" in picture.info)
        is_sideways = may_turn and picture.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS
        return picture.size[::-1] if is_sideways else picture.size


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
