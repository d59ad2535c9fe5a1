"""A head with one hidden layer. `adapt` gives it to every model, and the teacher has one too."""

from collections.abc import Mapping

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_CLASSES, MAX_FEATURES
from terrain_classifier.methods.model import Model
from terrain_classifier.methods.smoothing import smoothed_softmax

PERCEPTRON = "perceptron.npz"
MOST_UNITS = 1024


def perceptron_scores(layers: Mapping[str, Array], features: Array) -> Array:
    """From samples × features to samples × classes: a linear layer, plus one through rectified hidden units."""
    hidden = features @ layers["hidden"]
    hidden += layers["hidden_bias"]
    np.maximum(hidden, 0, out=hidden)
    return features @ layers["direct"] + hidden @ layers["output"] + layers["bias"]


class Perceptron:
    def __init__(self, model: Model, threads: int) -> None:
        self._arrays = model.bounded_arrays(
            PERCEPTRON,
            direct=(MAX_FEATURES, MAX_CLASSES),
            hidden=(MAX_FEATURES, MOST_UNITS),
            hidden_bias=(MOST_UNITS,),
            output=(MOST_UNITS, MAX_CLASSES),
            bias=(MAX_CLASSES,),
            smoothing=(),
        )

    def scores(self, features: Array) -> Array:
        return perceptron_scores(self._arrays, features)

    def __call__(self, features: Array) -> Array:
        scores = self.scores(features.reshape(-1, features.shape[2]))
        return smoothed_softmax(scores.reshape(*features.shape[:2], -1), float(self._arrays["smoothing"]))
