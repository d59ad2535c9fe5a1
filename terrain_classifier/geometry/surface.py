"""Slope, roughness and kerbs of a ground that is known in every cell. They are smooth, so the cells here are coarse."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array

LEAST_KERB, MOST_KERB = 8, 25  # cm
CREST_TO_TROUGH = 4  # times the mean step between cells
MOST_BUMP = 0.1  # m
ALONG_SIGHT = 0.35  # the share of the line of sight's slope, from which falling ground may be a shadow
_FIVE = np.ones((5, 5), np.uint8)
_DEGREES_OF_PERCENT = np.degrees(np.arctan(np.arange(256) / 100)).round().astype(np.uint8)


class Surface:
    def __init__(self, ground: Array, side: float) -> None:
        """`ground` is in metres from the sensor's level, in cells of `side` metres."""
        self._ground, self.shape = ground, ground.shape
        self._gradient = [cv2.Sobel(ground, cv2.CV_32F, dx, 1 - dx, ksize=5, scale=1 / (128 * side)) for dx in (1, 0)]

    def slope(self) -> Array:
        """Return uint8 degrees."""
        return cv2.LUT(cv2.convertScaleAbs(cv2.magnitude(*self._gradient), alpha=100), _DEGREES_OF_PERCENT)

    def trend(self) -> Array:
        """Return how much the ground falls, over a wide area, toward the corner of a square that reaches 1 m out."""
        return cv2.blur(np.abs(self._gradient[0]) + np.abs(self._gradient[1]), (7, 7))

    def kerbs(self, area: tuple[slice, slice], xs: Array, ys: Array) -> Array:
        """Return the centimetres of each kerb in an area that is seen along its length.

        Its shadow is long, and stereo fills that with a gentle slope. But the ground there falls almost along the
        line of sight, and more steeply across it. And unlike a slope it has no more relief in a wider square.
        `xs` and `ys` are the area's metres from the sensor.
        """
        ground, (east, north) = self._ground[area], (gradient[area] for gradient in self._gradient)
        high, low = cv2.dilate(ground, _FIVE), cv2.erode(ground, _FIVE)
        near = cv2.convertScaleAbs(high - low, alpha=100)
        wide = cv2.convertScaleAbs(cv2.dilate(high, _FIVE) - cv2.erode(low, _FIVE), alpha=100)
        kerb = cv2.subtract(near, wide - near)
        along, across = east * xs + north * ys[:, None], north * xs - east * ys[:, None]
        is_shadow = (along < ALONG_SIGHT * ground) & (np.abs(across) > -along / 2)
        return kerb * (is_shadow & (kerb >= LEAST_KERB) & (wide <= MOST_KERB) & (near >= wide - near // 3))


def roughness(shape: tuple[int, ...], area: tuple[slice, slice], rows: Array, columns: Array, bumps: Array) -> Array:
    """Return the height of the bumps around each cell of an area, in uint8 millimetres. A few alone count for less."""
    result = np.zeros(shape, np.uint8)
    height, width = result[area].shape
    rows, columns = rows - area[0].start, columns - area[1].start
    near = np.flatnonzero((rows >= 0) & (rows < height) & (columns >= 0) & (columns < width))
    cells = rows.take(near) * width + columns.take(near)
    sums, counts = (
        cv2.blur(np.bincount(cells, weights, height * width).astype(np.float32).reshape(height, width), (3, 3))
        for weights in (np.minimum(np.maximum(bumps.take(near), 0), MOST_BUMP), None)
    )
    result[area] = cv2.convertScaleAbs(sums / np.maximum(counts, 1), alpha=1000 * CREST_TO_TROUGH)
    return result


def inside(mask: Array) -> Array:
    """Return the cells of a uint8 mask whose slope is drawn from the mask alone."""
    return cv2.erode(mask, _FIVE)
