"""Dense upright SIFT (Lowe, 2004)."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.descriptors import OFFSETS, block_sums, unit_length, with_margin

BLOCK = 4  # pixels; each block also takes a share of its neighbours'
_TENTS = np.maximum(0, 1 - np.abs(OFFSETS / BLOCK - np.array([[-1.5], [-0.5], [0.5], [1.5]])))
_WEIGHTS = (_TENTS * np.exp(-(OFFSETS**2) / (2 * (2 * BLOCK) ** 2))).astype(np.float32)

# For each of eight directions, its share of a gradient by the gradient's angle in 256ths of a turn.
_SHARES = np.maximum(0, 1 - np.abs((np.arange(256) / 32 - np.arange(8)[:, None] + 4) % 8 - 4)).astype(np.float32)


def dense_sift(grey: Array, step: int) -> Array:
    """Return height/step × width/step × 128: for each of 4 × 4 blocks, gradients in eight directions."""
    dx, dy = (cv2.Sobel(with_margin(grey, step), cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    magnitude, angle = cv2.cartToPolar(dx, -dy)
    turn = (angle * (128 / np.pi) + 0.5).astype(np.int32).astype(np.uint8)
    directions = (cv2.LUT(turn, shares) * magnitude for shares in _SHARES)
    return unit_length(np.minimum(unit_length(block_sums(directions, _WEIGHTS, step)), 0.2))
