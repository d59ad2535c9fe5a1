"""COCO JSON, as CVAT and Roboflow export it."""

import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.datasets.shapes import Canvas, Images, pixels, reading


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


def _draw(path: Path, image: dict[str, Any], shapes: list[dict[str, Any]], names: dict[int, str]) -> Annotation:
    with reading(path, "COCO JSON"):
        canvas = Canvas(image["width"], image["height"])
        # COCO has no drawing order, so small things go on top of large ones.
        for shape in sorted(shapes, key=lambda shape: -float(shape.get("area") or 0)):
            label, outline = names[shape["category_id"]], shape.get("segmentation")
            if isinstance(outline, dict):
                canvas.mask(label, _decode(outline, list(canvas.size[::-1]), image["file_name"]))
            elif outline:
                for polygon in outline:
                    canvas.polygon(label, polygon)
            else:
                corner, size = pixels(shape["bbox"])
                canvas.box(label, [corner, corner + size - 1])
        return canvas.annotation()


def coco_samples(path: Path, content: dict[str, Any], images: Images) -> list[Sample]:
    names = {category["id"]: str(category["name"]) for category in content.get("categories", [])}
    shapes = defaultdict(list)
    for shape in content["annotations"]:
        if "segmentation" in shape or "bbox" in shape:  # CVAT also writes files of captions and of tags
            shapes[shape["image_id"]].append(shape)
    return [
        Sample(images.find(image["file_name"], path), partial(_draw, path, image, shapes[image["id"]], names))
        for image in content["images"]
        if shapes[image["id"]]
    ]
