"""CVAT's own format, annotations.xml, for images and for video."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from terrain_classifier.common.limits import MAX_IMAGE_PIXELS
from terrain_classifier.errors import InputError
from terrain_classifier.sources.datasets.sample import Annotation, Sample
from terrain_classifier.sources.datasets.shapes import Canvas, Images, reading
from terrain_classifier.sources.photos import find_files, photo_size

KIND = "CVAT XML"
DRAWN = "polygon", "box", "ellipse", "mask", "polyline"


def _numbers(shape: Element, *names: str) -> list[float]:
    return [float(number) for name in names for number in shape.attrib[name].replace(";", ",").split(",")]


def _draw_shape(canvas: Canvas, shape: Element) -> None:
    label, degrees = shape.attrib["label"], float(shape.get("rotation", 0))
    if shape.tag == "box":
        low, high = np.reshape(_numbers(shape, "xtl", "ytl", "xbr", "ybr"), (2, 2))
        canvas.turned_box(label, low, high, degrees)
    elif shape.tag == "ellipse":
        canvas.ellipse(label, _numbers(shape, "cx", "cy"), _numbers(shape, "rx", "ry"), degrees)
    elif shape.tag == "mask":
        left, top, width, height, *runs = map(int, _numbers(shape, "left", "top", "width", "height", "rle"))
        if not sum(runs) == width * height <= MAX_IMAGE_PIXELS:
            raise InputError(f"a mask of '{label}' does not have the size that it states")
        canvas.mask(label, (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(height, width), left, top)
    else:
        (canvas.polygon if shape.tag == "polygon" else canvas.line)(label, _numbers(shape, "points"))


def _draw(path: Path, size: tuple[int, int], shapes: list[Element]) -> Annotation:
    with reading(path, KIND):
        canvas = Canvas(*size)
        for shape in sorted(shapes, key=lambda shape: int(shape.get("z_order", 0))):
            _draw_shape(canvas, shape)
        return canvas.annotation()


def _samples(path: Path, root: Element, images: Images) -> list[Sample]:
    samples = []
    for entry in root.findall("image"):
        if shapes := [shape for shape in entry if shape.tag in DRAWN]:
            image = images.find(entry.attrib["name"], path, entry.get("subset", ""))
            samples.append(
                Sample(image, partial(_draw, path, (int(entry.attrib["width"]), int(entry.attrib["height"])), shapes))
            )
    by_frame = defaultdict(list)
    for track in root.findall("track"):
        for shape in (shape for shape in track if shape.tag in DRAWN and shape.get("outside") != "1"):
            shape.set("label", track.attrib["label"])
            by_frame[int(shape.attrib["frame"])].append(shape)
    for number, shapes in sorted(by_frame.items()):
        image = images.find(f"frame_{number:06d}", path)
        samples.append(Sample(image, partial(_draw, path, photo_size(image), shapes)))
    return samples


def _is_cvats(path: Path) -> bool:
    with path.open("rb") as file:
        return path.stem.startswith("annotations") or b"<annotations>" in file.read(200)


def cvat_samples(location: Path) -> list[Sample]:
    """Read one XML file, or all of CVAT's below a folder."""
    documents = filter(_is_cvats, find_files(location, {".xml"}))
    samples = []
    for path in [location] if location.suffix.lower() == ".xml" else documents:
        with reading(path, KIND):
            samples += _samples(path, ElementTree.parse(path).getroot(), Images(path))
    return samples
