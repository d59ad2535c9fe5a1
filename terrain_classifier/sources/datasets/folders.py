"""A folder for each class."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import dropwhile
from pathlib import Path

import numpy as np

from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.datasets.legends import PART, SPLIT
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.photos import find_files


def _is_layout(name: str) -> bool:
    return bool(SPLIT.fullmatch(name) or PART.fullmatch(name))


def _unwrapped(folder: Path, paths: list[Path]) -> Path:
    """An archive is often unpacked into a folder of its own name, with train/grass/ and the rest inside that."""
    if not paths:
        return folder
    shared = Path(os.path.commonpath([path.parent for path in paths]))
    below = [path.relative_to(shared).parts[:-1] for path in paths]
    is_in_split = SPLIT.fullmatch(shared.name) and all(below)
    return shared if is_in_split or all(len(parts) > 1 and SPLIT.fullmatch(parts[0]) for parts in below) else folder


def class_folder_samples(folder: Path) -> list[Sample]:
    """Label each image as a whole with the first folder that it is in, other than the likes of train/ and images/."""
    paths = find_files(folder)
    root = _unwrapped(folder, paths)
    return [
        Sample(path, partial(Annotation, np.zeros((1, 1), np.uint8), [name]))
        for path in paths
        if (name := next(dropwhile(_is_layout, path.relative_to(root).parts[:-1]), None))
    ]


def without_classless_folders(samples: Sequence[Sample], labels: LabelMap) -> list[Sample]:
    """Leave out the photos whose only label is a folder that names no class, such as the day they were taken."""
    if samples[0].annotate().values.size > 1:
        return list(samples)
    return [sample for sample in samples if labels.knows(sample.annotate().names[0])]
