"""COCO JSON, as CVAT and Roboflow export it."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as run_lengths

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.datasets.shapes import Canvas, Images, pixels, reading

KIND = "COCO JSON"


def _decode(outline: dict[str, Any], size: list[int], name: str) -> Array:
    runs = {"size": size, "counts": outline["counts"]}
    if not isinstance(runs["counts"], str):
        runs = run_lengths.frPyObjects(runs, *size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # NumPy 2's, about the library's array wrapper
        covered = run_lengths.decode(runs)
    # Runs that end early leave the rest of the library's buffer unwritten.
    if outline.get("size", size) != size or np.count_nonzero(covered) != run_lengths.area(runs):
        raise InputError(f"a mask of {name} does not have the image's size")
    return covered


class _Shape(NamedTuple):
    document: Path
    image: dict[str, Any]
    label: str
    area: float
    entry: dict[str, Any]


def _draw_shape(canvas: Canvas, shape: _Shape) -> None:
    if isinstance(outline := shape.entry.get("segmentation"), dict):
        canvas.mask(shape.label, _decode(outline, list(canvas.size[::-1]), shape.image["file_name"]))
    elif outline:
        for polygon in outline:
            canvas.polygon(shape.label, polygon)
    else:
        corner, size = pixels(shape.entry["bbox"])
        degrees = float((shape.entry.get("attributes") or {}).get("rotation", 0))
        canvas.turned_box(shape.label, corner, corner + size - 1, degrees)


def _draw(shapes: list[_Shape]) -> Annotation:
    with reading(shapes[0].document, KIND):
        canvas = Canvas(shapes[0].image["width"], shapes[0].image["height"])
    # COCO has no drawing order, so small things go on top of large ones.
    for shape in sorted(shapes, key=lambda shape: -shape.area):
        with reading(shape.document, KIND):
            _draw_shape(canvas, shape)
    return canvas.annotation()


def _shapes(path: Path, content: dict[str, Any]) -> Iterator[list[_Shape]]:
    """Yield the shapes of each image that has any."""
    names = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    entries = defaultdict(list)
    for entry in content["annotations"]:
        if "segmentation" in entry or "bbox" in entry:  # CVAT also writes files of captions and of tags
            entries[entry["image_id"]].append(entry)
    for image in content["images"]:
        if own := entries[image["id"]]:
            yield [_Shape(path, image, names[e["category_id"]], float(e.get("area") or 0), e) for e in own]


def coco_samples(documents: dict[Path, dict[str, Any]], images: Images) -> list[Sample]:
    """The files of one folder may each hold some of an image's shapes, as those for things and for stuff do."""
    by_image = defaultdict(list)
    for path, content in documents.items():
        with reading(path, KIND):
            for shapes in _shapes(path, content):
                by_image[images.find(shapes[0].image["file_name"], path), path.parent].extend(shapes)
    return [Sample(image, partial(_draw, shapes)) for (image, _), shapes in by_image.items()]
