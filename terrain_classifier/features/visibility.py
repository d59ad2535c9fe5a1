"""Which patches show anything at all. A classifier would label darkness, glare and noise with confidence."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink

BLACK, WHITE = 6, 250  # grey levels beyond which a patch holds nothing
NIGHT, GLARE = 22, 238  # grey levels beyond which a patch does not count toward a usable frame
LEAST_DETAIL = 0.45  # grey levels
NOISE_MARGIN, BLUR_MARGIN = 2.0, 0.42
LEAST_SHARE = 0.15
SURROUNDINGS = (5, 5)  # patches


def _detail(image: Array, rows: int, columns: int) -> Array:
    """Return, around each patch, the mean size of what a linear gradient does not explain."""
    curvature = np.abs(cv2.Laplacian(image, cv2.CV_32F, scale=20**-0.5))
    return cv2.blur(shrink(curvature, columns, rows), SURROUNDINGS)


def visibility(frame: Array) -> tuple[Array, Array]:
    """Return two masks over the patches of a working frame: those that are blind, and those that are blown out.

    Real ground has about as much detail at every scale. Noise has far more at fine scales, and a lens that is covered
    or fogged far more at coarse ones. A frame is blind as a whole unless enough of it is well exposed and like ground.
    """
    rows, columns = frame.shape[0] // PATCH, frame.shape[1] // PATCH
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    coarse = shrink(grey, 2 * columns, 2 * rows)
    level = shrink(coarse, columns, rows)
    detail, noise = _detail(coarse, rows, columns), _detail(grey, rows, columns) / 4
    least = np.maximum(NOISE_MARGIN * noise, BLUR_MARGIN * _detail(level, rows, columns))
    informative = (level > NIGHT) & (level < GLARE) & (detail > np.maximum(least, LEAST_DETAIL))
    return (level < BLACK) | (informative.mean() < LEAST_SHARE), level >= WHITE
