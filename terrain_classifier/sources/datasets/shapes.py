"""What the formats of drawn labels share: a canvas for their shapes, and finding the images that they name."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
from PIL.Image import DecompressionBombError

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import check_image_size
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation
from terrain_classifier.sources.photos import find_files, name_key

FAR = 10**6  # pixels; a point beyond this is damage
LINE_WIDTH = 10  # pixels, as LabelMe's own converter draws lines and points
DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, SyntaxError, cv2.error


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (*DAMAGE, DecompressionBombError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not valid {kind}: {cause}") from error


def pixels(coordinates: Any) -> Array:
    """Return points × 2 whole numbers."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not (np.abs(points) < FAR).all():
        raise InputError("a shape has a point that is no number, or is far outside the image")
    return points.round().astype(np.int32)


class Canvas:
    """Each shape is drawn over those before it."""

    def __init__(self, width: float | str, height: float | str) -> None:
        self.size = round(float(width)), round(float(height))
        check_image_size(*self.size)
        self._values = np.zeros(self.size[::-1], np.uint16)
        self._names: list[str | None] = [None]

    def annotation(self, is_guess: bool = False) -> Annotation:
        return Annotation(self._values, self._names, is_guess)

    def polygon(self, label: str, points: Any) -> None:
        if len(corners := pixels(points)):
            cv2.fillPoly(self._values, [corners], self._value(label))

    def box(self, label: str, corners: Any) -> None:
        low, high = pixels(corners).min(axis=0), pixels(corners).max(axis=0)
        cv2.rectangle(self._values, low.tolist(), high.tolist(), self._value(label), cv2.FILLED)

    def turned_box(self, label: str, low: Array, high: Array, degrees: float) -> None:
        """Draw a box that is turned clockwise about its centre, as CVAT's may be."""
        self.polygon(label, cv2.boxPoints((((low + high) / 2).tolist(), (high - low).tolist(), degrees)))

    def ellipse(self, label: str, centre: Any, radii: Any, degrees: float = 0) -> None:
        middle, axes = pixels([centre, radii]).tolist()
        cv2.ellipse(self._values, middle, axes, degrees, 0, 360, self._value(label), cv2.FILLED)

    def line(self, label: str, points: Any) -> None:
        corners = pixels(points)
        cv2.polylines(self._values, [np.vstack([corners, corners[-1]])], False, self._value(label), LINE_WIDTH)

    def mask(self, label: str, covered: Array, left: int = 0, top: int = 0) -> None:
        window = self._values[max(top, 0) :, max(left, 0) :]
        covered = covered[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
        window[: covered.shape[0], : covered.shape[1]][covered > 0] = self._value(label)

    def _value(self, label: str) -> int:
        if label not in self._names:
            self._names.append(label)
        return self._names.index(label)


def nearest_to(path: Path, others: list[Path]) -> list[Path]:
    """Return those of the other files that share the most folders with this one."""
    shared = [len(Path(os.path.commonpath([path, other])).parts) for other in others]
    return [other for other, count in zip(others, shared, strict=True) if count == max(shared)]


class Images:
    """Finds the image that a document names. Exports move images, and Windows writes backslashes."""

    def __init__(self, location: Path) -> None:
        self._folder = location
        if location.is_file():
            self._folder = location.parents[1] if location.parent.name == "annotations" else location.parent

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for photo in find_files(self._folder):
            by_stem[name_key(photo.stem)].append(photo)
        return by_stem

    def beside(self, written: str, document: Path) -> Path | None:
        """Return the image with the document's name, or else the one at the written path, which renaming outdates."""
        path = document.parent.joinpath(*PureWindowsPath(written).parts)
        if path.stem == document.stem and path.is_file():
            return path
        namesakes = [
            other for other in self._by_stem.get(name_key(document.stem), []) if other.parent == document.parent
        ]
        return next(
            filter(Path.is_file, [*sorted(namesakes, key=lambda other: other.suffix != path.suffix), path]), None
        )

    def find(self, written: str, document: Path, split: str = "") -> Path:
        name = PureWindowsPath(written)
        if (path := document.parent.joinpath(*name.parts)).is_file():
            return path
        found = self._by_stem.get(name_key(name.stem)) or self._by_stem.get(name_key(name.name)) or []
        found = nearest_to(document, found)  # exports side by side often have the same names
        for fits in (
            lambda path: path.name == name.name,
            lambda path: path.parts[-len(name.parts) :] == name.parts,
            lambda path: (split or document.stem.partition("_")[2]) in path.parts[-len(name.parts) - 1 : -1],
            lambda path: any((split or document.stem).endswith(part) for part in path.parts[:-1]),
        ):
            found = list(filter(fits, found)) or found
        if not found:
            raise InputError(f"there is no image '{written}' below {self._folder}; export the labels with their images")
        if len(found) > 1:
            raise InputError(f"several images match '{written}': {found[0]} and {found[1]}")
        return found[0]
