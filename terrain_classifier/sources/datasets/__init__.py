"""Data sets as people have them. docs/data.md shows each layout."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.coco import coco_samples
from terrain_classifier.sources.datasets.cvat import cvat_samples
from terrain_classifier.sources.datasets.folders import class_folder_samples
from terrain_classifier.sources.datasets.labelme import labelme_sample
from terrain_classifier.sources.datasets.merging import merged
from terrain_classifier.sources.datasets.pairing import masked_samples, photos_and_masks
from terrain_classifier.sources.datasets.sample import Sample
from terrain_classifier.sources.datasets.shapes import Images, reading
from terrain_classifier.sources.datasets.yolo import yolo_samples
from terrain_classifier.sources.photos import find_files, is_outside

ARCHIVES = {".zip", ".tar", ".tgz", ".gz", ".7z", ".rar"}
EXPECTED = "LabelMe or COCO JSON, CVAT's XML, YOLO's text files, masks beside their images, or a folder per class"


class NoLabelsError(InputError):
    """A file or folder is no data set. It may still hold photos."""


def json_samples(location: Path) -> list[Sample]:
    """Read one JSON file, or all below a folder. JSON of other kinds is passed over."""
    samples, coco, images = [], {}, Images(location)
    for path in [location] if location.suffix.lower() == ".json" else find_files(location, {".json"}):
        with reading(path, "LabelMe or COCO JSON"):
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "shapes" in content:
                samples.append(labelme_sample(path, content, images))
            elif isinstance(content, dict) and {"annotations", "images"} <= content.keys():
                coco[path] = content
    return samples + coco_samples(coco, images)


def contents(folder: Path) -> str:
    """Say what kinds of file a folder holds, and where."""
    paths = find_files(folder, None)
    examples = {path.suffix.lower(): path.relative_to(folder) for path in reversed(paths)}
    kinds = Counter(path.suffix.lower() for path in paths).most_common(5)
    return ", ".join(f"{count} like {examples[suffix]}" for suffix, count in kinds) or "no files"


def _unread_labels(folder: Path) -> Path | None:
    """Return a file which shows that the folder is an export, and so that its folders are not classes."""
    photos = {path.with_suffix("") for path in find_files(folder)}
    for path in find_files(folder, {".xml", ".json", ".txt"}):
        is_beside_photo = path.suffix.lower() == ".xml" and path.with_suffix("") in photos
        is_in_annotations = "annotations" in map(str.lower, path.relative_to(folder).parts)
        if is_beside_photo or is_in_annotations or path.name == "label_colors.txt":
            return path
    return None


def open_dataset(location: Path, excluded: Collection[Path] = ()) -> list[Sample]:
    """List the labelled images outside the `excluded` folders, in every format that is there."""
    if not location.exists():
        raise InputError(f"{location} does not exist")
    if location.is_file() and location.suffix.lower() in ARCHIVES:
        raise InputError(f"{location} is an archive; unpack it, and give the folder")

    def kept(samples: list[Sample]) -> list[Sample]:
        return [sample for sample in samples if is_outside(sample.image, excluded)]

    samples: list[Sample] = []
    for reader in (json_samples, cvat_samples, yolo_samples):
        samples = merged(samples, kept(reader(location)))
    if samples := merged(samples, kept(masked_samples(location, has_other_labels=bool(samples)))):
        return samples
    if unread := _unread_labels(location):
        raise InputError(f"no labels can be read from {unread}. Found {contents(location)}. Expected {EXPECTED}")
    if samples := kept(class_folder_samples(location)):
        return samples
    found = f"Found {contents(location)}. " if location.is_dir() else ""
    raise NoLabelsError(f"{location} holds no labelled images. {found}Expected {EXPECTED}")


def unlabelled_photos(location: Path, labelled: Iterable[Sample], excluded: Collection[Path] = ()) -> list[Path]:
    """List a data set's other photos, outside the `excluded` folders. Masks and previews are not photos."""
    taken = {sample.image.resolve() for sample in labelled}
    return [
        path for path in photos_and_masks(location)[0] if path.resolve() not in taken and is_outside(path, excluded)
    ]
