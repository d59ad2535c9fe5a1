"""Colour codes and histograms."""

import cv2
import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.features.frame import PATCH, shrink
from terrain_classifier.features.histograms import cell_histograms

HSV_BINS = 256
OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [-0.5, 1, -0.5]])


def hsv_codes(rgb: Array) -> Array:
    """Quantise hue, saturation and value to 16 × 4 × 4 levels, and return 16H + 4S + V."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL))
    return hue & 0xF0 | saturation >> 6 << 2 | value >> 6


def rgb_histograms(rgb: Array, cell: int) -> Array:
    """Return rows × columns × 48: for each cell, a 16-bin histogram of each channel."""
    shape = rgb.shape[0] // cell, rgb.shape[1] // cell
    return np.concatenate([cell_histograms(channel >> 4, 16, *shape) for channel in cv2.split(rgb)], axis=2)


def colour_cues(frame: Array) -> Array:
    """Return rows × columns × 7: each patch's height in the frame, and its colour in ways that survive a cast.

    The colour is log brightness and two log ratios, as they are and against the frame's mean (grey-world constancy).
    """
    rows, columns = frame.shape[0] // PATCH, frame.shape[1] // PATCH
    opponent = cv2.transform(np.log(shrink(frame, columns, rows) + np.float32(8)), OPPONENT)
    height = (np.arange(rows, dtype=np.float32) * (2 / (rows - 1)) - 1).repeat(columns).reshape(rows, columns, 1)
    return np.concatenate([height, opponent, opponent - np.array(cv2.mean(opponent)[:3], np.float32)], axis=2)
