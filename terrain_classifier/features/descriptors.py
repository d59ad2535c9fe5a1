"""What SURF and SIFT share: weighted sums over the blocks of windows on a regular grid."""

from collections.abc import Iterable

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array

SIDE = 20  # pixels across a window
BLOCKS = 4  # across a window
OFFSETS = np.arange(SIDE) - SIDE // 2


def unit_length(vectors: Array) -> Array:
    """Scale vectors along the last axis to an L2 norm of 1. Zero stays zero."""
    return vectors / np.sqrt(np.einsum("...i,...i->...", vectors, vectors) + 1e-12)[..., None]


def with_margin(grey: Array, step: int) -> Array:
    """Mirror the edges, so that window (i, j) starts at pixel (i, j) × step and is centred on its cell."""
    margin = SIDE // 2 - step // 2
    return cv2.copyMakeBorder(grey, margin, margin, margin, margin, cv2.BORDER_REFLECT)


def _sum_rows(plane: Array, weights: Array, step: int) -> Array:
    """From a contiguous height × width to (windows, blocks) × width."""
    shape = (len(plane) - SIDE) // step + 1, SIDE, plane.shape[1]
    windows: Array = np.ndarray(shape, plane.dtype, plane, strides=(step * plane.strides[0], *plane.strides))
    return (weights @ windows).reshape(-1, plane.shape[1])


def block_sums(planes: Iterable[Array], weights: Array, step: int) -> Array:
    """Sum float32 planes over the blocks of a window at every `step`-th pixel.

    `weights` is `BLOCKS` × `SIDE`, and serves both axes. Returns rows × columns × (block row, block column, plane).
    """
    sums = np.stack([_sum_rows(cv2.transpose(_sum_rows(plane, weights, step)), weights, step) for plane in planes])
    count, columns, rows = len(sums), sums.shape[1] // BLOCKS, sums.shape[2] // BLOCKS
    return sums.reshape(count, columns, BLOCKS, rows, BLOCKS).transpose(3, 1, 4, 2, 0).reshape(rows, columns, -1)
