"""What every data set format is read into."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sources.photos import read_photo

LEAST_FRAME = 416  # pixels along the longer side
SWATCH = 64  # pixels of the working frame that a swatch stands for: one window, as in the papers


class Named(str):
    """A label's name from a data set's class-name file. `code` is the index or colour that it stands for there."""

    code: str

    @classmethod
    def of(cls, name: str, code: str) -> "Named":
        label = cls(name)
        label.code = code
        return label


@dataclass(frozen=True)
class Annotation:
    """Labels in the data set's own terms: pixel (y, x) is `names[values[y, x]]`.

    `values` spans the image at any resolution; a whole-image label is 1 × 1. A name of None is unlabelled.
    """

    values: Array
    names: list[str | None]
    is_guess: bool = False  # model-labelled by `evaluate --export`, and not corrected since


def is_swatch(rgb: Array, labels: Array) -> bool:
    """Whether an image is a small crop of one material, and not a camera's whole view."""
    return labels.size == 1 and max(rgb.shape[:2]) < LEAST_FRAME


@dataclass(frozen=True)
class Sample:
    """One labelled image. Nothing is decoded until it is asked for."""

    image: Path
    annotate: Callable[[], Annotation]
    embedded: Callable[[], Array] | None = None  # reads the image, where `image` is a document that holds it

    def photo(self, enough: float = math.inf) -> Array:
        return self.embedded() if self.embedded else read_photo(self.image, enough)

    def read(self, enough: float = math.inf) -> tuple[Array, Annotation]:
        """A large image may come smaller, as `decode_photo` says."""
        rgb, annotation = self.photo(enough), self.annotate()
        (height, width), (rows, columns) = rgb.shape[:2], annotation.values.shape
        if rows * columns > 1 and abs(columns * height / (rows * width) - 1) > 0.05:
            height, width = self.photo().shape[:2]
            raise InputError(f"{self.image} is {width}x{height}, but its labels are {columns}x{rows}")
        return rgb, annotation
