"""What every data set format is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from terrain_classifier.arrays import Array


@dataclass(frozen=True)
class Annotation:
    """Labels in the data set's own terms: pixel (y, x) is `names[values[y, x]]`.

    `values` spans the image at any resolution; a whole-image label is 1 × 1. A name of None is unlabelled.
    """

    values: Array
    names: list[str | None]


@dataclass(frozen=True)
class Sample:
    """One labelled image. Nothing is decoded until it is asked for."""

    image: Path
    annotate: Callable[[], Annotation]
