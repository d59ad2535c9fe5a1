"""A frame in, a class for each patch out."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import UNKNOWN, check_image_size
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError, ModelError, TerrainError
from terrain_classifier.features.frame import PATCH, working_frame
from terrain_classifier.features.visibility import visibility
from terrain_classifier.methods.context import Context
from terrain_classifier.methods.described import Described
from terrain_classifier.methods.familiarity import calibrated, familiarity
from terrain_classifier.methods.model import Model, load_model

Stage = Callable[[Array], Array]

# Feature extractors by method, and heads by kind. They are named, so that only the libraries in use are imported.
EXTRACTORS = {
    "cnn_forest": "cnn_forest.NetworkFeatures",
    "dca_svm": "dca_svm.FusedFeatures",
    "bovw": "bovw.WordFeatures",
}
HEADS = {
    "forest": "cnn_forest.Forest",
    "softmax": "cnn_forest.Forest",
    "svm": "svm.Svm",
    "perceptron": "perceptron.Perceptron",
}
DEFAULTS = Settings()


class HeadStage(Protocol):
    def __call__(self, features: Array) -> Array:
        """From rows × columns × features to probabilities of the trained classes."""

    def scores(self, features: Array) -> Array:
        """From samples × features to logits, for patches that are not neighbours in an image."""


def _stage(name: str, model: Model, threads: int) -> Any:
    module, _, member = name.partition(".")
    return getattr(import_module(f"terrain_classifier.methods.{module}"), member)(model, threads)


def open_extractor(model: Model, threads: int = 1) -> Stage:
    """Return the function from a working frame to rows × columns × features."""
    return _stage(EXTRACTORS[model.manifest.method], model, threads)


def open_head(model: Model, threads: int = 1) -> HeadStage:
    return _stage(HEADS[model.manifest.head["kind"]], model, threads)


@dataclass(frozen=True)
class Result:
    """One entry per patch, on a grid that spans the whole frame."""

    labels: Array  # rows × columns, uint8: an index into `classes`, or 255 for unknown
    confidence: Array  # rows × columns: the top probability, or 0 where the view shows nothing
    probabilities: Array  # rows × columns × classes
    classes: tuple[str, ...]


class Classifier:
    """Labels the terrain in RGB frames."""

    def __init__(self, model: Model, threads: int = 1, min_confidence: float = DEFAULTS.min_confidence) -> None:
        checked = DEFAULTS.changed({"threads": threads, "min_confidence": min_confidence})
        self.threads, self.min_confidence = checked.threads, checked.min_confidence
        self.manifest = model.manifest
        self.classes = tuple(entry.name for entry in self.manifest.classes)
        self._is_sky = np.array([entry.role == "sky" for entry in self.manifest.classes])
        threadpool_limits(self.threads, "blas")  # spare threads would spin after each small product
        cv2.setNumThreads(self.threads)
        # Once it has freed a block this large, glibc keeps smaller ones instead of returning them to the kernel,
        # whose page faults would otherwise take a third of each frame's time.
        np.empty(8 * 2**20, np.uint8)

        side = self.manifest.columns * PATCH
        try:
            self.extract, self.head = open_extractor(model, threads), open_head(model, threads)
            self._context, self._described = Context(model), Described(model)
            trial = self.classify(np.full((side // 2, side, 3), 128, np.uint8)).probabilities
        except TerrainError:
            raise
        except Exception as error:  # a part can be wrong in any way, and each library has its own errors
            raise ModelError(f"the model's parts do not fit together: {error!r}") from error
        if trial.shape[1:] != (self.manifest.columns, len(self.classes)) or not np.isfinite(trial).all():
            raise ModelError("the model's parts do not give a probability for each class of its manifest")

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = DEFAULTS.model,
        threads: int = 1,
        min_confidence: float = DEFAULTS.min_confidence,
    ) -> "Classifier":
        """Open a shipped model by name, or a model folder. `threads` also limits OpenCV and BLAS, process-wide."""
        return cls(load_model(model), threads, min_confidence)

    @property
    def enough_width(self) -> int:
        """The width in pixels past which an image is only shrunk away."""
        return 2 * PATCH * self.manifest.columns

    def classify(self, rgb: Array) -> Result:
        """Label a uint8 frame of height × width × 3."""
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3:
            raise InputError(f"a frame must be uint8, height x width x 3 (RGB); this is {rgb.dtype}, {rgb.shape}")
        check_image_size(rgb.shape[1], rgb.shape[0])
        frame = working_frame(rgb, self.manifest.columns)
        features = self.extract(frame)
        return self.decide(frame, features, self.head(features))

    def decide(self, frame: Array, features: Array, raw: Array) -> Result:
        """Calibrate the head's probabilities and pick each patch's class, unless the frame shows too little there."""
        trained = self._context(frame, raw)
        trained = calibrated(trained, self.manifest.temperature, familiarity(self.manifest, features, trained))
        probabilities = self._described(features, trained)
        best = probabilities.argmax(axis=2)
        blind, blown_out = visibility(frame)
        confidence = probabilities.take(best + np.arange(0, probabilities.size, len(self.classes)).reshape(best.shape))
        # Cameras expose for the ground, so a white sky is normal.
        confidence[blind | (blown_out & ~self._is_sky.take(best))] = 0
        labels = np.where(confidence >= self.min_confidence, best, UNKNOWN).astype(np.uint8)
        return Result(labels, confidence, probabilities, self.classes)
