"""Scores against labels that may each allow several classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.limits import UNKNOWN

CONFIDENCE_BINS = 10


def _shares(odds: Array) -> Array:
    return odds / np.einsum("...i->...", odds)[..., None]  # several times faster than `sum` over a short axis


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return _shares(odds)


def tempered(probabilities: Array, temperature: float) -> Array:
    """Soften probabilities (above 1) or sharpen them (below 1). Their order stays."""
    odds = np.exp(np.log(probabilities + np.float32(1e-4)) / np.float32(temperature))
    return _shares(odds)


class Scores:
    """Counts pixels by their category (the set of classes that the truth allows), label and confidence."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._counts: dict[tuple[int, ...], Array] = {}  # by category, pixels for each label
        self._bins = np.zeros((3, CONFIDENCE_BINS))  # pixels, their summed confidence, and those that were right

    def add(self, labels: Array, confidence: Array, sets: Array, pixels: Array) -> float | None:
        """Count a frame, where `pixels[s, p]` pixels of patch p allow the classes `sets[s]`.

        Return the share that is wrong, or None if nothing is labelled.
        """
        labels, confidence = labels.ravel(), confidence.ravel()
        pixels = pixels * sets.any(axis=1, keepdims=True)
        for members, row in zip(sets, pixels, strict=True):
            if row.any():
                category = tuple(np.flatnonzero(members).tolist())
                self._counts[category] = self._counts.get(category, 0) + np.bincount(labels, row, UNKNOWN + 1)

        answered = labels != UNKNOWN
        right = (sets[:, np.where(answered, labels, 0)] * pixels).sum(axis=0) * answered
        total = pixels.sum(axis=0) * answered
        bins = np.minimum((confidence * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
        self._bins += [np.bincount(bins, weights, CONFIDENCE_BINS) for weights in (total, total * confidence, right)]
        return float(1 - right.sum() / pixels.sum()) if pixels.any() else None

    def summary(self) -> dict[str, Any] | None:
        """Return the figures, in percent, or None if nothing was labelled.

        A wrong label counts against the truth's category, and against the smallest category that holds it.
        Unknown is wrong.
        """
        if not self._counts:
            return None
        categories = sorted(self._counts)
        counts = np.array([self._counts[category] for category in categories])
        member = np.array([np.isin(np.arange(UNKNOWN + 1), category) for category in categories])
        hits = (counts * member).sum(axis=1)
        smallest = np.where(member, member.sum(axis=1, keepdims=True), np.inf).argmin(axis=0)
        intruders = np.bincount(smallest, (counts * ~member).sum(axis=0) * member.any(axis=0), len(categories))
        iou = 100 * hits / (counts.sum(axis=1) + intruders)
        names = [" or ".join(self.classes[index] for index in category) for category in categories]
        pixels, confidence, right = self._bins
        filled = pixels > 0
        return {
            "accuracy": float(100 * hits.sum() / counts.sum()),
            "miou": float(iou.mean()),
            "iou": dict(zip(names, iou.tolist(), strict=True)),
            "unknown": float(100 * counts[:, UNKNOWN].sum() / counts.sum()),
            "calibration_error": float(100 * np.abs(confidence - right).sum() / max(pixels.sum(), 1)),
            "calibration": {
                "confidence": (100 * confidence[filled] / pixels[filled]).tolist(),
                "accuracy": (100 * right[filled] / pixels[filled]).tolist(),
                "pixels": pixels[filled].tolist(),
            },
            "confusion": {
                "truth": names,
                "predicted": [*self.classes, UNKNOWN_NAME],
                "pixels": counts[:, [*range(len(self.classes)), UNKNOWN]].astype(int).tolist(),
            },
        }
