"""Scoring a model on held-out frames, and making its confidence match its accuracy there."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from terrain_classifier.common.metrics import Scores
from terrain_classifier.methods.classifier import open_extractor, open_head
from terrain_classifier.methods.context import Context
from terrain_classifier.methods.familiarity import calibrated, familiarity
from terrain_classifier.methods.model import Model
from terrain_classifier.training.corpus import Frame

TEMPERATURES = np.geomspace(0.4, 5, 41)
HEADLINE = ("accuracy", "miou", "iou", "calibration_error")


class Trial:
    """A model's raw probabilities on some labelled frames."""

    def __init__(self, model: Model, frames: Sequence[Frame], classes: Sequence[str] = ()) -> None:
        """`classes` are those of the frames' labels, if they go beyond the model's."""
        extract, head, context = open_extractor(model), open_head(model), Context(model)
        self._classes = classes or [entry.name for entry in model.manifest.classes if not entry.described]
        self._outcomes = []
        for frame in frames:
            rgb = frame.working(model.manifest.columns)
            features = extract(rgb)
            raw = context(rgb, head(features))
            self._outcomes.append((frame, raw, familiarity(model.manifest, features, raw)))

    def temperature(self) -> float:
        """Return the temperature at which the top probability best predicts a right label.

        A source weighs as the root of its frames, so that neither a large one nor a stray frame decides. Swatches
        count only if there are no scenes, since they lack the surroundings that a camera's frame has.
        """
        losses = np.zeros(len(TEMPERATURES))
        by_source = defaultdict(list)
        scenes = [outcome for outcome in self._outcomes if not outcome[0].is_swatch]
        for frame, raw, familiar in scenes or self._outcomes:
            allowed = frame.truth.allowed(*raw.shape[:2])
            by_source[frame.source].append([layer[allowed.any(axis=2)][::3] for layer in (raw, familiar, allowed)])
        for samples in by_source.values():
            raw, familiar, allowed = map(np.concatenate, zip(*samples, strict=True))
            if len(allowed):
                right = allowed[np.arange(len(allowed)), raw.argmax(axis=1)]
                errors = [np.mean((calibrated(raw, t, familiar).max(axis=1) - right) ** 2) for t in TEMPERATURES]
                losses += np.sqrt(len(samples)) * np.array(errors)
        return round(float(TEMPERATURES[losses.argmin()]), 3) if losses.any() else 1

    def scores(self, temperature: float, source: str | None = None) -> dict[str, Any]:
        """Return the headline figures for one source, or for all."""
        scores = Scores(self._classes)
        for frame, raw, familiar in self._outcomes:
            if source in (None, frame.source):
                probabilities = calibrated(raw, temperature, familiar)
                truth = frame.truth.sets, frame.truth.patch_counts(*raw.shape[:2])
                scores.add(probabilities.argmax(axis=2), probabilities.max(axis=2), *truth)
        summary = scores.summary()
        return {key: summary[key] for key in HEADLINE} if summary else {}
