"""Training and scoring one recipe on one split."""

import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from terrain_classifier.methods.classifier import Classifier
from terrain_classifier.methods.model import Model
from terrain_classifier.training.calibration import Trial
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.heads import with_head
from terrain_classifier.training.patches import Patches
from terrain_classifier.training.recipe import Recipe
from terrain_classifier.training.softmax import balancing_weights
from terrain_classifier.training.train import fingerprint, fit_features


def milliseconds(model: Model, frame: Frame) -> float:
    """Return the processor time of a 640 × 480 frame, which other work on the machine hardly changes."""
    classifier, rgb, times = Classifier(model), cv2.resize(frame.rgb, (640, 480)), list[float]()
    while len(times) < 9 and sum(times) < 0.5:
        start = time.process_time()
        classifier.classify(rgb)
        times.append(time.process_time() - start)
    return float(1e3 * np.median(times))


class Trainer:
    """Extractors are cached in `work`. Recipes in a row that differ only in their heads share their features too."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._last: tuple[str, Model, Patches] | None = None

    def __call__(self, frames: Sequence[Frame], recipe: Recipe) -> dict[str, float]:
        key = fingerprint(frames, recipe.model_dump_json(exclude={"head"}))
        if self._last is None or self._last[0] != key:
            self._last = key, *fit_features(frames, recipe, self._work)
        _, extractor, patches = self._last
        model = with_head(
            extractor, patches, balancing_weights(patches.allowed, recipe.head.balance), recipe.head, recipe.seed
        )
        scores = Trial(model, [frame for frame in frames if frame.held_out]).scores(1)
        return {"accuracy": scores["accuracy"], "mIoU": scores["miou"], "milliseconds": milliseconds(model, frames[0])}
