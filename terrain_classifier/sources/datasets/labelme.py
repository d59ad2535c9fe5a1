"""LabelMe's JSON files, one for each image."""

import base64
import hashlib
import io
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.datasets.shapes import Canvas, Images, pixels, reading
from terrain_classifier.sources.photos import decode_photo, photo_size

KIND = "LabelMe JSON"
GUESS = "modelLabelled"  # a digest of the shapes as a model drew them; LabelMe keeps keys that it does not know


def _digest(shapes: Sequence[dict[str, Any]]) -> str:
    content = [(shape["label"], pixels(shape["points"]).tolist()) for shape in shapes]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def guess_document(image: str, size: tuple[int, int], polygons: Sequence[tuple[str, Array]]) -> bytes:
    """Return a LabelMe file with a model's polygons, which can later be told from a corrected one."""
    shapes = [
        {"label": label, "points": points.tolist(), "group_id": None, "shape_type": "polygon", "flags": {}}
        for label, points in polygons
    ]
    picture = {"imagePath": image, "imageData": None, "imageHeight": size[1], "imageWidth": size[0]}
    content: dict[str, Any] = {"version": "5.4.1", "flags": {}, "shapes": shapes, **picture, GUESS: _digest(shapes)}
    return json.dumps(content, indent=1).encode()


def _draw_shape(canvas: Canvas, shape: dict[str, Any]) -> None:
    label, points, kind = str(shape["label"]), np.array(shape["points"], float), shape.get("shape_type") or "polygon"
    if kind in ("polygon", "oriented_rectangle"):
        canvas.polygon(label, points)
    elif kind == "rectangle":
        canvas.box(label, points)
    elif kind == "circle":
        canvas.ellipse(label, points[0], [np.hypot(*(points[1] - points[0]))] * 2)
    elif kind in ("line", "linestrip", "point"):
        canvas.line(label, points)
    elif kind == "mask":
        covered = np.asarray(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L"))
        canvas.mask(label, covered, *pixels(np.trunc(points)).min(axis=0))
    else:
        raise InputError(f"'{label}' is a {kind}; draw polygons, rectangles, circles or masks")


def _draw(path: Path, size: tuple[int, int]) -> Annotation:
    with reading(path, KIND):
        content, canvas = json.loads(path.read_bytes()), Canvas(*size)
        for shape in content["shapes"]:
            _draw_shape(canvas, shape)
        return canvas.annotation(GUESS in content and content[GUESS] == _digest(content["shapes"]))


def _embedded(path: Path) -> Array:
    with reading(path, KIND):
        return decode_photo(base64.b64decode(json.loads(path.read_bytes())["imageData"]))


def labelme_sample(path: Path, content: dict[str, Any], images: Images) -> Sample:
    image, embedded = images.beside(content.get("imagePath") or "", path), None
    if image is None and content.get("imageData"):
        image, embedded = path, partial(_embedded, path)
    image = image or images.find(content["imagePath"], path)
    size = content.get("imageWidth", 0), content.get("imageHeight", 0)
    if not all(size):  # early releases wrote none
        size = embedded().shape[1::-1] if embedded else photo_size(image)
    return Sample(image, partial(_draw, path, size), embedded)
