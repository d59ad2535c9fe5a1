"""Scoring a model on held-out frames, and making its confidence match its accuracy there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import Scores, tempered
from terrain_classifier.methods.classifier import open_extractor, open_head
from terrain_classifier.methods.model import Model
from terrain_classifier.training.corpus import Frame

TEMPERATURES = np.geomspace(0.4, 5, 41)
HEADLINE = ("accuracy", "miou", "iou", "calibration_error")


class Trial:
    """A model's raw probabilities on some labelled frames."""

    def __init__(self, model: Model, frames: Sequence[Frame], classes: Sequence[str] = ()) -> None:
        """`classes` are those of the frames' labels, if they go beyond the model's."""
        extract, head = open_extractor(model), open_head(model)
        self._classes = classes or [entry.name for entry in model.manifest.classes if not entry.described]
        self._outcomes = [(frame, head(extract(frame.working(model.manifest.columns)))) for frame in frames]

    def temperature(self) -> float:
        """Return the temperature at which the top probability best predicts a right label. Sources weigh equally."""
        losses = np.zeros(len(TEMPERATURES))
        for source in {frame.source for frame, _ in self._outcomes}:
            own = [(p, frame.truth.allowed(*p.shape[:2])) for frame, p in self._outcomes if frame.source == source]
            probabilities, allowed = (
                np.concatenate([pair[n][pair[1].any(axis=2)][::3] for pair in own]) for n in (0, 1)
            )
            if len(allowed):
                right = allowed[np.arange(len(allowed)), probabilities.argmax(axis=1)]
                losses += [np.mean((tempered(probabilities, t).max(axis=1) - right) ** 2) for t in TEMPERATURES]
        return round(float(TEMPERATURES[losses.argmin()]), 3) if losses.any() else 1

    def scores(self, temperature: float, source: str | None = None) -> dict[str, Any]:
        """Return the headline figures for one source, or for all."""
        scores = Scores(self._classes)
        for frame, raw in self._outcomes:
            if source in (None, frame.source):
                probabilities: Array = tempered(raw, temperature)
                truth = frame.truth.sets, frame.truth.patch_counts(*raw.shape[:2])
                scores.add(probabilities.argmax(axis=2), probabilities.max(axis=2), *truth)
        summary = scores.summary()
        return {key: summary[key] for key in HEADLINE} if summary else {}
