"""A folder for each class."""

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


def class_folder_samples(folder: Path) -> list[Sample]:
    """Label each image as a whole with the first folder that it is in, other than the likes of train/ and images/."""
    return [
        Sample(path, partial(Annotation, np.zeros((1, 1), np.uint8), [name]))
        for path in find_files(folder)
        if (name := next(dropwhile(_is_layout, path.relative_to(folder).parts[:-1]), None))
    ]


def without_classless_folders(samples: Sequence[Sample], labels: LabelMap) -> list[Sample]:
    """Leave out the photos whose only label is a folder that names no class, such as the day they were taken."""
    if samples[0].annotate().values.size > 1:
        return list(samples)
    return [sample for sample in samples if labels.knows(sample.annotate().names[0])]
