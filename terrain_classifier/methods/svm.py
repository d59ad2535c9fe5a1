"""The SVM head of `dca_svm` and `bovw`."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_CLASSES, MAX_FEATURES, MAX_LANDMARKS
from terrain_classifier.methods.model import Model
from terrain_classifier.methods.smoothing import smoothed_softmax

SVM = "svm.npz"
MOST_MACHINES = 2048


def kernel_exponents(landmarks: Array, gamma: Array | float) -> Array:
    """Return the matrix that takes (x, ‖x‖², 1) to −γ‖x − l‖² for each landmark l."""
    rows = np.column_stack([2 * landmarks, -np.ones(len(landmarks)), -(landmarks**2).sum(axis=1)])
    return np.ascontiguousarray(gamma * rows.T, np.float32)


def rbf_kernel(features: Array, exponents: Array) -> Array:
    left = np.empty((len(features), len(exponents)), np.float32)
    left[:, :-2], left[:, -2], left[:, -1] = features, np.einsum("ij,ij->i", features, features), 1
    exponent = left @ exponents
    return cv2.exp(exponent, exponent)


class Svm:
    """One-against-rest margins for each subclass, then a softmax that turns them into class probabilities.

    With landmarks it is a Nyström approximation of an RBF machine, and without them a linear one.
    """

    def __init__(self, model: Model, threads: int) -> None:
        self._arrays = model.bounded_arrays(
            SVM,
            landmarks=(MAX_LANDMARKS, MAX_FEATURES),
            gamma=(),
            metric=(MAX_LANDMARKS, MAX_LANDMARKS),
            weights=(MAX_FEATURES, MOST_MACHINES),
            bias=(MOST_MACHINES,),
            link=(MOST_MACHINES, MAX_CLASSES),
            link_bias=(MAX_CLASSES,),
            smoothing=(),
        )
        self._exponents = kernel_exponents(self._arrays["landmarks"], self._arrays["gamma"])

    def margins(self, features: Array) -> Array:
        """From samples × features to samples × subclasses."""
        svm = self._arrays
        if "metric" in svm:
            features = features @ svm["metric"]
        if len(svm["landmarks"]):
            features = rbf_kernel(features, self._exponents)
        return features @ svm["weights"] + svm["bias"]

    def scores(self, features: Array) -> Array:
        return link_inputs(self.margins(features)) @ self._arrays["link"] + self._arrays["link_bias"]

    def __call__(self, features: Array) -> Array:
        scores = self.scores(features.reshape(-1, features.shape[2]))
        return smoothed_softmax(scores.reshape(*features.shape[:2], -1), float(self._arrays["smoothing"]))


def link_inputs(margins: Array) -> Array:
    """A margin below −1 says only "not this subclass", however far below it is."""
    return np.maximum(margins, -1.2)
