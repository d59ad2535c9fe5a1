"""Classes known from a description alone, at run time."""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_CLASSES, MAX_FEATURES
from terrain_classifier.common.metrics import softmax
from terrain_classifier.methods.model import Model

DESCRIBED = "described.npz"
LARGEST = {"weights": (MAX_FEATURES, MAX_CLASSES), "bias": (MAX_CLASSES,)}


class Described:
    """Gives described classes, which come last in a model, their share of the probability.

    The part holds Wφ(y) for every class, so the joint embedding's score is one small product. The trained classes
    divide what is left as the head would have divided the whole.
    """

    def __init__(self, model: Model) -> None:
        self._count = sum(entry.described for entry in model.manifest.classes)
        self._arrays = model.bounded_arrays(DESCRIBED, **LARGEST) if self._count else {}

    def __call__(self, features: Array, trained: Array) -> Array:
        if not self._count:
            return trained
        scores = features.reshape(-1, features.shape[2]) @ self._arrays["weights"] + self._arrays["bias"]
        guessed = softmax(scores)[:, -self._count :].reshape(*trained.shape[:2], -1)
        return np.concatenate([trained * (1 - guessed.sum(axis=2, keepdims=True)), guessed], axis=2)
