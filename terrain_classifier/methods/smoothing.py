"""From a grid of scores to probabilities."""

import cv2

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.limits import MAX_SMOOTHING
from terrain_classifier.common.metrics import softmax


def smoothed_softmax(scores: Array, deviation: float) -> Array:
    """`scores` is rows × columns × classes. They are first blurred by a Gaussian of this many patches, if any."""
    return softmax(cv2.GaussianBlur(scores, (0, 0), min(deviation, MAX_SMOOTHING)) if deviation else scores)
