"""A frame's labels as polygons that are few and simple enough to correct by hand."""

from collections.abc import Iterator

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import UNKNOWN
from terrain_classifier.methods.classifier import Result

NO_LABEL = "__ignore__"  # LabelMe's name for it
FINE = 8  # pixels a patch, at which outlines are traced
LEAST_AREA = 3  # patches
TOLERANCE = 0.3  # patches, by which a polygon may miss its region's edge


def _smooth(labels: Array) -> Array:
    """Return the labels at `FINE` pixels a patch, with their staircase edges rounded."""
    present = np.unique(labels)
    shares = [cv2.resize((labels == label).astype(np.float32), None, fx=FINE, fy=FINE) for label in present]
    return present[np.argmax([cv2.blur(share, (FINE + 1, FINE + 1)) for share in shares], axis=0)]


def _regions(labels: Array) -> Iterator[tuple[float, int, Array]]:
    """Yield the area, label and outer edge of each region, also of one in a hole of another."""
    for label in np.unique(labels).tolist():
        edges, tree = cv2.findContours((labels == label).astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        for edge, (*_, parent) in zip(edges, tree[0], strict=True):
            if parent < 0 and (area := cv2.contourArea(edge)) >= LEAST_AREA * FINE**2:
                yield area, label, cv2.approxPolyDP(edge, TOLERANCE * FINE, True)


def outlines(result: Result, width: int, height: int) -> list[tuple[str, Array]]:
    """Return a class and points × 2 pixels for each region. A region comes after any that surrounds it.

    Unknown ground gets a polygon only where it makes a hole in another.
    """
    labels = _smooth(result.labels)
    scale = np.subtract((width, height), 1) / np.subtract(labels.shape[::-1], 1)
    covered, polygons = np.zeros_like(labels), []
    for _, label, edge in sorted(_regions(labels), key=lambda region: -region[0]):
        inside = cv2.fillPoly(np.zeros_like(labels), [edge], 1) > 0
        if len(edge) > 2 and (label != UNKNOWN or covered[inside].mean() > 0.5):
            polygons.append((NO_LABEL if label == UNKNOWN else result.classes[label], (edge[:, 0] * scale).round()))
            covered[inside] = label != UNKNOWN
    return polygons
