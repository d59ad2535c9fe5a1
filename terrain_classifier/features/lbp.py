"""Local binary patterns (Ojala, Pietikäinen, Mäenpää, 2002). Borders repeat the edge pixel."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array

# (row, column) steps, anticlockwise from the right, which is scikit-image's order of bits.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))

_CODES = np.arange(256)
_SMALLEST_ROTATION = np.min([(_CODES >> turn | _CODES << 8 - turn) & 255 for turn in range(8)], axis=0)
ROTATION_CODES = np.unique(_SMALLEST_ROTATION)
_ROTATION_BIN = np.searchsorted(ROTATION_CODES, _SMALLEST_ROTATION).astype(np.uint8)
_PLACES = (1 << np.arange(8)).astype(np.uint8)[:, None, None]

CONTRAST_BINS = 12
_CONTRAST_BIN = np.minimum(1.6 * np.log2(1 + _CODES), CONTRAST_BINS - 1).astype(np.uint8)


def _neighbours(grey: Array, every: int = 1) -> Array:
    """Return 8 × rows × width: each neighbour of the pixels in the middle one of `every` rows."""
    height, width = grey.shape
    padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    return np.array([padded[1 + y + every // 2 : 1 + y + height : every, 1 + x : 1 + x + width] for y, x in NEIGHBOURS])


def _pack(bits: Array) -> Array:
    """Join eight masks into one byte a pixel."""
    return np.bitwise_or.reduce(bits.view(np.uint8) * _PLACES)


def plain_lbp(grey: Array) -> Array:
    """Return the 3 × 3 code, 0 to 255: a bit for each neighbour that is at least as bright as the pixel."""
    height, width = grey.shape
    # In one flat run of pixels a neighbour is a fixed step away, and the few buffers stay in the cache.
    pixels, stride = cv2.copyMakeBorder(grey, 1, 2, 1, 1, cv2.BORDER_REPLICATE).ravel(), width + 2
    codes, brighter = np.zeros(height * stride, np.uint8), np.empty(height * stride, bool)
    centres = pixels[stride + 1 :][: len(codes)]
    for y, x in reversed(NEIGHBOURS):
        np.greater_equal(pixels[(1 + y) * stride + 1 + x :][: len(codes)], centres, out=brighter)
        codes += codes
        codes += brighter.view(np.uint8)
    return codes.reshape(height, stride)[:, :width]


def rotation_invariant_lbp(grey: Array, every: int = 1) -> Array:
    """Return, for 8 neighbours on a circle of radius 1, the code's index in `ROTATION_CODES` (36 bins).

    Only the middle one of `every` rows is coded.
    """
    rises = np.subtract(_neighbours(grey, every), grey[every // 2 :: every], dtype=np.int16)
    # A diagonal point is interpolated: its corner pixel weighs 0.5 and each side 0.207, which is 70 to 29.
    rises[1::2] = 70 * rises[1::2] + 29 * (rises[::2] + rises[[2, 4, 6, 0]])
    return cv2.LUT(_pack(rises >= 0), _ROTATION_BIN)


def contrast_codes(grey: Array) -> Array:
    """Return what LBP is blind to: the range of each 3 × 3 neighbourhood, in bins of equal ratio."""
    return cv2.LUT(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), _CONTRAST_BIN)
