"""Doubting ground that is unlike any in training.

A network's features answer to what it has learned, so on anything else they are weak (Dietterich and Guyer, 2022).
"""

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.metrics import tempered
from terrain_classifier.methods.model import Manifest

FOREIGN = 0.7  # of a familiar strength: at this, nothing is believed
LEAST = 0.02  # keeps the order of the classes


def strength(features: Array) -> Array:
    """Return the length of each vector along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", features, features))


def familiarity(manifest: Manifest, features: Array, probabilities: Array) -> Array:
    """Return rows × columns × 1, from about 0 to 1: how far to believe each patch's likeliest class."""
    if not manifest.familiar:
        return np.ones((*probabilities.shape[:2], 1), np.float32)
    wanted = np.array([manifest.familiar.get(entry.name, 1e-9) for entry in manifest.classes], np.float32)
    ratio = strength(features) / wanted.take(probabilities.argmax(axis=2))
    return np.minimum(np.maximum((ratio - FOREIGN) / (1 - FOREIGN), LEAST), 1)[..., None]


def calibrated(probabilities: Array, temperature: float, familiar: Array) -> Array:
    """Temper the probabilities, and spread what is not `familiar` evenly over the classes."""
    return tempered(probabilities, temperature) * familiar + (1 - familiar) / probabilities.shape[-1]
