"""Images with index, palette or colour masks, and folders per class."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sensors.pictures import open_picture
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.photos import find_files

MASK_FOLDER = re.compile(r"(^|[\W_])(labels?|masks?|annotations?|gt|segmentationclass)($|[\W_])", re.IGNORECASE)
IMAGE_FOLDER = re.compile(r"images|frames", re.IGNORECASE)
MASK_ENDING = re.compile(r"(^|[-_.])(labels?|masks?|gt)$", re.IGNORECASE)
MOST_COLOURS = 256


def annotation_of(pixels: Array, palette: Sequence[int] | None = None) -> Annotation:
    """Name the values of a mask: indices ("3"), colours ("0,102,0") or, where both apply, "3=0,102,0".

    With a `palette`, even an empty one, the pixels are indices. Otherwise they are 0xRRGGBB, or −1 if transparent.
    """
    starts = np.append(True, pixels.ravel()[1:] != pixels.ravel()[:-1])  # masks are long runs of one value
    codes, runs = np.unique(pixels.ravel()[starts], return_inverse=True)
    if len(codes) > MOST_COLOURS:
        raise InputError(f"the mask has {len(codes)} colours; save masks as PNG, without smoothing")

    def name(code: int) -> str | None:
        if code < 0:
            return None
        if palette is not None:
            return "=".join(filter(None, [str(code), ",".join(map(str, palette[3 * code : 3 * code + 3]))]))
        red, green, blue = code.to_bytes(3, "big")
        return f"{red}={red},{red},{red}" if red == green == blue else f"{red},{green},{blue}"

    values = runs.astype(np.uint8).repeat(np.diff(np.flatnonzero(starts), append=pixels.size))
    return Annotation(values.reshape(pixels.shape), [name(code) for code in codes.tolist()])


def decode_mask(data: bytes) -> Annotation:
    picture = open_picture(data)
    try:
        if picture.mode in ("P", "L", "1") or picture.mode.startswith("I"):
            return annotation_of(np.asarray(picture).astype(np.int32), picture.getpalette() or [])
        red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA")).astype(np.int32), 2, 0)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the mask is damaged: {error}") from error
    return annotation_of(np.where(alpha == 0, -1, red << 16 | green << 8 | blue))


def read_mask(path: Path) -> Annotation:
    try:
        return decode_mask(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def mask_stem(path: Path) -> str:
    """Return the stem of the image that a mask belongs to."""
    return MASK_ENDING.sub("", path.stem)


def _is_mask(relative: Path) -> bool:
    folders = [part for part in relative.parts[:-1] if MASK_FOLDER.search(part) or IMAGE_FOLDER.search(part)]
    return bool(MASK_ENDING.search(relative.stem) or (folders and not IMAGE_FOLDER.search(folders[-1])))


def _nearness(mask: Path, image: Path) -> tuple[int, int]:
    return len(Path(os.path.commonpath([mask, image])).parts), len(set(mask.parts) & set(image.parts))


def masked_samples(folder: Path) -> list[Sample]:
    """Pair each mask with the nearest image of its stem, or with the only image in its folder."""
    masks, by_stem, by_folder = [], defaultdict(list), defaultdict(list)
    for path in find_files(folder):
        if _is_mask(path.relative_to(folder)):
            masks.append(path)
        else:
            by_stem[path.stem].append(path)
            by_folder[path.parent].append(path)

    pairs = {}
    for mask in masks:
        stem = mask_stem(mask)
        images = (by_stem[stem] or by_stem[Path(stem).stem]) if stem else by_folder[mask.parent]
        nearness = [_nearness(mask, image) for image in images]
        nearest = [image for image, near in zip(images, nearness, strict=True) if near == max(nearness)]
        if len(nearest) != 1:
            found = " and ".join(map(str, nearest)) or "no image"
            raise InputError(f"the mask {mask} needs exactly one image with its name, and there is {found}")
        pairs[nearest[0]] = mask
    return [Sample(image, partial(read_mask, mask)) for image, mask in pairs.items()]


def class_folder_samples(folder: Path) -> list[Sample]:
    """Label each image as a whole with the name of the first folder that it is in."""
    return [
        Sample(path, partial(Annotation, np.zeros((1, 1), np.uint8), [path.relative_to(folder).parts[0]]))
        for path in find_files(folder)
        if path.parent != folder
    ]
