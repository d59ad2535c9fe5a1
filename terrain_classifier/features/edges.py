"""Straight edges, which set built things apart from ground and plants. Rotation-invariant LBP cannot see them."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink

FLAT = 150  # squared Sobel response below which a patch has no direction
SURROUNDINGS = (5, 5)  # patches


def edge_cues(frame: Array) -> Array:
    """Return rows × columns × 6, from each patch's structure tensor (Bigün and Granlund, 1987).

    They are how vertical its edges are, how horizontal, and how coherent in any direction, each from 0 to 1; then the
    means of those three around it.
    """
    rows, columns = frame.shape[0] // PATCH, frame.shape[1] // PATCH
    grey = shrink(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), 4 * columns, 4 * rows)
    dx, dy = (response.astype(np.float32) for response in cv2.spatialGradient(grey))
    xx, yy, xy = (shrink(product, columns, rows) for product in (dx * dx, dy * dy, dx * dy))
    energy = xx + yy + FLAT
    vertical = (xx - yy) / energy
    cues = cv2.merge([np.maximum(vertical, 0), np.maximum(-vertical, 0), vertical**2 + (2 * xy / energy) ** 2])
    return np.concatenate([cues, cv2.blur(cues, SURROUNDINGS)], axis=2)
