"""The frames most worth labelling, each with the model's guess as a LabelMe file."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import write_file
from terrain_classifier.errors import InputError
from terrain_classifier.evaluation.destination import is_from, note_source
from terrain_classifier.evaluation.outlines import outlines
from terrain_classifier.methods.classifier import Result
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.datasets.labelme import guess_document

FOLDER = "to_label"


class _Candidate(NamedTuple):
    doubt: float
    name: str
    result: Result
    read: Callable[[], Array]  # the image at its full size


class Export:
    """Keeps the frame that the model doubts most from each stretch of a run, so that the choice is also varied."""

    def __init__(self, folder: Path, source: str, count: int, expected: int) -> None:
        """`source` tells this input from any other, and `expected` is about how many frames will be offered."""
        if any(folder.glob("[!.]*")) and not is_from(folder, source):
            raise InputError(f"{folder} holds frames of another input or camera; move it, or choose another --out")
        self.folder, self._source, self._count, self._expected = folder, source, count, max(expected, 1)
        self._offered = 0
        self._by_stretch: dict[int, _Candidate] = {}

    def offer(self, name: str, result: Result, read: Callable[[], Array]) -> None:
        lower = result.confidence[len(result.confidence) // 2 :]
        doubt = float(np.mean((1 - lower) * (lower > 0)))  # a blind view teaches nothing
        stretch = min(self._offered * self._count // self._expected, self._count - 1)
        if doubt > self._by_stretch.get(stretch, (-math.inf,))[0]:
            self._by_stretch[stretch] = _Candidate(doubt, name, result, read)
        self._offered += 1

    def write(self) -> tuple[int, int]:
        """Return how many frames were written, and how many were there already. Those may be corrected, and stay."""
        note_source(self.folder, self._source)
        written, stems = 0, set()
        for _, name, result, read in self._by_stretch.values():
            stem = name.replace("/", "_")
            while stem.casefold() in stems:
                stem += "_"
            stems.add(stem.casefold())
            image, document = self.folder / f"{stem}.jpg", self.folder / f"{stem}.json"
            if image.exists() and document.exists():
                continue
            rgb, written = read(), written + 1
            if not image.exists():
                write_file(image, encode_picture(rgb, ".jpg"))
            if not document.exists():
                size = rgb.shape[1], rgb.shape[0]
                write_file(document, guess_document(image.name, size, outlines(result, *size)))
        return written, len(stems) - written
