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
from terrain_classifier.sources.datasets.masks import masked_samples, photos_and_masks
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
    samples, images = [], Images(location)
    for path in [location] if location.suffix.lower() == ".json" else find_files(location, {".json"}):
        with reading(path, "LabelMe or COCO JSON"):
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "shapes" in content:
                samples.append(labelme_sample(path, content, images))
            elif isinstance(content, dict) and {"annotations", "images"} <= content.keys():
                samples += coco_samples(path, content, images)
    return samples


READERS = (json_samples, cvat_samples, yolo_samples, masked_samples, class_folder_samples)


def contents(folder: Path) -> str:
    """Say what kinds of file a folder holds, and where."""
    paths = find_files(folder, None)
    examples = {path.suffix.lower(): path.relative_to(folder) for path in reversed(paths)}
    kinds = Counter(path.suffix.lower() for path in paths).most_common(5)
    return ", ".join(f"{count} like {examples[suffix]}" for suffix, count in kinds) or "no files"


def open_dataset(location: Path, excluded: Collection[Path] = ()) -> list[Sample]:
    """List the labelled images outside the `excluded` folders, by the first reader that finds any."""
    if not location.exists():
        raise InputError(f"{location} does not exist")
    if location.is_file() and location.suffix.lower() in ARCHIVES:
        raise InputError(f"{location} is an archive; unpack it, and give the folder")
    for reader in READERS:
        if samples := [sample for sample in reader(location) if is_outside(sample.image, excluded)]:
            return samples
    found = f"Found {contents(location)}. " if location.is_dir() else ""
    raise NoLabelsError(f"{location} holds no labelled images. {found}Expected {EXPECTED}")


def unlabelled_photos(location: Path, labelled: Iterable[Sample], excluded: Collection[Path] = ()) -> list[Path]:
    """List a data set's other photos, outside the `excluded` folders. Masks and previews are not photos."""
    taken = {sample.image.resolve() for sample in labelled}
    return [
        path for path in photos_and_masks(location)[0] if path.resolve() not in taken and is_outside(path, excluded)
    ]
