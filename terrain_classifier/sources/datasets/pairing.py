"""Which pictures are masks, and which image each belongs to."""

import os
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.legends import Legends
from terrain_classifier.sources.datasets.masks import MaskReader
from terrain_classifier.sources.datasets.sample import Sample
from terrain_classifier.sources.datasets.shapes import nearest_to
from terrain_classifier.sources.photos import find_files, name_key

MASK_FOLDER = re.compile(
    r"(?i)(^|[\W_])(labels?|masks?|annotations?|gt|gtfine|segmentationclass(png)?)($|[\W_])|annot$"
)
# CVAT repeats the uploaded folders below these, so an images/ inside one still holds masks.
EXPORT_MASK_FOLDER = re.compile(r"(?i)segmentationclass|gtfine|.+annot")
IMAGE_FOLDER = re.compile(r"(?i)images|frames|^to_label$")
MASK_ENDING = re.compile(r"(?i)(^|[-_.])(labels?|masks?|gt|gtfine_color)$")
IMAGE_ENDING = re.compile(r"_leftImg8bit$")
# Previews and masks by instance, which exports put beside the masks by class and under the same names.
OTHER_FOLDER = re.compile(r"(?i)visuali[sz]ations?$|^segmentationobject|^overlays$")
OTHER_ENDING = re.compile(r"(?i)(label_viz|_gtfine_(instance|label(train)?)ids)$")
IN_COLOUR = re.compile(r"(?i)colou?r|rgb|\.jpe?g$")
LOSSY = {".jpg", ".jpeg", ".jfif", ".heic", ".heif"}


def mask_stem(path: Path) -> str:
    """Return the stem of the image that a mask belongs to."""
    return MASK_ENDING.sub("", path.stem)


def _is_named_as_mask(relative: Path) -> bool:
    folders = [part for part in relative.parts[:-1] if MASK_FOLDER.search(part) or IMAGE_FOLDER.search(part)]
    if any(map(EXPORT_MASK_FOLDER.fullmatch, folders)):
        return True
    return bool(MASK_ENDING.search(relative.stem) or (folders and not IMAGE_FOLDER.search(folders[-1])))


def photos_and_masks(folder: Path) -> tuple[list[Path], list[Path]]:
    """Tell the pictures below a folder apart by their paths. Those that are neither are left out."""
    paths = [
        path
        for path in find_files(folder)
        if not (OTHER_ENDING.search(path.stem) or any(map(OTHER_FOLDER.search, path.relative_to(folder).parts[:-1])))
    ]
    masks = {path for path in paths if _is_named_as_mask(path.relative_to(folder))}
    # Photos may be in a folder such as "to label" or "site.png-mask". A mask beside one, or its format, shows it.
    masked = {path.parent / mask_stem(path) for path in masks if MASK_ENDING.search(path.stem)}
    masks -= {path for path in masks if path.with_suffix("") in masked}
    stems = {name_key(path.stem) for path in paths if path not in masks}
    masks -= {path for path in masks if path.suffix.lower() in LOSSY and name_key(mask_stem(path)) not in stems}
    return [path for path in paths if path not in masks], [path for path in paths if path in masks]


def _nearest(mask: Path, images: list[Path]) -> list[Path]:
    """Between images/train/ and images/val/, the names of the mask's own folders decide."""
    images, names = nearest_to(mask, images), {part.removesuffix("annot") for part in mask.parts}
    shared = [len(names.intersection(image.parts)) for image in images]
    return [image for image, count in zip(images, shared, strict=True) if count == max(shared)]


def _only_mask(image: Path, masks: list[Path]) -> Path:
    """Data sets often have each mask twice, in ids and in colour."""
    if len(masks) > 1:
        shared = os.path.commonpath(masks)
        masks = [mask for mask in masks if not IN_COLOUR.search(str(mask.relative_to(shared)))] or masks
    if len(masks) > 1:
        raise InputError(f"{image} has several masks; keep one of {' and '.join(map(str, masks))}")
    return masks[0]


def masked_samples(location: Path, has_other_labels: bool = False) -> list[Sample]:
    """Pair each mask with the nearest image of its stem, or with the only image in its folder.

    Beside labels of another format, a mask without an image is passed over: it may be a by-product of theirs.
    """
    legends = Legends(location)
    (photos, masks), read = photos_and_masks(legends.folder), MaskReader(legends)
    if masks and not photos and not has_other_labels:
        raise InputError(f"{location} has masks, such as {masks[0]}, but no images; export it with its images")
    if has_other_labels or not all(map(read.is_from_classify, masks)):
        masks = [mask for mask in masks if not read.is_guess(mask)]  # a model's output, kept inside the data set

    by_stem, by_folder, pairs = defaultdict(list), defaultdict(list), defaultdict(list)
    for path in photos:
        by_stem[name_key(IMAGE_ENDING.sub("", path.stem))].append(path)
        by_folder[path.parent].append(path)
    for mask in masks:
        stem = name_key(mask_stem(mask))
        images = _nearest(mask, (by_stem[stem] or by_stem[Path(stem).stem]) if stem else by_folder[mask.parent])
        if len(images) == 1:
            pairs[images[0]].append(mask)
        elif not has_other_labels:
            found = " and ".join(map(str, images)) or "no image"
            raise InputError(f"the mask {mask} needs exactly one image with its name, and there is {found}")
    return [Sample(image, partial(read, _only_mask(image, own))) for image, own in pairs.items()]
