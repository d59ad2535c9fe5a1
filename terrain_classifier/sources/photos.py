"""Photo files."""

import re
from pathlib import Path

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import decode_picture

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


def read_photo(path: Path) -> Array:
    try:
        return decode_picture(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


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
