"""LabelMe polygons, and COCO JSON as CVAT and Roboflow export it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import check_image_size
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.photos import find_files

FAR = 10**6  # pixels; a point beyond this is damage


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, cv2.error) as error:
        raise InputError(f"{path} is not valid LabelMe or COCO JSON: {error!r}") from error


def _canvas(width: int, height: int) -> Array:
    check_image_size(width, height)
    return np.zeros((height, width), np.uint16)


def _points(coordinates: Any) -> Array:
    points = np.array(coordinates, float).reshape(-1, 2)
    if not (np.abs(points) < FAR).all():
        raise InputError("a shape has a point far outside the image")
    return points.round().astype(np.int32)


def _draw_labelme(path: Path) -> Annotation:
    with _reading(path):
        content = json.loads(path.read_bytes())
        canvas = _canvas(content["imageWidth"], content["imageHeight"])
        for value, shape in enumerate(content["shapes"], 1):
            points, kind = _points(shape["points"]), shape.get("shape_type") or "polygon"
            if kind == "rectangle":
                cv2.rectangle(canvas, points.min(axis=0).tolist(), points.max(axis=0).tolist(), value, cv2.FILLED)
            elif kind == "circle":
                cv2.circle(canvas, points[0].tolist(), round(np.hypot(*(points[1] - points[0]))), value, cv2.FILLED)
            elif kind in ("polygon", "oriented_rectangle"):
                cv2.fillPoly(canvas, [points], value)
            else:
                raise InputError(f"'{shape['label']}' is a {kind}; draw polygons, rectangles or circles")
        return Annotation(canvas, [None, *(str(shape["label"]) for shape in content["shapes"])])


def _run_lengths(counts: str | list[int]) -> list[int]:
    """Expand COCO's text form: 5 bits a character, each run after the third as a change from two before."""
    if not isinstance(counts, str):
        return counts
    runs: list[int] = []
    value = shift = 0
    for character in counts:
        bits = ord(character) - 48
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value -= (1 << shift) if bits & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _draw_coco(path: Path, image: dict[str, Any], shapes: list[dict[str, Any]], names: dict[int, str]) -> Annotation:
    with _reading(path):
        canvas = _canvas(image["width"], image["height"])
        # COCO has no drawing order, so small things go on top of large ones.
        shapes = sorted(shapes, key=lambda shape: -(shape.get("area") or 0))
        for value, shape in enumerate(shapes, 1):
            outline = shape.get("segmentation")
            if isinstance(outline, dict):
                runs = _run_lengths(outline["counts"])
                if sum(runs) != canvas.size or min(runs) < 0:
                    raise InputError(f"a mask of {image['file_name']} does not have the image's size")
                canvas.T[np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(canvas.T.shape)] = value
            elif outline:
                for polygon in outline:
                    cv2.fillPoly(canvas, [_points(polygon)], value)
            else:
                corner, size = _points(shape["bbox"])
                cv2.rectangle(canvas, corner.tolist(), (corner + size - 1).tolist(), value, cv2.FILLED)
        return Annotation(canvas, [None, *(names[shape["category_id"]] for shape in shapes)])


def _find_image(written: str, document: Path, by_name: dict[str, list[Path]]) -> Path:
    """Find the image that a document names. Exports move images, and Windows writes backslashes."""
    parts = PureWindowsPath(written).parts
    if (beside := document.parent.joinpath(*parts)).is_file():
        return beside
    namesakes = by_name[parts[-1]]
    found = [path for path in namesakes if path.parts[-len(parts) :] == parts] or namesakes
    if len(found) > 1:
        found = [path for path in found if any(document.stem.endswith(part) for part in path.parts[:-1])] or found
    if len(found) != 1:
        raise InputError(f"{len(found)} images match '{written}'")
    return found[0]


def drawn_samples(location: Path) -> list[Sample]:
    """Read one JSON file, or all below a folder. JSON of other kinds is passed over."""
    folder = location
    if location.is_file():
        folder = location.parents[1] if location.parent.name == "annotations" else location.parent
    documents = [location] if location.is_file() else find_files(location, {".json"})
    by_name = defaultdict(list)
    for photo in find_files(folder) if documents else []:
        by_name[photo.name].append(photo)

    samples = []
    for path in documents:
        with _reading(path):
            content = json.loads(path.read_bytes())
            if not isinstance(content, dict):
                continue
            if "shapes" in content:
                samples.append(Sample(_find_image(content["imagePath"], path, by_name), partial(_draw_labelme, path)))
            elif "annotations" in content:
                names = {category["id"]: str(category["name"]) for category in content["categories"]}
                shapes = defaultdict(list)
                for shape in content["annotations"]:
                    shapes[shape["image_id"]].append(shape)
                samples += [
                    Sample(
                        _find_image(image["file_name"], path, by_name),
                        partial(_draw_coco, path, image, shapes[image["id"]], names),
                    )
                    for image in content["images"]
                    if shapes[image["id"]]
                ]
    return samples
