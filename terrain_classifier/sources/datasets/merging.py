"""Labels in several formats below one folder, with each image counted once."""

import os
from collections import Counter, defaultdict

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.features.frame import shrink
from terrain_classifier.sources.datasets.sample import Sample

THUMBNAIL = 16  # pixels
RECODING_ERROR = 2  # grey levels by which a thumbnail may change on average when its photo is saved again


def _name(sample: Sample) -> str:
    """LabelMe converts a.json to a/img.png or a_json/img.png."""
    return sample.image.parent.name.removesuffix("_json") if sample.image.stem == "img" else sample.image.stem


def _is_same_photo(first: Sample, second: Sample) -> bool:
    if os.path.samefile(first.image, second.image):
        return True
    one, other = (shrink(sample.photo(THUMBNAIL), THUMBNAIL, THUMBNAIL).astype(int) for sample in (first, second))
    return bool(np.abs(one - other).mean() <= RECODING_ERROR)


def merged(earlier: list[Sample], later: list[Sample]) -> list[Sample]:
    """Add the samples of one more format, without those that are converted copies of the earlier ones."""
    for image, count in Counter(os.path.normpath(sample.image) for sample in later).most_common(1):
        if count > 1:
            raise InputError(f"{image} is labelled more than once; keep only one of the files that name it")
    by_name = defaultdict(list)
    for sample in earlier:
        by_name[_name(sample)].append(sample)
    return earlier + [new for new in later if not any(_is_same_photo(old, new) for old in by_name[_name(new)])]
