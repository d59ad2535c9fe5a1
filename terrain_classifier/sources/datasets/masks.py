"""Images with index, palette or colour masks, and folders per class."""

import os
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.photos import find_files, open_picture

MASK_FOLDER = re.compile(r"(^|[\W_])(labels?|masks?|annotations?|gt|segmentationclass)($|[\W_])", re.IGNORECASE)
IMAGE_FOLDER = re.compile(r"images|frames", re.IGNORECASE)
MASK_ENDING = re.compile(r"(^|[-_.])(labels?|masks?|gt)$", re.IGNORECASE)
MOST_COLOURS = 256


def read_mask(path: Path) -> Annotation:
    """Read a mask. Its names are indices ("3"), colours ("0,102,0") or, with a palette, both ("3=0,102,0")."""
    try:
        picture = open_picture(path.read_bytes())
        indexed = picture.mode in ("P", "L", "1") or picture.mode.startswith("I")
        pixels = np.asarray(picture if indexed else picture.convert("RGBA")).astype(np.int64)
    except (InputError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error

    if not indexed:
        pixels = np.where(pixels[..., 3] == 0, -1, pixels[..., :3] @ [65536, 256, 1])
    codes = np.flatnonzero(np.bincount(np.maximum(pixels.ravel() + 1, 0))) - 1
    if len(codes) > MOST_COLOURS:
        raise InputError(f"{path} has {len(codes)} colours; save masks as PNG, without smoothing")
    palette = (picture.getpalette() or []) if picture.mode == "P" else []

    def name(code: int) -> str | None:
        if code < 0:
            return None
        if indexed:
            return "=".join(filter(None, [str(code), ",".join(map(str, palette[3 * code : 3 * code + 3]))]))
        red, green, blue = code.to_bytes(3, "big")
        return f"{red}={red},{red},{red}" if red == green == blue else f"{red},{green},{blue}"

    return Annotation(np.searchsorted(codes, pixels).astype(np.uint8), [name(code) for code in codes.tolist()])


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
