"""YOLO's text files of polygons or boxes, as Ultralytics, Roboflow and CVAT export them."""

import os
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.legends import Legend, Legends
from terrain_classifier.sources.datasets.sample import Annotation, Named, Sample
from terrain_classifier.sources.datasets.shapes import Canvas, pixels, reading
from terrain_classifier.sources.photos import find_files, photo_size

BOX_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
FARTHEST = 1.5  # image sizes; a larger number is in pixels


def _outline(numbers: list[float]) -> Array:
    """A box is a centre and a size. A last number that has no partner is a detector's confidence."""
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))
    if len(points) < 2 or not (np.abs(points) <= FARTHEST).all():
        raise ValueError("it needs a class's number, then a polygon or a box in shares of the image's size")
    return points[0] + BOX_CORNERS * points[1] if len(points) == 2 else points


def _draw(path: Path, image: Path, legend: Legend | None) -> Annotation:
    canvas, shapes = Canvas(*(size := photo_size(image))), []
    with reading(path, "YOLO text"):
        for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
            try:
                if numbers := [float(word) for word in line.split()]:
                    shapes.append((f"{numbers[0]:g}", pixels(_outline(numbers[1:]) * size)))
            except ValueError as error:
                raise InputError(f"line {number}: {error}") from None
        # The lines have no drawing order, so small things go on top of large ones.
        for code, points in sorted(shapes, key=lambda shape: -cv2.contourArea(shape[1])):
            if label := legend.name(code) if legend else Named.of(code, code):
                canvas.polygon(label, points)
    return canvas.annotation()


def _text_file(image: Path) -> Path | None:
    return next(filter(Path.is_file, map(image.with_suffix, (".txt", ".TXT"))), None)


def _in_labels_folder(image: Path) -> Path | None:
    """The path's `images` becomes `labels`. Of several, Ultralytics changes the last and CVAT the first."""
    path = Path(os.path.abspath(image))
    folders = [folder for folder in path.parents if folder.name.lower() == "images"]
    places = (f.with_name(name) / path.relative_to(f) for f in folders for name in ("labels", "Labels", "LABELS"))
    return next(filter(None, map(_text_file, places)), None)


def yolo_samples(location: Path) -> list[Sample]:
    """Read a folder, or the data set that a data.yaml describes."""
    samples, legends = [], Legends(location)
    for image in find_files(legends.folder):
        beside = _text_file(image)
        # A text file beside a photo may be a note, so it counts only in a data set that names its classes.
        path = _in_labels_folder(image) or (beside if beside and legends.of(beside) else None)
        if path and path.stat().st_size:
            samples.append(Sample(image, partial(_draw, path, image, legends.of(path))))
    return samples
