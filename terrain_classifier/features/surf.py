"""Dense upright SURF (Bay, Ess, Tuytelaars, Van Gool, 2008), at a scale of one pixel."""

from collections.abc import Iterator

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.descriptors import BLOCKS, OFFSETS, SIDE, block_sums, unit_length, with_margin

_WEIGHTS = (np.eye(BLOCKS).repeat(SIDE // BLOCKS, axis=1) * np.exp(-(OFFSETS**2) / (2 * 3.3**2))).astype(np.float32)


def _haar_responses(grey: Array) -> Iterator[Array]:
    """Yield dx, |dx|, dy and |dy| of the 2 × 2 wavelets. They share one buffer, which stays in the cache."""
    pixels = cv2.copyMakeBorder(grey, 1, 0, 1, 0, cv2.BORDER_REPLICATE).astype(np.int16)
    falling, rising = pixels[1:, 1:] - pixels[:-1, :-1], pixels[:-1, 1:] - pixels[1:, :-1]
    response = np.empty(grey.shape, np.float32)
    for wavelet in (falling + rising, falling - rising):
        response[:] = wavelet
        yield response
        yield np.abs(response, out=response)


def dense_surf(grey: Array, step: int) -> Array:
    """Return height/step × width/step × 64: for each of 4 × 4 blocks, Σdx, Σ|dx|, Σdy and Σ|dy|."""
    return unit_length(block_sums(_haar_responses(with_margin(grey, step)), _WEIGHTS, step))
