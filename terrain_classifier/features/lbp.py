"""Local binary patterns (Ojala, Pietikäinen, Mäenpää, 2002). Borders repeat the edge pixel."""

import cv2
import numpy as np

from terrain_classifier.arrays import Array

# (row, column) steps, anticlockwise from the right, which is scikit-image's order of bits.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))

_CODES = np.arange(256)
_SMALLEST_ROTATION = np.min([(_CODES >> turn | _CODES << 8 - turn) & 255 for turn in range(8)], axis=0)
ROTATION_CODES, _ROTATION_BIN = np.unique(_SMALLEST_ROTATION, return_inverse=True)

CONTRAST_BINS = 12
_CONTRAST_BIN = np.minimum(1.6 * np.log2(1 + _CODES), CONTRAST_BINS - 1).astype(np.uint8)


def _shifted(padded: Array, row: int, column: int, every: int = 1) -> Array:
    return padded[1 + row + every // 2 : padded.shape[0] - 1 + row : every, 1 + column : padded.shape[1] - 1 + column]


def _pack(bits: list[Array]) -> Array:
    """Join eight masks of 0 or 255 into one byte a pixel."""
    code = bits[0] & 1
    for place in range(1, 8):
        code |= bits[place] & np.uint8(1 << place)
    return code


def plain_lbp(grey: Array) -> Array:
    """Return the 3 × 3 code, 0 to 255: a bit for each neighbour that is at least as bright as the pixel."""
    padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    return _pack([cv2.compare(_shifted(padded, *step), grey, cv2.CMP_GE) for step in NEIGHBOURS])


def rotation_invariant_lbp(grey: Array, every: int = 1) -> Array:
    """Return, for 8 neighbours on a circle of radius 1, the code's index in `ROTATION_CODES` (36 bins).

    Only the middle one of `every` rows is coded.
    """
    padded = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE).astype(np.int16)
    steps = {step: _shifted(padded, *step, every) - _shifted(padded, 0, 0, every) for step in NEIGHBOURS}
    # A diagonal point is interpolated: its corner pixel weighs 0.5 and each side 0.207, which is 70 to 29.
    rises = [
        70 * steps[row, column] + 29 * (steps[row, 0] + steps[0, column]) if row and column else steps[row, column]
        for row, column in NEIGHBOURS
    ]
    return cv2.LUT(
        _pack([(rise >= 0).view(np.uint8) * np.uint8(255) for rise in rises]), _ROTATION_BIN.astype(np.uint8)
    )


def contrast_codes(grey: Array) -> Array:
    """Return what LBP is blind to: the range of each 3 × 3 neighbourhood, in bins of equal ratio."""
    return cv2.LUT(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), _CONTRAST_BIN)
