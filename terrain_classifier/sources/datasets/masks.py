"""Images with index, palette or colour masks."""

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
from terrain_classifier.sources.datasets.legends import Legend, Legends
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.photos import find_files

MASK_FOLDER = re.compile(
    r"(?i)(^|[\W_])(labels?|masks?|annotations?|gt|gtfine|segmentationclass(png)?)($|[\W_])|annot$"
)
IMAGE_FOLDER = re.compile(r"(?i)images|frames|^to_label$")
MASK_ENDING = re.compile(r"(?i)(^|[-_.])(labels?|masks?|gt|gtfine_color)$")
IMAGE_ENDING = re.compile(r"_leftImg8bit$")
# Previews and masks by instance, which exports put beside the masks by class and under the same names.
OTHER_FOLDER = re.compile(r"(?i)visuali[sz]ations?$|^segmentationobject|^overlays$")
OTHER_ENDING = re.compile(r"(?i)(label_viz|_gtfine_(instance|label(train)?)ids)$")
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


def read_mask(path: Path, legend: Legend | None = None) -> Annotation:
    try:
        mask = decode_mask(path.read_bytes())
        return Annotation(mask.values, [code and legend.name(code) for code in mask.names]) if legend else mask
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def mask_stem(path: Path) -> str:
    """Return the stem of the image that a mask belongs to."""
    return MASK_ENDING.sub("", path.stem)


def _is_mask(relative: Path) -> bool:
    folders = [part for part in relative.parts[:-1] if MASK_FOLDER.search(part) or IMAGE_FOLDER.search(part)]
    return bool(MASK_ENDING.search(relative.stem) or (folders and not IMAGE_FOLDER.search(folders[-1])))


def photos_and_masks(folder: Path) -> tuple[list[Path], list[Path]]:
    """Tell the pictures below a folder apart by their paths. Those that are neither are left out."""
    photos: list[Path] = []
    masks: list[Path] = []
    for path in find_files(folder):
        relative = path.relative_to(folder)
        if not (OTHER_ENDING.search(path.stem) or any(map(OTHER_FOLDER.search, relative.parts[:-1]))):
            (masks if _is_mask(relative) else photos).append(path)
    return photos, masks


def _nearness(mask: Path, image: Path) -> tuple[int, int]:
    shared = {part.removesuffix("annot") for part in mask.parts} & set(image.parts)
    return len(Path(os.path.commonpath([mask, image])).parts), len(shared)


def masked_samples(folder: Path) -> list[Sample]:
    """Pair each mask with the nearest image of its stem, or with the only image in its folder."""
    (photos, masks), by_stem, by_folder = photos_and_masks(folder), defaultdict(list), defaultdict(list)
    for path in photos:
        by_stem[IMAGE_ENDING.sub("", path.stem)].append(path)
        by_folder[path.parent].append(path)
    if masks and not photos:
        raise InputError(f"{folder} has masks, such as {masks[0]}, but no images; export it with its images")

    pairs, legends = {}, Legends(folder)
    for mask in masks:
        stem = mask_stem(mask)
        images = (by_stem[stem] or by_stem[Path(stem).stem]) if stem else by_folder[mask.parent]
        nearness = [_nearness(mask, image) for image in images]
        nearest = [image for image, near in zip(images, nearness, strict=True) if near == max(nearness)]
        if len(nearest) != 1:
            found = " and ".join(map(str, nearest)) or "no image"
            raise InputError(f"the mask {mask} needs exactly one image with its name, and there is {found}")
        pairs[nearest[0]] = mask
    return [Sample(image, partial(read_mask, mask, legends.of(mask))) for image, mask in pairs.items()]
