"""Which patches show anything at all. A classifier would label darkness, glare and noise with confidence."""

import cv2
import numpy as np

from terrain_classifier.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink

BLACK, WHITE = 6, 250  # grey levels beyond which a patch holds nothing
NIGHT = 22  # a frame is dark if nearly all its patches are below this
LEAST_DETAIL = 0.45  # grey levels
NOISE_MARGIN = 2.0
LEAST_SHARE = 0.15
SURROUNDINGS = (5, 5)  # patches


def _detail(image: Array, rows: int, columns: int) -> Array:
    """Return, around each patch, the mean size of what a linear gradient does not explain."""
    curvature = np.abs(cv2.Laplacian(image, cv2.CV_32F, scale=20**-0.5))
    return cv2.blur(shrink(curvature, columns, rows), SURROUNDINGS)


def visibility(frame: Array) -> tuple[Array, Array]:
    """Return two masks over the patches of a working frame: those that are blind, and those that are blown out.

    Real ground has detail at every scale, while averaging 4 × 4 pixels cuts noise to a quarter. A frame is blind as
    a whole unless enough of it is well exposed and has more coarse detail than its fine detail would leave as noise.
    """
    rows, columns = frame.shape[0] // PATCH, frame.shape[1] // PATCH
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    coarse = shrink(grey, 2 * columns, 2 * rows)
    level = shrink(coarse, columns, rows)
    detail, noise = _detail(coarse, rows, columns), _detail(grey, rows, columns) / 4
    informative = (level > NIGHT) & (level < WHITE) & (detail > LEAST_DETAIL) & (detail > NOISE_MARGIN * noise)
    return (level < BLACK) | (informative.mean() < LEAST_SHARE), level >= WHITE
