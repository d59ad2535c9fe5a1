"""Data sets as people have them. docs/data.md shows each layout."""

from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.masks import class_folder_samples, masked_samples
from terrain_classifier.sources.datasets.sample import Sample
from terrain_classifier.sources.datasets.shapes import drawn_samples

READERS = (drawn_samples, masked_samples, class_folder_samples)


def open_dataset(location: Path) -> list[Sample]:
    """List the labelled images, by the first reader that finds any."""
    if not location.exists():
        raise InputError(f"{location} does not exist")
    for reader in READERS:
        if samples := reader(location):
            return samples
    raise InputError(
        f"{location} holds no labelled images. Expected LabelMe or COCO JSON, images/ beside labels/, "
        "or a folder per class"
    )
