"""Examples of what users labelled and robots drove over, kept in a model so that a later teacher cannot undo them."""

from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import ModelError
from terrain_classifier.methods.model import Model, pack

EXAMPLES = "examples.npz"
MOST_VALUES = 500_000


class Examples(NamedTuple):
    features: Array
    labels: Array
    images: Array  # a number for the image that each is from


def read_examples(model: Model, width: int) -> Examples:
    if EXAMPLES not in model.parts:
        return Examples(np.zeros((0, width), np.float32), np.zeros(0, int), np.zeros(0, int))
    arrays = model.arrays(EXAMPLES)
    try:
        return Examples(arrays["features"].astype(np.float32), arrays["labels"], arrays["images"])
    except KeyError as error:
        raise ModelError(f"{EXAMPLES} lacks {error}") from error


def with_examples(model: Model, earlier: Examples, new: Examples) -> Model:
    """Keep an even sample of both."""
    both = earlier, new._replace(images=new.images + earlier.images.max(initial=-1) + 1)
    thinned = ([column[:: part.features.size // MOST_VALUES + 1] for column in part] for part in both)
    features, labels, images = map(np.concatenate, zip(*thinned, strict=True))
    if not len(features):
        return model
    return model.changed({EXAMPLES: pack(features=features.astype(np.float16), labels=labels, images=images)})
